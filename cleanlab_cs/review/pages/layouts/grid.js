// A page of tiles to sweep. A person marks the exceptions, and one key confirms the page.
import { labelOf, votesOf } from "../controls.js";
import { h } from "../dom.js";
import { bar, ending, filters, menu, turning } from "../lists.js";
import { go, screen } from "../loading.js";
import { nameOf, number, percent, state } from "../state.js";
import { confirming, tile, tileCommands } from "../tiles.js";
import { spotSentence } from "./home.js";

const CHANGES = {
  relabel: "Relabelled",
  "off-topic": "Dropped as off topic",
  defect: "Dropped as too poor",
  copy: "Dropped as spare copies",
};

const ERRORS = ["forgotten", "wrong"]; // by whether the image has the tag

export function view() {
  const { sheet, place } = state;
  const help = place.marked
    ? "These marks are not answers until you confirm them."
    : screen()[place.more ? "helpBeyond" : "help"];
  const words = h("span", { id: "grid-help" }, sheet?.items.length > 0 && help);
  const top = sheet?.spot
    ? bar([words, " ", sheet.spot.checked > 0 && spotSentence(sheet.spot)])
    : bar(words, sheet && !place.marked && ownMenu(), filters());
  if (!sheet?.items.length) return [top, ending()];
  const tiles = sheet.items.map((item, at) => tile(item, at, caption(item)));
  return [top, h("div", { id: "tiles" }, tiles)];
}

export function commands() {
  const { screen: name, given, split } = state.place;
  const toggle = () => go({ screen: "labels", given, split });
  return [
    confirming(),
    ...tileCommands(),
    name === "confusions" && { id: "toggle", key: "G", text: "One by one", run: toggle },
    ...turning(),
  ];
}

// A number always says what it is the probability of.
function caption(item) {
  const evidence = {
    "off-topic": `${percent(item.off_topic)} likely off topic`,
    confusions: `Label ${percent(item.error)} likely wrong`,
    tags: item.tag_error !== null && `${percent(item.tag_error)} likely ${ERRORS[state.place.has]}`,
    defects: `Defect: ${item.defects}`,
    relatives: `In ${item.split || "no split"}`,
  }[state.place.screen];
  return [labelOf(item), evidence && h("span", { className: "soft" }, evidence), votesOf(item)];
}

function tagMenu() {
  const text = ({ tag, has }) => `${Number(has) ? "Remove" : "Add"} ${state.overview.tags[tag]}`;
  const options = state.sheet.questions.map(({ tag, has, count }) => [
    `${text({ tag, has })} (${number(count)})`,
    { tag, has },
  ]);
  return state.place.tag && menu("question", "Show one change", text(state.place), options);
}

function ownMenu() {
  const { screen: name, pair, suggested, change } = state.place;
  if (name === "automatic") {
    const kinds = Object.keys(CHANGES).filter((kind) => state.status.changes[kind]);
    const text = (kind) => `${CHANGES[kind]} (${number(state.status.changes[kind] ?? 0)})`;
    const options = kinds.map((kind) => [text(kind), { change: kind }]);
    return menu("change", "Show one kind of change", change ? text(change) : "All changes", [
      ["All changes", { change: "" }],
      ...options,
    ]);
  }
  if (name === "tags") return tagMenu();
  const names = (from, to) => `${nameOf(from)} → ${nameOf(to)}`;
  const options = state.sheet.confusions?.map((each) => [
    `${names(each.given, each.suggested)} (${number(each.count)})`,
    { pair: each.given, suggested: each.suggested },
  ]);
  return (
    pair && options && menu("confusion", "Show one confusion", names(pair, suggested), options)
  );
}
