// The whole page from the state: the screens' tabs, one layout, its commands and the status.
import { step } from "./actions.js";
import { button } from "./controls.js";
import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import * as copies from "./layouts/copies.js";
import * as grid from "./layouts/grid.js";
import * as history from "./layouts/history.js";
import * as home from "./layouts/home.js";
import * as single from "./layouts/single.js";
import { go, screen } from "./loading.js";
import { SCREENS } from "./screens.js";
import { state } from "./state.js";

const LAYOUTS = { home, single, grid, copies, history };
const OFFLINE =
  "The server has stopped, so nothing more is saved. Start nlclean review again: this page will reconnect.";

export function frame() {
  const { text, bad } = state.online ? state.status : { text: OFFLINE, bad: true };
  const status = h(
    "p",
    { id: "status", role: "status", className: bad ? "bad" : "", title: text },
    text,
  );
  if (!state.overview) return [status];
  const { layout } = screen();
  // A new page of images is a new element, so that it starts from its top.
  const key = layout === "grid" ? state.items?.[0]?.row : layout;
  return [
    h("nav", {}, h("b", {}, "nlclean"), Object.entries(SCREENS).map(tab)),
    h("main", { id: layout, key }, LAYOUTS[layout].view()),
    h("footer", {}, h("div", {}, commands().map(button)), status),
    dialog(),
  ].filter(Boolean);
}

export function commands() {
  if (!state.overview) return [];
  return [
    ...LAYOUTS[screen().layout].commands(),
    { id: "undo", key: "U", text: "Undo", run: () => step("undo") },
    { id: "redo", key: "R", text: "Redo", run: () => step("redo") },
  ];
}

function tab([name, { title, left, minor, under, question }]) {
  const current = (screen().under ?? state.place.screen) === name;
  const size = state.progress.left[left];
  const needsLabels = question === "label" ? name !== "browse" : name === "off-topic";
  if (under || (!current && ((minor && !size) || (needsLabels && !state.overview.labels.length))))
    return null;
  const onclick = (event) => {
    event.preventDefault();
    go({ screen: name });
  };
  const properties = {
    id: `to-${name}`,
    href: `#screen=${name}`,
    className: current ? "current" : "",
    onclick,
  };
  return h("a", properties, title, left && h("span", {}, size.toLocaleString("en")));
}
