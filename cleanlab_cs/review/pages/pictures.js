// Pictures, and the reason where one cannot be shown.
import { address } from "./api.js";
import { h } from "./dom.js";
import { state, update } from "./state.js";

export function picture(path, properties = {}) {
  const src = address(path);
  const { reason } = state.pictures[src] ?? {};
  if (reason) return h("div", { className: "unreadable" }, `Cannot be shown: ${reason}`);
  const note = (found) => update({ pictures: { ...state.pictures, [src]: found } });
  return h("img", {
    ...properties,
    key: src,
    src,
    alt: "",
    draggable: false,
    onload: (event) => {
      event.target.shownAt = performance.now();
      event.target.classList.add("loaded");
    },
    onerror: async () => {
      const body = await fetch(src)
        .then((response) => response.json())
        .catch(() => ({}));
      note({ reason: body.error ?? "the server does not answer" });
    },
  });
}

export const failed = (path) => Boolean(state.pictures[address(path)]?.reason);
