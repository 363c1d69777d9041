// All that the page knows. Nothing changes it but `update`, which draws the page again.

export const state = {
  overview: null, // the run: its labels, splits, warnings and commands
  progress: null, // what is left, and the journal's version
  place: { screen: "home" }, // the screen and its filters, as the address has them
  items: null, // what the screen asks about, or null while it loads
  open: 0,
  seen: 0, // the journal's version when `items` were fetched
  marks: {}, // in a grid, by row: the answers that differ from the page's own
  cursor: 0, // the chosen tile, or copy
  related: {}, // by row
  pictures: {}, // by address: why it cannot be shown
  heat: false,
  saving: false,
  status: { text: "", bad: false },
  online: true,
  dialog: null,
  undoable: [], // where each of this tab's steps was taken, with its marks
  redoable: [],
};

let redraw = () => {};

export function onChange(listener) {
  redraw = listener;
}

export function update(changes = {}) {
  Object.assign(state, changes);
  redraw();
}

export const nameOf = (label) => state.overview.names[label] ?? "no label";
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
