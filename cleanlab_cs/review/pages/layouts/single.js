// One label at a time, beside examples of the given and the suggested class.
import { chooseClass, decide, describe, enlarge, moreLike, zoom } from "../actions.js";
import { example, filters, nothingToShow, sizeOf } from "../controls.js";
import { h } from "../dom.js";
import { go, screen } from "../loading.js";
import { failed, picture } from "../pictures.js";
import { nameOf, percent, state, update } from "../state.js";

export function view() {
  const item = state.items?.[0];
  const bar = h(
    "div",
    { className: "bar" },
    h("p", { id: "verdict" }, item && verdict(item)),
    filters(),
  );
  if (!item) return [bar, nothingToShow()];
  const related = state.related[item.row];
  const shown = state.heat
    ? h(
        "div",
        { id: "heat" },
        ["given", "suggested"].filter((side) => item[side] >= 0).map((side) => heatMap(item, side)),
      )
    : picture(`image/large/${item.row}`, {
        id: "picture",
        className: "asked zooms",
        onclick: () => enlarge(item.row),
      });
  const side = (name, words) =>
    item[name] >= 0 && [
      h(
        "h2",
        {},
        words,
        h(
          "span",
          {
            id: name,
            className: name === "given" || item.suspect || screen().evenHanded ? name : "",
          },
          nameOf(item[name]),
        ),
      ),
      h(
        "div",
        { className: "near" },
        related?.[name].map((row) => example(row)),
      ),
    ];
  const copies =
    related?.copies.length > 0 &&
    ` · the answer also holds for ${related.copies.length === 1 ? "its copy" : "its copies"}`;
  return [
    bar,
    h(
      "section",
      { id: "suspect" },
      shown,
      h(
        "p",
        { className: "soft" },
        h("span", { id: "path" }, item.split ? `${item.path} (${item.split})` : item.path),
        ` ${sizeOf(item)}`,
        copies,
      ),
    ),
    h(
      "section",
      { id: "evidence" },
      side("given", "Labelled "),
      side("suggested", introduction(item)),
    ),
  ];
}

export function commands() {
  const item = state.items?.[0];
  const unseen = !item || failed(`image/large/${item.row}`);
  const say = (answer) =>
    decide([{ row: item.row, ...answer }], `${item.path}: ${describe(answer)}`);
  const label = (number) => say({ action: "label", label: number });
  return [
    {
      id: "accept",
      key: "A",
      text: "Accept",
      main: item?.suspect && !screen().evenHanded,
      disabled: unseen || !(item.suspect || screen().evenHanded),
      run: () => label(item.suggested),
    },
    {
      id: "keep",
      key: "K",
      text: "Keep",
      main: !item?.suspect && !screen().evenHanded,
      disabled: unseen || item.given < 0,
      run: () => label(item.given),
    },
    {
      id: "choose",
      key: "C",
      text: "Other class",
      disabled: unseen,
      run: () => chooseClass(item, label),
    },
    {
      id: "off-topic",
      key: "O",
      text: "Off topic",
      disabled: unseen,
      run: () => say({ action: "off-topic" }),
    },
    { id: "drop", key: "D", text: "Drop", disabled: !item, run: () => say({ action: "drop" }) },
    { id: "skip", key: "S", text: "Skip", disabled: !item, run: () => say({ action: "skip" }) },
    {
      id: "enlarge",
      key: "Z",
      text: "Zoom",
      disabled: unseen,
      run: () => enlarge(item.row),
    },
    { id: "like", key: "M", text: "Similar", disabled: !item, run: () => moreLike(item) },
    {
      id: "explain",
      key: "H",
      text: "Heat map",
      disabled: unseen,
      run: () => update({ heat: !state.heat }),
    },
    {
      id: "toggle",
      key: "G",
      text: "Grid",
      disabled: !state.progress.left.other_class,
      run: () => go({ screen: "confusions" }),
    },
  ];
}

function introduction(item) {
  if (screen().evenHanded) return "Or is it ";
  return item.suspect ? "Looks like " : "The next likeliest is ";
}

function verdict(item) {
  if (screen().evenHanded)
    return state.progress.left.doubt
      ? "The audit is unsure of this label, and of others like it. Your answer teaches it about them all."
      : "The main doubts are settled. The Overview says how to audit again with your answers.";
  if (item.error === null)
    return item.given < 0 ? "This image has no label." : "Its class is too small to judge.";
  if (item.suspect) return `This label is wrong with probability ${percent(item.error)}.`;
  if (item.error > 0.5)
    return `It may be off topic (${percent(item.off_topic)}), and no other class is likely.`;
  return `Not flagged: this label is wrong with probability ${percent(item.error)}.`;
}

function heatMap(item, side) {
  const path = `heat/${side}/${item.row}`;
  const caption = h(
    "figcaption",
    {},
    "Evidence for ",
    h("span", { className: side }, nameOf(item[side])),
  );
  return h("figure", {}, picture(path, { className: "zooms", onclick: () => zoom(path) }), caption);
}
