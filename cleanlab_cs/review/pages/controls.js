// Small parts that several screens share.
import { choosePlace, enlarge } from "./actions.js";
import { h } from "./dom.js";
import { go } from "./loading.js";
import { picture } from "./pictures.js";
import { nameOf, state } from "./state.js";

export function button({ id, key, text, run, disabled = false, main = false }) {
  const press = (event) => {
    event.stopPropagation();
    // The second click of a double click would fall on the next image.
    if (event.detail < 2) run();
  };
  const properties = { id, disabled, className: main ? "main" : "", onclick: press };
  return h(
    "button",
    { ...properties, onmousedown: (event) => event.preventDefault() },
    key && h("kbd", {}, key),
    text,
  );
}

export function example(row, caption) {
  const image = picture(`image/small/${row}`, {
    className: "zooms",
    onclick: () => enlarge(row),
  });
  return h("figure", {}, image, h("figcaption", {}, caption));
}

export const nothingToShow = () =>
  h("p", { id: "done" }, state.items ? "Nothing is left here." : "Loading…");
export const pathOf = (item) => h("small", { title: item.path }, h("bdi", {}, item.path));
export const sizeOf = (item) => (item.width ? `${item.width} × ${item.height}` : "");

export function filters() {
  const { labels, splits } = state.overview;
  const { given, split } = state.place;
  const classes = () =>
    choosePlace("Show one class", [
      ["All classes", { given: undefined }],
      ...labels.map((_, label) => [nameOf(label), { given: label }]),
    ]);
  const parts = () =>
    choosePlace("Show one split", [
      ["All splits", { split: undefined }],
      ...splits.map((name) => [name, { split: name }]),
    ]);
  return [
    labels.length > 0 &&
      button({ id: "class", text: `${given ? nameOf(given) : "All classes"} ▾`, run: classes }),
    splits.length > 0 && button({ id: "split", text: `${split ?? "All splits"} ▾`, run: parts }),
  ];
}

export function pager(size) {
  const start = Number(state.place.start ?? 0);
  const unsaved = Object.keys(state.marks).length > 0;
  const turn = (by) => () => go({ ...state.place, start: Math.max(0, start + by) });
  return [
    { id: "back", key: "P", text: "Previous", run: turn(-size), disabled: unsaved || !start },
    {
      id: "next",
      key: "N",
      text: "Next",
      run: turn(size),
      disabled: unsaved || start + size >= state.open,
    },
  ];
}
