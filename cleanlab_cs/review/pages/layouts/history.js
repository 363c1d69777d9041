// Every standing decision, newest first. Each can be changed alone.
import { chooseClass, decide, describe, moreLike } from "../actions.js";
import { button, example, pager, pathOf } from "../controls.js";
import { h } from "../dom.js";
import { go } from "../loading.js";
import { PAGE } from "../screens.js";
import { count, nameOf, state } from "../state.js";

export const commands = () => pager(PAGE.history);

export function view() {
  const oninput = ({ target }) => go({ screen: "history", search: target.value }, {}, true);
  const search = {
    id: "history-search",
    placeholder: "Search by path, class or answer",
    ariaLabel: "Search",
    value: state.place.search ?? "",
    oninput,
  };
  return [
    h(
      "div",
      { className: "bar" },
      h("p", {}, state.items && count(state.open, "decision")),
      h("input", search),
    ),
    h("ol", {}, state.items?.map(line)),
  ];
}

function line(item) {
  const change = (answer) => {
    const back = { row: item.row, action: "clear", question: item.question };
    decide(
      answer ? [back, { row: item.row, ...answer }] : [back],
      `${item.path}: ${describe(answer ?? back)}`,
    );
  };
  const was = nameOf(item.given);
  const answer =
    item.action === "label"
      ? item.answer === was
        ? "label kept"
        : `→ ${item.answer}`
      : describe(item);
  return h(
    "li",
    { key: `${item.row} ${item.question}` },
    example(item.row),
    h("div", {}, item.given >= 0 && `${was}: `, h("b", {}, answer), pathOf(item)),
    button({ text: "Take back", run: () => change() }),
    button({
      text: "Class",
      disabled: !state.overview.labels.length,
      run: () => chooseClass(item, (label) => change({ action: "label", label })),
    }),
    button({ text: "Off topic", run: () => change({ action: "off-topic" }) }),
    button({ text: "Drop", run: () => change({ action: "drop" }) }),
    button({ text: "Similar", run: () => moreLike(item) }),
  );
}
