// The class chooser, the zoom and the question before a grave step.
import { button } from "./controls.js";
import { h } from "./dom.js";
import { picture } from "./pictures.js";
import { state, update } from "./state.js";

const LISTED = 1200;

export function dialog() {
  const open = state.dialog;
  if (!open) return null;
  const oncancel = (event) => {
    event.preventDefault();
    close();
  };
  const after = (node, isNew) => isNew && node.showModal();
  const body = { chooser, zoom, confirm }[open.kind](open);
  return h("dialog", { key: open.kind, id: open.kind, oncancel, after }, body);
}

const close = () => update({ dialog: null });
const cancel = (text = "Cancel") => button({ id: "cancel", text, run: close });

// "shih tzu" finds "Shih-Tzu", and "ete" finds "été".
const plain = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}\s_\-'.,]/gu, "");

function chooser(open) {
  const wanted = plain(open.typed);
  const rank = ({ text }) =>
    text === open.typed ? 0 : plain(text) === wanted ? 1 : plain(text).startsWith(wanted) ? 2 : 3;
  const matching = open.options.filter(({ text }) => plain(text).includes(wanted));
  const found = wanted ? matching.sort((a, b) => rank(a) - rank(b)) : matching;
  const choose = (option) => {
    close();
    option.pick();
  };
  const onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(by || event.key === "Enter")) return;
    event.preventDefault();
    if (by)
      update({ dialog: { ...open, at: Math.max(0, Math.min(open.at + by, found.length - 1)) } });
    else if (found[open.at]) choose(found[open.at]);
  };
  const oninput = ({ target }) =>
    update({ dialog: { ...open, typed: target.value, at: target.value.trim() ? 0 : -1 } });
  const line = (option, at) => {
    const after = (node) => at === open.at && node.scrollIntoView({ block: "nearest" });
    return h(
      "button",
      { className: at === open.at ? "current" : "", onclick: () => choose(option), after },
      option.text,
    );
  };
  return [
    h("h2", {}, open.title),
    h("input", {
      id: "search",
      placeholder: "Type to search",
      ariaLabel: open.title,
      autocomplete: "off",
      oninput,
      onkeydown,
    }),
    h(
      "div",
      { id: "matches" },
      found.slice(0, LISTED).map(line),
      found.length > LISTED && "Type to see the others.",
      !found.length && "Nothing matches.",
    ),
    cancel(),
  ];
}

function zoom(open) {
  const onclick = () => update({ dialog: { ...open, whole: !open.whole } });
  return [
    h(
      "p",
      {},
      cancel("Close"),
      open.whole
        ? " At its own size. Click to fit the window."
        : " Click the picture to see it at its own size.",
    ),
    h("div", {}, picture(open.path, { className: open.whole ? "whole" : "fitted", onclick })),
  ];
}

function confirm(open) {
  const run = () => {
    close();
    open.pick();
  };
  const yes = button({ id: "yes", text: open.yes, run, main: true });
  return [h("p", {}, open.text), cancel(), " ", yes];
}
