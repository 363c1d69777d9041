// Talking to the server.
import { state } from "./state.js";
import { tab } from "./tab.js";

export const query = (values) =>
  new URLSearchParams(
    Object.entries(values).filter(([, value]) => value !== undefined && value !== ""),
  );

// Every address names the run, so that nothing cached or sent can belong to another.
export const address = (path, values = {}) =>
  `${path}?${query({ ...values, run: state.overview?.run })}`;

export async function get(path, values, signal) {
  return answer(await fetch(address(`api/${path}`, values), { signal }));
}

// It is never given up on, since a server that wakes up would still save it.
export async function post(path, body, values) {
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return answer(await fetch(address(`api/${path}`, { ...values, tab }), request));
}

export function troubleOf(error) {
  if (error.status === 409)
    return "This address now serves another run, so nothing here can be saved. Reload to review that one.";
  if (error.name === "TimeoutError")
    return "The server does not answer, so nothing more is saved. If you suspended it, type fg in its terminal.";
  return error.status
    ? ""
    : "The server has stopped, so nothing more is saved. Start nlclean review again: this page will reconnect.";
}

async function answer(response) {
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? response.statusText), { status: response.status });
}
