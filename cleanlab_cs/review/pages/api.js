// Talking to the server.
import { state } from "./state.js";

sessionStorage.tab ??= Math.random().toString(36).slice(2);

// Every address names the run, so that nothing cached or sent can belong to another.
export function address(path, query = {}) {
  const given = Object.entries({ ...query, run: state.overview?.run });
  return `${path}?${new URLSearchParams(given.filter(([, value]) => value !== undefined))}`;
}

export async function get(path, query) {
  return answer(await fetch(address(`api/${path}`, query)));
}

export async function post(path, body, query) {
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return answer(
    await fetch(address(`api/${path}`, { ...query, tab: sessionStorage.tab }), request),
  );
}

async function answer(response) {
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  const reason =
    response.status === 409 ? "the server now has another run; reload" : response.statusText;
  throw Object.assign(new Error(error ?? reason), { status: response.status });
}
