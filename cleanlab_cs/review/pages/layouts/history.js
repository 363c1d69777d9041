// Every file that has an answer, newest first. Each answer can be changed alone.
import { about, chooseClass, decide, moreLike } from "../actions.js";
import { automaticOf, button, example, labelOf, newsOf, pathOf, savedOf } from "../controls.js";
import { h } from "../dom.js";
import { bar, ending, turning } from "../lists.js";
import { go } from "../loading.js";
import { count, state } from "../state.js";

export const commands = turning;

export function view() {
  const search = h("input", {
    key: "search",
    id: "history-search",
    placeholder: "Search by path, class or answer",
    ariaLabel: "Search",
    oninput: ({ target }) => go({ screen: "history", search: target.value }, true),
    // The address lags behind the keys, so it must not write over them.
    after: (node) => {
      if (node !== document.activeElement) node.value = state.place.search ?? "";
    },
  });
  const lines = state.sheet?.items.map(line);
  return [bar("", search), lines?.length ? h("ol", {}, lines) : ending()];
}

function line(item, at) {
  const change = (answers) => state.turning || decide(() => about(item, answers));
  const answer = ({ text, take_back: back }) =>
    h("p", {}, h("strong", {}, text), button({ text: "Take back", run: () => change(back) }));
  const relabel = () => chooseClass(item, (label) => change([{ action: "label", label }]));
  return h(
    "li",
    { key: item.row, className: at === state.cursor ? "line current" : "line" },
    example(item.row),
    h(
      "div",
      {},
      pathOf(item),
      newsOf(item),
      labelOf(item),
      savedOf(item) || h("span", {}, "No answer"),
      automaticOf(item),
      item.copies > 0 && h("span", {}, `${count(item.copies, "copy", "copies")} not dropped`),
    ),
    h("div", { className: "answers" }, item.history.map(answer)),
    h(
      "p",
      {},
      button({ text: "Class", disabled: !state.overview.labels.length, run: relabel }),
      button({ text: "Off topic", run: () => change([{ action: "off-topic" }]) }),
      button({ text: "Drop", run: () => change([{ action: "drop" }]) }),
      button({ text: "Similar", run: () => moreLike(item) }),
    ),
  );
}
