// What a person can do. Every decision goes through `save`.
import { post } from "./api.js";
import { go, load, relatedTo, screen } from "./loading.js";
import { shownFor } from "./pictures.js";
import { count, nameOf, state, update } from "./state.js";

const GLANCE = { single: 120, grid: 400, copies: 250, history: 0 }; // milliseconds

export function describe({ action, label }) {
  const words = {
    drop: "drop",
    spare: "spare copy",
    unusable: "too poor",
    usable: "usable",
    "off-topic": "off topic",
    "on-topic": "on topic",
    "keep-copy": "keep this copy",
    distinct: "not a copy",
    skip: "skipped",
    clear: "taken back",
  };
  return words[action] ?? nameOf(label);
}

// Nothing is decided before it has been shown, so a key that comes too early is ignored.
export async function decide(decisions, summary) {
  if (state.saving || !state.items || !shownFor(GLANCE[screen().layout])) return;
  await save("decide", decisions, summary);
}

export async function save(route, body, summary, sure = undefined) {
  const { place, marks, seen } = state;
  update({ saving: true, dialog: null, status: { text: "Saving…", bad: false } });
  try {
    const { progress } = await post(route, body, { seen, sure });
    const undoable = [...state.undoable, { place, marks }];
    const saved = {
      progress,
      undoable,
      redoable: [],
      saving: false,
      status: { text: `Saved: ${summary}`, bad: false },
    };
    if (state.place !== place) return update(saved);
    // One by one, the next image is at hand already. Elsewhere the page is fetched anew.
    const rest = screen().layout === "single" ? state.items.slice(1) : [];
    update({ ...saved, items: rest.length ? rest : null, marks: {}, cursor: 0, heat: false });
    await load(rest.length > 0);
  } catch (error) {
    await refused(error, () => save(route, body, summary, 1));
  }
}

export async function step(way) {
  if (state.saving) return;
  const [from, to] = way === "undo" ? ["undoable", "redoable"] : ["redoable", "undoable"];
  update({ saving: true });
  try {
    const { items, count: size, progress } = await post(way, {});
    const what = size === 1 ? items[0].path : count(size, "decision");
    const text = size ? `${way === "undo" ? "Undone" : "Redone"}: ${what}` : `Nothing to ${way}`;
    const { place, marks } = state[from].at(-1) ?? { place: state.place, marks: {} };
    if (size) {
      update({ [from]: state[from].slice(0, -1), [to]: [...state[to], { place, marks }] });
      await go(place, way === "undo" ? marks : {}, true);
    }
    if (size === 1 && way === "undo" && screen().layout === "single" && state.items) {
      update({ items: [items[0], ...state.items.filter((item) => item.row !== items[0].row)] });
      relatedTo(items[0].row).catch(() => {});
    }
    update({ progress, saving: false, status: { text, bad: false } });
  } catch (error) {
    await refused(error);
  }
}

export async function chooseClass(item, then) {
  const options = (order) =>
    order.map((label) => ({ text: nameOf(label), pick: () => then(label) }));
  const known = state.related[item.row]?.likeliest;
  const dialog = {
    kind: "chooser",
    title: "Which class is it?",
    options: options(known ?? [...state.overview.labels.keys()]),
    typed: "",
    at: -1,
  };
  update({ dialog });
  const related = known ? null : await relatedTo(item.row).catch(() => null);
  if (related && state.dialog === dialog)
    update({ dialog: { ...dialog, options: options(related.likeliest) } });
}

export function choosePlace(title, options) {
  const choices = options.map(([text, changes]) => ({
    text,
    pick: () => go({ ...state.place, start: undefined, ...changes }),
  }));
  update({ dialog: { kind: "chooser", title, options: choices, typed: "", at: -1 } });
}

export const zoom = (path) => update({ dialog: { kind: "zoom", path } });
export const enlarge = (row) => zoom(`image/original/${row}`);
export const confirmThen = (text, yes, then) =>
  update({ dialog: { kind: "confirm", text, yes, pick: then } });
export const moreLike = (item) => go({ screen: "like", like: item.row });

async function refused(error, insist) {
  update({
    saving: false,
    status: {
      text: `Not saved: ${error.status ? error.message : "the server does not answer"}.`,
      bad: true,
    },
  });
  if (!error.status) update({ online: false });
  if (error.status === 428)
    confirmThen("This is the last copy of its picture. Drop it too?", "Drop it", insist);
  if (error.status === 412) await load();
}
