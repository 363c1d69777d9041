// Whether a person can have seen an image. Nothing is decided about one that they have not.
import { state, update } from "./state.js";

const GLANCE = { single: 120, tile: 400 }; // milliseconds
const IN_VIEW = 0.7; // of a tile's picture

export function glanced() {
  const asked = [...document.querySelectorAll("#suspect img.asked")];
  return asked.every((image) => performance.now() - image.shownAt >= GLANCE.single);
}

export function watchTiles() {
  setInterval(() => {
    const now = performance.now();
    const seen = [];
    for (const tile of document.querySelectorAll(".tile:not(.seen)")) {
      tile.since = inView(tile) ? (tile.since ?? now) : undefined;
      if (now - tile.since >= GLANCE.tile) seen.push([tile.drawn.key, true]);
    }
    if (seen.length) update({ seen: { ...state.seen, ...Object.fromEntries(seen) } });
  }, 50);
}

export function select(cursor) {
  const tile = document.querySelectorAll(".tile, .line")[cursor];
  if (!tile) return;
  update({ cursor });
  tile.scrollIntoView({ block: "nearest" });
}

function inView(tile) {
  if (document.hidden || state.dialog || tile.querySelector("img.asked:not(.loaded)")) return false;
  const picture = tile.querySelector(".asked, .unreadable").getBoundingClientRect();
  const main = tile.closest("main").getBoundingClientRect();
  const [top, bottom] = [Math.max(main.top, 0), Math.min(main.bottom, innerHeight)];
  const height = Math.min(picture.bottom, bottom) - Math.max(picture.top, top);
  return height > 0 && height >= IN_VIEW * Math.min(picture.height, main.height, innerHeight);
}
