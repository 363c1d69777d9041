// One label at a time, beside examples of the given and the suggested class.
import { about, chooseClass, decide, enlarge, moreLike, zoom } from "../actions.js";
import { automaticOf, command, example, newsOf, savedOf, sizeOf, votesOf } from "../controls.js";
import { h } from "../dom.js";
import { bar, ending, filters, marksLink, turning } from "../lists.js";
import { go, screen } from "../loading.js";
import { failed, picture } from "../pictures.js";
import { glanced } from "../sight.js";
import { count, fullNameOf, nameOf, percent, state, update } from "../state.js";

export function view() {
  const item = state.sheet?.items[0];
  const top = bar(h("span", { id: "verdict" }, item && verdict(item)), filters());
  if (!item) return [top, ending()];
  const shown = state.heat
    ? heatMaps(item)
    : picture(`image/large/${item.row}`, {
        id: "picture",
        className: "asked zooms",
        onclick: () => enlarge(item.row),
      });
  const evidence = [side(item, "given", "Labelled "), side(item, "suggested", introduction(item))];
  return [
    top,
    h("section", { id: "suspect" }, shown, facts(item)),
    h("section", { id: "evidence" }, evidence, kin(item)),
  ];
}

export function commands() {
  const item = state.sheet?.items[0];
  const unseen = !item || failed(`image/large/${item.row}`);
  const { screen: name, given, split } = state.place;
  const { evenHanded } = screen();
  const say = (answer) => glanced() && decide(() => about(item, [answer]));
  const label = (number) => say({ action: "label", label: number });
  const refused = unseen || !(item.suspect || evenHanded);
  return [
    {
      ...command("accept", "A", "Accept", refused, () => label(item.suggested)),
      main: !refused && !evenHanded,
    },
    {
      ...command("keep", "K", "Keep", unseen || item.given < 0, () => label(item.given)),
      main: item && !item.suspect && !evenHanded,
    },
    command("choose", "C", "Class", unseen, () => chooseClass(item, label)),
    command("off-topic", "O", "Off topic", unseen, () => say({ action: "off-topic" })),
    command("drop", "D", "Drop", !item, () => say({ action: "drop" })),
    command("skip", "S", "Skip", !item, () => say({ action: "skip" })),
    command("enlarge", "Z", "Zoom", unseen, () => enlarge(item.row)),
    command("like", "M", "Similar", !item, () => moreLike(item)),
    command("explain", "H", "Heat map", unseen, () => update({ heat: !state.heat })),
    name === "labels" &&
      command("toggle", "G", "Grid", !state.status.left.other_class, () =>
        go({ screen: "confusions", given, split }),
      ),
    ...turning(),
  ];
}

function facts(item) {
  const copies = `Its class or topic also holds for ${count(item.copies, "copy", "copies")}, but Drop takes this file alone.`;
  const path = item.split ? `${item.path} (${item.split})` : item.path;
  return h(
    "p",
    {},
    newsOf(item),
    h("span", { className: "soft" }, h("bdi", { id: "path" }, path), ` ${sizeOf(item)}`),
    votesOf(item),
    savedOf(item),
    automaticOf(item),
    item.copies > 0 && h("span", { id: "reach" }, copies),
    item.skipped && h("span", {}, "You skipped this one before."),
    item.marked && marksLink(state.place.screen, "It has a mark in the grid."),
  );
}

function side(item, name, words) {
  if (item[name] < 0) return null;
  const className = name === "given" || item.suspect || screen().evenHanded ? name : "";
  const examples = state.related[item.row]?.[name].map((row) => example(row));
  return [
    h("h2", {}, words, h("span", { id: name, className }, fullNameOf(item[name]))),
    h("div", { className: "near" }, examples),
  ];
}

function kin(item) {
  const { copies = [], relatives = [] } = state.related[item.row] ?? {};
  const shown = (what) => (other) =>
    example(other.row, [what, nameOf(other.given), other.split].filter(Boolean).join(" · "));
  const figures = [...copies.slice(0, 4).map(shown("Copy")), ...relatives.map(shown("Relative"))];
  const note = relatives.length > 0 && " A relative is another picture, which gets its own answer.";
  return (
    figures.length > 0 && [
      h("p", { className: "soft" }, "Its copies and relatives.", note),
      h("div", { id: "kin" }, figures),
    ]
  );
}

function introduction(item) {
  if (screen().evenHanded) return "Or is it ";
  return item.suspect ? "Looks like " : "The next likeliest is ";
}

// It names both classes, since a small window may have no room for their examples.
function verdict(item) {
  const [given, suggested] = [nameOf(item.given), nameOf(item.suggested)];
  const likeness = item.suspect ? ` It looks like ${suggested}.` : "";
  if (screen().evenHanded)
    return `Is it ${given} (Keep) or ${suggested} (Accept)? Your answer teaches the audit about others like it.`;
  if (item.given < 0) return `This image has no label.${likeness}`;
  if (item.error === null) return `Its class, ${given}, is too small to judge.`;
  const doubt = `Its label, ${given}, is ${percent(item.error)} likely wrong.`;
  if (item.suspect) return doubt + likeness;
  if (item.error > 0.5)
    return `${doubt} It is ${percent(item.off_topic)} likely off topic, and no other class is likely.`;
  return `${doubt} It is not flagged.`;
}

function heatMaps(item) {
  const map = (name) => {
    const path = `heat/${name}/${item.row}`;
    return h(
      "figure",
      {},
      picture(path, { className: "zooms", onclick: () => zoom(path) }),
      h("p", { className: "coming" }, "Drawing… The first takes a while, as it loads the model."),
      h("figcaption", {}, "Evidence for ", h("b", { className: name }, nameOf(item[name]))),
    );
  };
  return h(
    "div",
    { id: "heat" },
    ["given", "suggested"].filter((name) => item[name] >= 0).map(map),
    h("p", { id: "legend" }, "no evidence", h("i", {}), "the most, for the likelier class"),
  );
}
