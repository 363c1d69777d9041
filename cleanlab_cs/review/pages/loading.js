// Keeping the state in step with the address and with the server.
import { address, get } from "./api.js";
import { PAGE, SCREENS } from "./screens.js";
import { state, update } from "./state.js";

const POLL = 1500;
let latest = 0;

export const screen = () => SCREENS[state.place.screen];

// The place is in the address, so that a reload and the back button keep it.
export function go(place, marks = {}, replace = false) {
  const given = Object.entries(place).filter(([, value]) => value !== undefined && value !== "");
  history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(given)}`);
  return followAddress(null, marks);
}

export function followAddress(_event, marks = {}) {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!Object.hasOwn(SCREENS, place.screen)) place.screen = "home";
  update({ place, marks, items: null, cursor: 0, heat: false, dialog: null });
  return load();
}

// With `quietly`, the image on the screen stays, and only those behind it are ranked again.
export async function load(quietly = false) {
  const ticket = ++latest;
  try {
    if (!state.overview || ["home", "confusions"].includes(state.place.screen)) {
      const overview = await get("overview");
      document.title = `nlclean review: ${overview.name}`;
      update({ overview, progress: overview.progress });
    }
    if (ticket !== latest || screen().layout === "home") return;
    if (state.place.screen === "confusions" && (await nextConfusion())) return;
    const { items, groups, open, progress } = await fetchItems();
    if (ticket !== latest) return;
    const shown = arranged(groups ?? items, quietly);
    update({ items: shown, open, progress, seen: progress.version });
    if (screen().layout === "single") shown.slice(0, 3).forEach(prefetch);
  } catch (error) {
    update(
      error.status
        ? { status: { text: `Not loaded: ${error.message}.`, bad: true } }
        : { online: false },
    );
  }
}

export function relatedTo(row) {
  if (state.related[row]) return Promise.resolve(state.related[row]);
  return get(`related/${row}`).then((found) => {
    update({ related: { ...state.related, [row]: found } });
    return found;
  });
}

// It catches up with other tabs, and comes back by itself after the server has stopped.
export function watchServer() {
  setTimeout(async () => {
    const found = await get("version").catch(() => null);
    const behind = found && (!state.online || found.version > (state.progress?.version ?? -1));
    if (state.online !== Boolean(found)) {
      const drawn = Object.entries(state.pictures).filter(([, picture]) => !picture.reason);
      update({
        online: Boolean(found),
        pictures: Object.fromEntries(drawn),
        status: { text: "", bad: false },
      });
    }
    if (behind && !state.saving) await load();
    watchServer();
  }, POLL);
}

function fetchItems() {
  const { screen: _, ...filters } = state.place;
  const { layout, kind } = screen();
  if (layout === "copies") return get("groups");
  return get(layout === "history" ? "history" : "queue", { ...filters, kind, most: PAGE[layout] });
}

function arranged(items, quietly) {
  const { layout, kind } = screen();
  const current = quietly && state.items?.[0];
  if (layout === "single" && current) {
    return [current, ...items.filter((item) => item.row !== current.row)];
  }
  // Flags and the rest have opposite defaults, so they never share a page.
  const mixed = kind === "off_topic" || state.place.screen === "confusions";
  return mixed && items.some((item) => item.suspect) ? items.filter((item) => item.suspect) : items;
}

// Moves to the largest open confusion, if the address names none that is open.
async function nextConfusion() {
  const { confusions } = state.overview;
  const { given, suggested } = state.place;
  if (confusions.some((each) => `${each.given}` === given && `${each.suggested}` === suggested))
    return false;
  if (confusions.length)
    await go(
      { screen: "confusions", given: confusions[0].given, suggested: confusions[0].suggested },
      {},
      true,
    );
  else update({ items: [], open: 0 });
  return true;
}

function prefetch(item) {
  new Image().src = address(`image/large/${item.row}`);
  relatedTo(item.row).catch(() => {});
}
