// A page of tiles to sweep. A person marks the exceptions, and one key answers for the page.
import { chooseClass, choosePlace, decide, describe, enlarge, moreLike } from "../actions.js";
import { button, filters, nothingToShow, pager } from "../controls.js";
import { h } from "../dom.js";
import { go, screen } from "../loading.js";
import { failed, picture } from "../pictures.js";
import { keeping, PAGE } from "../screens.js";
import { count, nameOf, percent, state, update } from "../state.js";
import { spotSentence } from "./home.js";

const DROPS = ["drop", "off-topic", "unusable"];

export function view() {
  const first = state.items?.[0];
  const own =
    { confusions: confusionMenu, spot: () => state.progress.spot.checked > 0 && spotSentence() }[
      state.place.screen
    ] ?? filters;
  const bar = h(
    "div",
    { className: "bar" },
    h("p", { id: "grid-help" }, first && screen().help(first)),
    own(),
  );
  if (!first) return [bar, nothingToShow()];
  return [bar, h("div", { id: "tiles" }, state.items.map(tile))];
}

export function commands() {
  const { usual, commit } = screen();
  const item = state.items?.[state.cursor];
  const onTile = (id, key, text, run) => ({ id, key, text, run, disabled: !item });
  return [
    {
      id: "accept",
      key: "A",
      text: commit(state.items?.[0] ?? {}),
      main: true,
      disabled: !answers().length,
      run: submit,
    },
    onTile("keep", "K", "Keep", () => mark(item, keeping(screen(), item))),
    {
      ...onTile("choose", "C", "Other class", () =>
        chooseClass(item, (label) => mark(item, { action: "label", label })),
      ),
      disabled: !item || !state.overview.labels.length,
    },
    onTile("off-topic", "O", "Off topic", () => mark(item, { action: "off-topic" })),
    onTile("drop", "D", "Drop", () => mark(item, { action: "drop" })),
    onTile("enlarge", "Z", "Zoom", () => enlarge(item.row)),
    onTile("like", "M", "Similar", () => moreLike(item)),
    ...(usual ? [] : pager(PAGE.grid)),
    ...(state.place.screen === "confusions"
      ? [{ id: "toggle", key: "G", text: "One by one", run: () => go({ screen: "labels" }) }]
      : []),
  ];
}

function tile(item, at) {
  const marked = state.marks[item.row];
  const onclick = () => {
    update({ cursor: at });
    mark(item, marked ?? screen().exception(item));
  };
  const look = marked ? (DROPS.includes(marked.action) ? "dropping" : "keeping") : "";
  return h(
    "figure",
    {
      className: `tile ${look} ${at === state.cursor ? "current" : ""}`,
      title: item.path,
      onclick,
    },
    picture(`image/small/${item.row}`, { className: "asked" }),
    h("figcaption", {}, caption(item)),
    button({ text: "⤢", run: () => enlarge(item.row) }),
    marked && h("mark", {}, describe(marked)),
  );
}

function caption(item) {
  const name = item.label < 0 ? "" : nameOf(item.label);
  const more = {
    off_topic: percent(item.off_topic),
    defect: item.defects,
    other_class: percent(item.error),
  }[screen().kind];
  return [more && h("b", {}, more), " ", name];
}

// The same mark again takes it off.
function mark(item, answer) {
  if (state.saving) return;
  const { [item.row]: before, ...others } = state.marks;
  const same = JSON.stringify(before) === JSON.stringify(answer);
  update({ marks: same ? others : { ...others, [item.row]: answer } });
}

function answers() {
  const { usual, question } = screen();
  return (state.items ?? []).flatMap((item) => {
    const marked = state.marks[item.row];
    const unseen = usual && failed(`image/small/${item.row}`) && { action: "skip", question };
    const answer = marked || unseen || usual?.(item);
    // A class given to a poor file also says that the file will do.
    const also = question === "defect" && marked?.action === "label" ? [{ action: "usable" }] : [];
    return answer ? [answer, ...also].map((each) => ({ row: item.row, ...each })) : [];
  });
}

function submit() {
  const decisions = answers();
  const dropped = decisions.filter(({ action }) => DROPS.includes(action)).length;
  decide(decisions, `${count(decisions.length, "decision")}, ${dropped} to drop`);
}

function confusionMenu() {
  const { given, suggested } = state.place;
  const pair = (a, b) => `${nameOf(a)} → ${nameOf(b)}`;
  const options = state.overview.confusions.map((each) => [
    `${pair(each.given, each.suggested)} (${each.count})`,
    { given: each.given, suggested: each.suggested },
  ]);
  return (
    options.length > 0 &&
    button({
      id: "confusion",
      text: `${pair(given, suggested)} ▾`,
      run: () => choosePlace("Show one confusion", options),
    })
  );
}
