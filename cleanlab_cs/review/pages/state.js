// All that the page knows. Nothing changes it but `update`, which draws the page again.
// Answers and marks are not among it: they are on the server's disk before they are shown.

export const state = {
  overview: null, // the run: its labels, splits and warnings
  status: null, // the counts on the tabs, and what `apply` would do
  place: { screen: "home" }, // the screen and its filters, as the address has them
  sheet: null, // the screen's images, or null while it loads
  finish: null, // that screen's form, and the writing of the dataset
  arrived: 0, // the journal's version when the person came to these images
  cursor: 0, // the selected tile
  box: null, // the key of a box that was picked in place of the one that is asked about
  seen: {}, // by `keyOf`: the tiles that have been in view
  related: {}, // by row
  pictures: {}, // by address: why it cannot be shown
  heat: false,
  waiting: 0, // the requests that are in line
  turning: 0, // those of them that will put other images on the screen
  message: { text: "", bad: false },
  trouble: "", // what is wrong with the server
  dialog: null,
};

let redraw = () => {};

export function onChange(listener) {
  redraw = listener;
}

export function update(changes = {}) {
  Object.assign(state, changes);
  redraw();
}

export const say = (text, bad = false) => update({ message: { text, bad } });

// A tile that another tab has changed is a new one, which has yet to be seen.
export const keyOf = (item) => `${item.row} ${item.changed ?? ""}`;
export const nameOf = (label) => state.overview.short_names[label] ?? "no label";
export const fullNameOf = (label) => state.overview.names[label];
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const number = (size) => size.toLocaleString("en");
export const count = (size, noun, plural = `${noun}s`) =>
  `${number(size)} ${size === 1 ? noun : plural}`;
