// Small parts that several screens share.
import { enlarge } from "./actions.js";
import { query } from "./api.js";
import { h } from "./dom.js";
import { go } from "./loading.js";
import { picture } from "./pictures.js";
import { nameOf, state } from "./state.js";

export function button({ id, key, text, title, run, disabled = false, main = false }) {
  const press = (event) => {
    event.stopPropagation();
    // The second click of a double click would fall on the next image.
    if (event.detail < 2) run();
  };
  const properties = { id, title, disabled, className: main ? "main" : "", onclick: press };
  return h(
    "button",
    { ...properties, onmousedown: (event) => event.preventDefault() },
    key && h("kbd", {}, key),
    text,
  );
}

// A button of the footer, with its key.
export const command = (id, key, text, disabled, run) => ({ id, key, text, disabled, run });

export function link(place, properties, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(place);
  };
  const href = `#${query({ ask: state.place.ask, ...place })}`;
  return h("a", { ...properties, href, onclick }, children);
}

export function example(row, caption) {
  const onclick = (event) => {
    event.stopPropagation();
    enlarge(row);
  };
  const image = picture(`image/small/${row}`, { className: "zooms", onclick });
  return h("figure", {}, image, h("figcaption", {}, caption));
}

export const labelOf = (item) => [classOf(item), tagsOf(item)];

const classOf = (item) =>
  state.overview.labels.length > 0 &&
  h(
    "span",
    {},
    item.label === item.given ? "Label: " : "Old label: ",
    item.given < 0 ? "none" : h("b", {}, nameOf(item.given)),
  );

function tagsOf(item) {
  const names = item.tags.map((tag) => state.overview.tags[tag]).join(", ") || "none";
  return (
    state.overview.tags.length > 0 &&
    h("span", { className: "tags", title: names }, `Tags: ${names}`)
  );
}

// What `apply` would do with the image, and what `--auto` would add.
export const savedOf = (item) =>
  item.saved && h("span", { className: "saved" }, `Saved: ${item.saved}`);
export const automaticOf = (item) =>
  item.automatic && h("span", { className: "automatic" }, `Automatic: ${item.automatic}`);
export const newsOf = (item) =>
  item.changed && h("span", { className: "news" }, "Changed in another tab");

export const votesOf = (item) =>
  item.votes && h("span", { className: "votes", title: item.votes }, `Votes: ${item.votes}`);

export const pathOf = (item) => h("small", { title: item.path }, h("bdi", {}, item.path));
export const sizeOf = (item) => (item.width ? `${item.width} × ${item.height}` : "");
