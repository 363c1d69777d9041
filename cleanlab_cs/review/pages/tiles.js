// Tiles, and the commands for a page of them. They mean the same on every screen: a click selects,
// a key marks the selected tile, and A saves what the tiles that have been in view say.
import { about, choose, chooseClass, decide, enlarge, mark, moreLike } from "./actions.js";
import { automaticOf, button, command, example, newsOf, savedOf } from "./controls.js";
import { h } from "./dom.js";
import { layout } from "./loading.js";
import { failed, picture } from "./pictures.js";
import { select } from "./sight.js";
import { count, keyOf, number, state, update } from "./state.js";

const UNSEEN = { kind: "skip", text: "Skip: it cannot be shown" };

export const sourceOf = (item) => `image/${layout() === "copies" ? "large" : "small"}/${item.row}`;
export const selected = () => state.sheet?.items[state.cursor];

export function tile(item, at, caption) {
  const { kind, text } = willOf(item);
  const looks = { marked: item.marked, current: at === state.cursor, seen: isSeen(item) };
  const className = ["tile", kind, ...Object.keys(looks).filter((look) => looks[look])].join(" ");
  const onIt = (run) => () => {
    update({ cursor: at });
    if (!state.turning) run();
  };
  const { beside } = item;
  // A tile that the page leaves alone says what happens to it anyway.
  const anyway = kind === "none" && [savedOf(item), automaticOf(item)].filter(Boolean);
  return h(
    "figure",
    { key: keyOf(item), className, title: item.path, onclick: () => update({ cursor: at }) },
    h(
      "div",
      { className: "face" },
      h("mark", {}, anyway.length ? anyway : text, kind !== "none" && item.reach),
      picture(sourceOf(item), { className: "asked" }),
      h(
        "div",
        { className: "quick" },
        button({ text: "Keep", run: onIt(() => markAs(item, "keep")) }),
        button({ text: "Drop", run: onIt(() => markAs(item, "drop")) }),
        button({ text: "⤢", title: "Zoom", run: onIt(() => enlarge(item.row)) }),
      ),
    ),
    h(
      "figcaption",
      {},
      item.then && h("span", { className: "then" }, `Then automatically ${item.then}`),
      [newsOf(item), caption, !anyway && savedOf(item)],
      beside && example(beside.row, `Its ${beside.is}${beside.split && ` in ${beside.split}`}`),
    ),
  );
}

export function tileCommands() {
  const item = selected();
  const onTile = (id, key, text, run, able = true) =>
    command(id, key, text, !item || !able, () => {
      select(state.cursor);
      run();
    });
  const relabel = () => chooseClass(item, (label) => markAs(item, "label", label));
  return [
    onTile("keep", "K", "Keep", () => markAs(item, "keep")),
    state.overview.tags.length
      ? onTile("tag", "T", "Tag", () => chooseTag(item), layout() !== "copies")
      : onTile("choose", "C", "Class", relabel, state.overview.labels.length),
    onTile("off-topic", "O", "Off topic", () => markAs(item, "off-topic")),
    onTile("drop", "D", "Drop", () => markAs(item, "drop")),
    onTile("unmark", "X", "Unmark", () => markAs(item, "unmark")),
    onTile("enlarge", "Z", "Zoom", () => enlarge(item.row)),
    onTile("like", "M", "Similar", () => moreLike(item)),
  ];
}

export function confirming(able = () => true) {
  const body = () => (able() ? ready() : []).flatMap((item) => about(item, answersOf(item)));
  // A mark that is still in line may give it something to save.
  const disabled = !state.sheet || (!body().length && !state.waiting);
  return { id: "accept", key: "A", text: promise(), main: true, disabled, run: () => decide(body) };
}

// The tag that the page asks about comes first, and is chosen by Enter alone.
function chooseTag(item) {
  const option = (name, tag) => ({
    text: `${item.tags.includes(tag) ? "Remove" : "Add"} ${name}`,
    pick: () => markAs(item, "toggle-tag", tag),
  });
  const options = state.overview.tags.map(option);
  const asked = state.place.tag ? options.splice(Number(state.place.tag), 1) : [];
  choose("Add or remove a tag", [...asked, ...options], asked.length - 1);
}

const markAs = (item, action, label) => mark(about(item, [{ action, label }]));
const isSeen = (item) => keyOf(item) in state.seen;
const isSkipped = (item) =>
  failed(sourceOf(item)) && item.answers.length && !item.marked && layout() !== "copies";
const willOf = (item) => (isSkipped(item) ? UNSEEN : item.will);
const answersOf = (item) =>
  isSkipped(item) ? [{ action: "skip", question: state.sheet.question }] : item.answers;

// One answer may reach a picture's copies, so it waits until all of them have been seen.
function ready() {
  const items = state.sheet?.items ?? [];
  const unseen = items.filter((item) => !isSeen(item)).map((item) => item.picture);
  return items.filter((item) => !unseen.includes(item.picture));
}

function promise() {
  const items = ready();
  const size = (kind) => items.filter((item) => willOf(item).kind === kind).length;
  const parts = ["drop", "relabel", "keep", "leave", "skip"]
    .filter(size)
    .map((kind) => `${kind} ${number(size(kind))}`);
  const reached = new Map(items.map((item) => [item.picture, item.reaches]));
  const copies = [...reached.values()].reduce((sum, each) => sum + each, 0);
  if (copies) parts.push(`change ${count(copies, "copy", "copies")}`);
  const later = state.sheet?.items.filter((item) => item.answers.length && !items.includes(item));
  if (!parts.length) return later?.length ? "Look at every tile first" : "Nothing to save";
  const text = parts.join(", ") + (later.length ? ` (${later.length} not seen yet)` : "");
  return text[0].toUpperCase() + text.slice(1);
}
