// Keeping the state in step with the address, one request at a time.
import { address, get, post, query, troubleOf } from "./api.js";
import { SCREENS } from "./screens.js";
import { select } from "./sight.js";
import { say, state, update } from "./state.js";

let line = Promise.resolve();
let steppedAt = 0;
let refreshTakes = 0;

export const screen = () => SCREENS[state.place.screen];
export const layout = () => (state.place.marked ? "grid" : screen().layout);

// Requests run one at a time, in the order of the keys, so that no reply can overtake another.
export function inLine(task, turns = false) {
  const tally = (by) =>
    update({ waiting: state.waiting + by, turning: state.turning + by * turns });
  tally(1);
  line = line
    .then(task)
    .catch((error) => report("Not loaded", error))
    .finally(() => tally(-1));
  return line;
}

export function report(what, error) {
  const trouble = troubleOf(error);
  if (trouble) update({ trouble });
  say(
    `${what}: ${trouble ? "the server did not take it" : error.message.replace(/\.$/, "")}.`,
    true,
  );
}

// The place is in the address, so that a reload and the back button keep it.
export const go = (place, replace = false) =>
  inLine(() => turnTo({ ask: state.place.ask, ...place }, { replace }), true);

export function followAddress() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!Object.hasOwn(SCREENS, place.screen)) place.screen = "home";
  return inLine(() => turnTo(place), true);
}

// Puts other images on the screen. The rows in `first` are among them, if they are listed there.
export async function turnTo(place, { replace = true, first = [] } = {}) {
  const blank = {
    sheet: null,
    finish: null,
    seen: {},
    cursor: 0,
    box: null,
    heat: false,
    dialog: null,
  };
  update({ ...blank, place: inAddress(place, replace) });
  if (!state.overview || !screen().listed) await loadOverview();
  if (!screen().listed) return;
  const sheet = await get("sheet", { ...place, first: first.join() });
  const cursor = sheet.items.findIndex((item) => first.includes(item.row));
  update({ place: inAddress(sheet.place, true), related: {}, arrived: sheet.status.version });
  show(sheet);
  if (cursor > 0) select(cursor);
}

// Brings the images that are on the screen up to date, and never swaps one. A change that is not
// to one of the `own` pictures, which this tab has just answered or marked, is pointed out.
export async function refresh(own = []) {
  if (!screen().listed) return loadOverview();
  if (!state.sheet) return turnTo(state.place);
  const before = state.sheet.items.slice(0, layout() === "single" ? 1 : undefined);
  const rows = before.map(({ row }) => row).join();
  const asked = performance.now();
  const sheet = await get("sheet", { ...state.place, rows });
  refreshTakes = performance.now() - asked;
  before.forEach((old, at) => {
    const item = sheet.items[at];
    const same = own.includes(item.picture) || item.shown === old.shown;
    item.changed = same ? old.changed : sheet.status.edition;
  });
  update({ place: inAddress(sheet.place, true) });
  show(sheet);
}

// Shows the next of the images that were sent ahead.
export function stepOn(items) {
  update({ heat: false, arrived: state.status.version });
  show({ ...state.sheet, items, before: state.sheet.before + 1 });
  // On a large run, a refresh would hold up a quick reviewer's next key. The poll then catches up.
  const pace = performance.now() - steppedAt;
  steppedAt = performance.now();
  if (items.length < 2 || pace >= 2 * refreshTakes) inLine(refresh);
}

export async function relatedTo(row) {
  if (state.related[row]) return state.related[row];
  const found = await get(`related/${row}`);
  update({ related: { ...state.related, [row]: found } });
  return found;
}

async function loadOverview() {
  const overview = await get("overview", { ask: state.place.ask });
  document.title = `nlclean review: ${overview.name}`;
  update({ overview, status: overview.status });
  if (state.place.screen === "finish") await loadFinish();
}

// What a person has typed into the form lasts as long as the tab.
export const formKey = () => `form ${state.overview.run}`;

export async function loadFinish() {
  const found = await get("finish");
  const form = () => JSON.parse(sessionStorage.getItem(formKey())) ?? found.form;
  const { command } = await post("finish/command", form());
  update({ finish: { ...found, command, form: form() } });
}

function inAddress(place, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${query(place)}`);
  return Object.fromEntries(query(place));
}

function show(sheet) {
  update({ sheet, status: sheet.status });
  for (const { row } of layout() === "single" ? sheet.items.slice(0, 3) : []) {
    new Image().src = address(`image/large/${row}`);
    relatedTo(row).catch(() => {});
  }
}
