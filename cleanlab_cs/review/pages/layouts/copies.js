// One picture's files side by side, with the keeper chosen already.
import { confirmThen, decide, enlarge, moreLike, save } from "../actions.js";
import { button, nothingToShow, sizeOf } from "../controls.js";
import { h } from "../dom.js";
import { failed, picture } from "../pictures.js";
import { count, nameOf, state, update } from "../state.js";

export function view() {
  const group = state.items?.[0];
  if (!group) return nothingToShow();
  const differ = (name) => new Set(group.map((item) => item[name])).size > 1;
  return [
    h(
      "div",
      { className: "bar" },
      h(
        "p",
        { id: "group-help" },
        `${group.length} files of one picture. Click another to keep that one instead. `,
        differ("label") && h("span", { className: "given" }, "Their labels differ. "),
        differ("split") && h("span", { className: "given" }, "They leak across splits."),
      ),
    ),
    h("div", { id: "files", className: group.length > 4 ? "many" : "" }, group.map(file)),
  ];
}

export function commands() {
  const group = state.items?.[0];
  const keeper = group?.[state.cursor];
  const { plain } = state.progress.left;
  const say = (actionOf, summary) => () =>
    decide(
      group.map((item) => ({ row: item.row, action: actionOf(item), question: "copy" })),
      `${keeper.path}: ${summary}`,
    );
  const question = `Keep the best file of ${count(plain, "picture")} whose copies share a label and a split, without looking at each?`;
  const all = () =>
    confirmThen(question, "Take them all", () =>
      save("take-plain-groups", {}, count(plain, "group")),
    );
  return [
    {
      id: "accept",
      key: "A",
      text: "Keep this one",
      main: true,
      disabled: !keeper || failed(`image/large/${keeper.row}`),
      run: say((item) => (item === keeper ? "keep-copy" : "spare"), "kept alone"),
    },
    {
      id: "keep",
      key: "K",
      text: "Keep all",
      disabled: !keeper,
      run: say(() => "keep-copy", "kept with its copies"),
    },
    {
      id: "distinct",
      key: "N",
      text: "Not copies",
      disabled: !keeper,
      run: say(() => "distinct", "not copies"),
    },
    {
      id: "off-topic",
      key: "O",
      text: "Off topic",
      disabled: !keeper,
      run: () => decide([{ row: keeper.row, action: "off-topic" }], `${keeper.path}: off topic`),
    },
    { id: "skip", key: "S", text: "Skip", disabled: !keeper, run: say(() => "skip", "skipped") },
    {
      id: "enlarge",
      key: "Z",
      text: "Zoom",
      disabled: !keeper,
      run: () => enlarge(keeper.row),
    },
    { id: "like", key: "M", text: "Similar", disabled: !keeper, run: () => moreLike(keeper) },
    {
      id: "plain",
      key: "P",
      text: `All ${plain} plain cases`,
      disabled: !plain || !keeper,
      run: all,
    },
  ];
}

function file(item, at) {
  const kept = at === state.cursor;
  return h(
    "figure",
    { className: `tile ${kept ? "keeping" : "spare"}`, onclick: () => update({ cursor: at }) },
    picture(`image/large/${item.row}`, { className: "asked" }),
    h(
      "figcaption",
      {},
      h("b", {}, item.label >= 0 && nameOf(item.label)),
      " ",
      [item.split, sizeOf(item), item.defects].filter(Boolean).join(" · "),
      h("span", { className: "soft" }, item.path),
    ),
    button({ text: "⤢", run: () => enlarge(item.row) }),
    h("mark", {}, kept ? "keep" : "spare"),
  );
}
