// One picture's files side by side. It is a grid, with a few more ways to mark all its tiles.
import { about, confirmThen, decide, mark } from "../actions.js";
import { command, labelOf, sizeOf } from "../controls.js";
import { h } from "../dom.js";
import { bar, ending, turning } from "../lists.js";
import { failed } from "../pictures.js";
import { count, nameOf, state } from "../state.js";
import { confirming, selected, sourceOf, tile, tileCommands } from "../tiles.js";

export function view() {
  const files = state.sheet?.items ?? [];
  if (!files.length) return [bar(), ending()];
  const differ = (name) => new Set(files.map((item) => String(item[name]))).size > 1;
  const warning = (text) => h("span", { className: "given" }, text);
  const help = h(
    "span",
    { id: "group-help" },
    "These are files of one picture. ",
    differ("label") && warning("Their labels differ, so check the class that they get. "),
    differ("tags") && warning("Their tags differ, and the file that stays keeps its own. "),
    files[0].boxes_differ && warning("Their boxes differ, and the file that stays keeps its own. "),
    differ("split") && warning("They leak across splits. "),
    !keepersShow() && warning("A file that would stay cannot be shown. Choose another, or skip."),
  );
  const tiles = files.map((item, at) => tile(item, at, caption(item)));
  return [bar(help), h("div", { id: "files", className: files.length > 4 ? "many" : "" }, tiles)];
}

export function commands() {
  const files = state.sheet?.items ?? [];
  const chosen = selected();
  const all = (id, key, text, actionOf) =>
    command(id, key, text, !chosen, () =>
      mark(files.flatMap((item) => about(item, [{ action: actionOf(item) }]))),
    );
  const skip = files.flatMap((item) => about(item, [{ action: "skip", question: "copy" }]));
  return [
    confirming(keepersShow),
    all("only", "Y", "Only this", (item) => (item === chosen ? "keep" : "drop")),
    all("every", "E", "Keep every one", () => "keep"),
    all("distinct", "I", "Not copies", () => "distinct"),
    ...tileCommands(),
    command("skip", "S", "Skip", !chosen, () => decide(() => skip)),
    plainCases(),
    ...turning(),
  ];
}

const keepersShow = () =>
  !state.sheet?.items.some(
    (item) => failed(sourceOf(item)) && item.will.kind !== "drop" && !item.marked,
  );

function plainCases() {
  const { count: size = 0, shown } = state.sheet?.plain ?? {};
  const question = `Keep only the best file of ${count(size, "picture")} whose copies share a label and a split, without looking at each?`;
  const take = () => decide(() => ({}), "take-plain-groups", { shown });
  const ask = () => confirmThen(question, "Take them all", take);
  return command("plain", "P", `Settle ${count(size, "easy group")}`, !size, ask);
}

function caption(item) {
  return [
    labelOf(item),
    item.suspect && !item.saved && h("span", {}, `Looks like ${nameOf(item.suggested)}`),
    h("span", {}, [item.split, sizeOf(item), item.defects].filter(Boolean).join(" · ")),
    h("span", { className: "soft" }, item.path),
  ];
}
