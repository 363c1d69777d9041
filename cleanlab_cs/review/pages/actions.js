// What a person can do. Every change goes through `write`, and names the state that was shown.
import { post } from "./api.js";
import { go, inLine, refresh, relatedTo, report, screen, stepOn, turnTo } from "./loading.js";
import { SCREENS } from "./screens.js";
import { fullNameOf, say, state, update } from "./state.js";

let refusals = 0;

// `body` is a function, so that a page is confirmed with the marks that were in line before it.
function write({ route, body, values, turns, then }) {
  const refusedBefore = refusals;
  const { place } = state;
  const save = async () => {
    const sent = body();
    // The keys behind a refused one were pressed for a state that never came about.
    if (refusals !== refusedBefore || sent.length === 0) return;
    say("Saving…");
    let reply;
    try {
      reply = await post(route, sent, { ...place, seen: state.arrived, ...values });
    } catch (error) {
      refusals++;
      const sure = { ...values, sure: error.message };
      return refused(error, () => write({ route, body: () => sent, values: sure, turns, then }));
    }
    await then(reply, sent);
  };
  return inLine(save, turns);
}

async function refused(error, insist) {
  if (error.status === 428) {
    say("Not saved yet.");
    return confirmThen(error.message, "Do it anyway", insist);
  }
  if (error.status === 507) {
    const fix = "Make room on the disk, and answer again. Your earlier answers are safe.";
    return say(`Not saved: ${error.message}. ${fix}`, true);
  }
  report("Not saved", error);
  if (error.status === 412) await refresh();
}

export const about = (item, answers) =>
  answers.map((answer) => ({ row: item.row, shown: item.shown, ...answer }));

// A mark says what a tile should get. It becomes an answer when its page is confirmed.
export function mark(gestures) {
  const then = ({ text }) => {
    say(text);
    return refresh(picturesOf(gestures));
  };
  return write({ route: "mark", body: () => gestures, then });
}

// A list with pages stays as it is, and shows the answers. Any other goes on to its next images.
export function decide(body, route = "decide", values = {}) {
  const turns = !screen().paged || Boolean(state.place.marked);
  const then = ({ text }, sent) => {
    say(`Saved: ${text}`);
    return (turns ? next : refresh)(route === "decide" ? picturesOf(sent) : []);
  };
  return write({ route, body, values, turns, then });
}

// One by one, the next image is at hand already.
function next(answered) {
  const { items } = state.sheet;
  const single = screen().layout === "single" && !state.place.marked;
  const rest = single ? items.filter((item) => !answered.includes(item.picture)) : [];
  return rest.length ? stepOn(rest) : turnTo(state.place);
}

function picturesOf(decisions) {
  const named = state.sheet.items.filter((item) => decisions.some(({ row }) => row === item.row));
  return named.map((item) => item.picture);
}

export function step(way) {
  const then = async ({ text, rows, place }) => {
    if (!rows.length) return say(`Nothing to ${way}.`);
    say(`${way === "undo" ? "Undone" : "Redone"}: ${text}`);
    await turnTo(Object.hasOwn(SCREENS, place.screen) ? place : state.place, { first: rows });
  };
  // It may reach far back, so it is checked against all that other tabs have ever answered.
  const values = { screen: screen().listed ? state.place.screen : "history", seen: 0 };
  return write({ route: way, body: () => ({}), values, turns: true, then });
}

export async function chooseClass(item, then) {
  const options = (order) =>
    order.map((label) => ({ text: fullNameOf(label), pick: () => then(label) }));
  const known = state.related[item.row]?.likeliest;
  const dialog = choose("Which class is it?", options(known ?? [...state.overview.labels.keys()]));
  const related = known ? null : await relatedTo(item.row).catch(() => null);
  if (related && state.dialog === dialog)
    update({ dialog: { ...dialog, options: options(related.likeliest) } });
}

export function choose(title, options, at = -1) {
  update({ dialog: { kind: "chooser", title, options, typed: "", at } });
  return state.dialog;
}

export const filterBy = (changes) => go({ ...state.place, start: undefined, ...changes });
export const zoom = (path) => update({ dialog: { kind: "zoom", path } });
export const enlarge = (row) => zoom(`image/original/${row}`);
export const confirmThen = (text, yes, then) =>
  update({ dialog: { kind: "confirm", text, yes, pick: then } });
export const moreLike = (item) => go({ screen: "like", like: item.row });
