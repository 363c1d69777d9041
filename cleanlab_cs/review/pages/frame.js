// The whole page from the state: the screens' tabs, one layout, its commands and the status.
import { choose, step } from "./actions.js";
import { button, link } from "./controls.js";
import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import * as copies from "./layouts/copies.js";
import * as finish from "./layouts/finish.js";
import * as grid from "./layouts/grid.js";
import * as history from "./layouts/history.js";
import * as home from "./layouts/home.js";
import * as scene from "./layouts/scene.js";
import * as single from "./layouts/single.js";
import { go, layout, screen } from "./loading.js";
import { isOffered, SCREENS } from "./screens.js";
import { number, state } from "./state.js";

const LAYOUTS = { home, single, scene, grid, copies, history, finish };

export function frame() {
  const { text, bad } = state.trouble ? { text: state.trouble, bad: true } : state.message;
  const status = h("p", { id: "status", role: "status", className: bad ? "bad" : "" }, text);
  if (!state.overview) return [status];
  // A new page of images is a new element, so that it starts from its top.
  const key = layout() === "history" ? state.place.start : state.sheet?.items[0]?.row;
  return [
    navigation(),
    h("main", { id: layout(), key: `${layout()} ${key}` }, LAYOUTS[layout()].view()),
    h("footer", {}, h("div", {}, commands().map(button)), status, tally()),
    dialog(),
  ].filter(Boolean);
}

export function commands() {
  if (!state.overview) return [];
  // While other images are on their way, a key would fall on one that nobody has seen.
  const guarded = (command) => ({ ...command, run: () => state.turning || command.run() });
  return [
    ...LAYOUTS[layout()].commands().filter(Boolean).map(guarded),
    { id: "undo", key: "U", text: "Undo", run: () => step("undo") },
    { id: "redo", key: "R", text: "Redo", run: () => step("redo") },
  ];
}

function navigation() {
  const current = screen().under ?? state.place.screen;
  const run = { ...state.overview, status: state.status };
  const names = Object.keys(SCREENS).filter((name) => name === current || isOffered(name, run));
  const size = (name) => SCREENS[name].left && number(state.status.left[SCREENS[name].left]);
  const tab = (name) =>
    link(
      { screen: name },
      { id: `to-${name}`, className: name === current ? "current" : "" },
      SCREENS[name].title,
      size(name) && h("span", {}, size(name)),
    );
  const option = (name) => ({
    text: SCREENS[name].title + (size(name) ? ` (${size(name)})` : ""),
    pick: () => go({ screen: name }),
  });
  const menu = { id: "menu", text: "Go to ▾", run: () => choose("Go to", names.map(option)) };
  return h("nav", {}, h("b", {}, "nlclean"), names.map(tab), button(menu));
}

function tally() {
  const { saved, automatic, needs_review: open } = state.status;
  const words = ({ relabel, drop }) => `${number(relabel)} relabelled, ${number(drop)} dropped`;
  return h(
    "p",
    { id: "tally" },
    `Saved: ${words(saved)} · Automatic: ${words(automatic)} · Need review: ${number(open)}`,
  );
}
