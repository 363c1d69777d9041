// What every list has: a bar with its position and filters, keys to turn its pages, and an end.
import { choose, filterBy } from "./actions.js";
import { button, link } from "./controls.js";
import { h } from "./dom.js";
import { go, layout, screen } from "./loading.js";
import { SCREENS } from "./screens.js";
import { count, fullNameOf, nameOf, number, state } from "./state.js";

const PAGE = { grid: 24, history: 30 };
const UNFILTERED = { given: "", split: "", search: "", change: "", issue: "" };

export function bar(words, ...controls) {
  const waiting = state.sheet?.marks_elsewhere;
  return h(
    "div",
    { className: "bar" },
    h("p", {}, h("b", { id: "position" }, position()), " ", words),
    waiting > 0 &&
      !state.place.marked &&
      marksLink(state.place.screen, `${count(waiting, "mark")} on other pages`),
    controls,
  );
}

export function marksLink(name, text) {
  const screen = { labels: "confusions", like: "browse" }[name] ?? name;
  return link({ screen, marked: 1 }, { className: "waiting" }, text);
}

function position() {
  if (!state.sheet?.items.length) return "";
  const { items, before, total } = state.sheet;
  const size = ["single", "copies"].includes(layout()) ? 1 : items.length;
  const span = number(before + 1) + (size > 1 ? `–${number(before + size)}` : "");
  return `${span} of ${number(Math.max(total, before + size))}${state.place.more ? " unflagged" : ""}.`;
}

export function menu(id, title, current, options) {
  const choices = options.map(([text, changes]) => ({ text, pick: () => filterBy(changes) }));
  return button({ id, title: current, text: `${current} ▾`, run: () => choose(title, choices) });
}

export function filters() {
  const { labels, splits } = state.overview;
  const { given, split, marked } = state.place;
  const like = state.place.screen === "unlabelled" ? "Looks like " : "";
  const classes = labels.map((_, label) => [like + fullNameOf(label), { given: label, pair: "" }]);
  const parts = splits.map((name) => [name, { split: name }]);
  const some = (id, all, current, options, none) =>
    !marked &&
    options.length > 0 &&
    menu(id, `Show one ${id}`, current ?? all, [[all, none], ...options]);
  return [
    some("class", "All classes", given && like + nameOf(given), classes, { given: "" }),
    some("split", "All splits", split, parts, { split: "" }),
  ];
}

// N always shows other images, and answers nothing.
export function turning() {
  const { items = [], before, total, more } = state.sheet ?? {};
  const to = (changes) => () => go({ ...state.place, ...changes });
  const next = { id: "next", key: "N", text: "Next" };
  if (screen().paged && !state.place.marked) {
    // Images that have left the list make room for those behind them.
    const start = before + items.filter((item) => item.open).length;
    const back = to({ start: Math.max(before - PAGE[layout()], 0) });
    return [
      { id: "back", key: "B", text: "Back", run: back, disabled: !before },
      { ...next, run: to({ start }), disabled: !(start < total) },
    ];
  }
  if (more) return [{ ...next, text: "Go on to the unflagged", run: to({ more: 1 }) }];
  const shown = layout() === "single" ? items.slice(0, 1) : items;
  return shown.some((item) => !item.open) ? [{ ...next, run: to({}) }] : [];
}

export function ending() {
  if (!state.sheet) return h("p", { id: "done" }, "Loading…");
  const { unfiltered, total, more } = state.sheet;
  const end = (...parts) => h("div", { id: "done" }, parts);
  if (unfiltered)
    return end(
      h("p", {}, `Nothing matches this filter, but the screen has ${number(unfiltered)} more.`),
      button({ id: "all", text: "Show them", run: () => filterBy(UNFILTERED) }),
    );
  const unsure = state.place.screen === "confusions" && state.status.left.other_class;
  if (unsure)
    return end(
      h("p", {}, `No class is likely for the remaining ${count(unsure, "flag")}.`),
      link({ screen: "labels" }, { id: "onward", className: "button" }, "Answer one by one"),
    );
  const flags = total ? "That was the last flag." : "Nothing is flagged here.";
  const beyond = `The ${count(more, ...(layout() === "scene" ? ["other box", "other boxes"] : ["other image"]))} are not flagged, and need no answer.`;
  return end(h("p", {}, more ? `${flags} ${beyond}` : "Nothing is left here."), onward());
}

function onward() {
  const open = Object.keys(SCREENS).find((name) => state.status.left[SCREENS[name].left] > 0);
  const text = open ? `Go on to ${SCREENS[open].title}` : "Finish";
  return link({ screen: open ?? "finish" }, { id: "onward", className: "button" }, text);
}
