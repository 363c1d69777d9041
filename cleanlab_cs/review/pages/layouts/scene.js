// One box at a time, in its whole image and close up. Any other box there can be picked instead.
import { about, choose, decide, enlarge } from "../actions.js";
import { command, newsOf, savedOf, sizeOf } from "../controls.js";
import { h } from "../dom.js";
import { bar, ending, filters, menu, turning } from "../lists.js";
import { failed, picture } from "../pictures.js";
import { glanced } from "../sight.js";
import { number, percent, state, update } from "../state.js";

const CONTEXT = 2.5; // The close-up is so many times its box,
const LEAST_VIEW = 0.15; // and at least this share of the image.

const sourceOf = (item) => `image/scene/${item.row}`;
const nameOf = (label) => new Map(state.overview.box_classes).get(label) ?? label;
const current = (item) => item?.boxes.find(({ key }) => key === state.box) ?? item?.boxes[0];

export function view() {
  const item = state.sheet?.items[0];
  const box = current(item);
  const top = bar(h("span", { id: "verdict" }, box && verdict(box)), issueMenu(), filters());
  if (!box) return [top, ending()];
  const whole = [0, 0, item.width, item.height];
  return [
    top,
    h(
      "section",
      { id: "suspect", key: `${item.row} ${box.key}` },
      frame(item, box, whole),
      facts(item, box),
    ),
    h("section", { id: "close-up" }, frame(item, box, closeUp(item, box))),
  ];
}

export function commands() {
  const item = state.sheet?.items[0];
  const box = current(item);
  const answers = box && !failed(sourceOf(item)) ? box.answers : {};
  const say = (answer) => glanced() && decide(() => about(item, [answer]));
  const way = (id, key, text, run = () => say(answers[id])) =>
    command(id, key, text, !answers[id], run);
  const option = ([label, text]) => ({ text, pick: () => say({ ...answers.choose, label }) });
  const reclass = () => choose("Which class is it?", state.overview.box_classes.map(option));
  const pickNext = () =>
    update({ box: item.boxes[(item.boxes.indexOf(box) + 1) % item.boxes.length].key });
  return [
    {
      ...way("accept", "A", box && answers.accept ? acceptance(box) : "Accept"),
      main: box?.flagged,
    },
    { ...way("keep", "K", box?.is_proposal ? "No box here" : "Keep"), main: box && !box.flagged },
    way("choose", "C", "Class", reclass),
    way("take", "T", "Take proposal"),
    way("remove", "X", "Remove"),
    command("other", "O", "Other box", !(item?.boxes.length > 1), pickNext),
    command("drop", "D", "Drop image", !item, () => say({ action: "drop" })),
    command("skip", "S", "Skip", !item, () => say({ action: "skip", question: "box" })),
    command("enlarge", "Z", "Zoom", !item, () => enlarge(item.row)),
    ...turning(),
  ];
}

function acceptance(box) {
  const { label, corners } = box.answers.accept;
  if (label === null) return "Accept: remove it";
  if (box.is_proposal) return `Accept: add ${nameOf(label)}`;
  return `Accept: ${String(corners) === String(box.corners) ? nameOf(label) : "move it"}`;
}

function verdict(box) {
  const name = nameOf(box.label);
  const likely = box.probability === null ? "" : ` (${percent(box.probability)} likely)`;
  if (box.answered) return `This ${name} box has your answer already.`;
  if (box.ignored)
    return `This ${name} box marks a crowd or a difficult object, and is not judged.`;
  if (!box.issue) return `This ${name} box is not flagged.`;
  const seems = box.flagged ? "seems" : "is not flagged, but might be";
  if (box.is_proposal) return `A ${name} box ${seems} missing here${likely}.`;
  const other = box.suggested === box.label ? "" : ` It looks like ${nameOf(box.suggested)}.`;
  return `This ${name} box ${box.flagged && !likely ? "is" : seems} ${box.words}${likely}.${other}`;
}

function facts(item, box) {
  const path = item.split ? `${item.path} (${item.split})` : item.path;
  return h(
    "p",
    {},
    newsOf(item),
    h("span", { className: "soft" }, h("bdi", { id: "path" }, path), ` ${sizeOf(item)}`),
    h(
      "span",
      { className: "soft" },
      "The box in question is red, and a proposed one is green. Click any other to change it.",
    ),
    box.automatic &&
      h("span", { className: "automatic" }, "nlclean accepts this by itself, unless you answer."),
    box.obstacle && h("span", { className: "given" }, box.obstacle),
    savedOf(item),
  );
}

function issueMenu() {
  const { issues = [] } = state.sheet ?? {};
  const text = ({ words, count }) => `Boxes that are ${words} (${number(count)})`;
  const chosen = issues.find(({ issue }) => issue === state.place.issue);
  const options = issues.map((each) => [text(each), { issue: each.issue }]);
  const title = chosen ? text(chosen) : "All questions";
  return menu("issue", "Show one kind of question", title, [
    ["All questions", { issue: "" }],
    ...options,
  ]);
}

// A square around the box and its proposal, as far as the image allows.
function closeUp(item, box) {
  const both = [box.corners, box.proposed].filter(Boolean).flat();
  const size = [item.width, item.height];
  const along = size.map((most, axis) =>
    both.filter((_, at) => at % 2 === axis).map((value) => Math.min(Math.max(value, 0), most)),
  );
  const extent = Math.max(...along.map((values) => Math.max(...values) - Math.min(...values)));
  const spans = size.map((most) =>
    Math.min(Math.max(CONTEXT * extent, LEAST_VIEW * Math.max(...size)), most),
  );
  const [x, y] = along.map((values, axis) => {
    const start = (Math.min(...values) + Math.max(...values) - spans[axis]) / 2;
    return Math.min(Math.max(start, 0), size[axis] - spans[axis]);
  });
  return [x, y, x + spans[0], y + spans[1]];
}

// The part `view` of the image, with its boxes. The smallest lie on top, so each can be clicked.
function frame(item, box, view) {
  const [width, height] = [view[2] - view[0], view[3] - view[1]];
  const at = ([x0, y0, x1, y1]) =>
    `left: ${percent((Math.min(x0, x1) - view[0]) / width, 3)}; width: ${percent(Math.abs(x1 - x0) / width, 3)};` +
    `top: ${percent((Math.min(y0, y1) - view[1]) / height, 3)}; height: ${percent(Math.abs(y1 - y0) / height, 3)}`;
  const area = ({ corners: [x0, y0, x1, y1] }) => Math.abs((x1 - x0) * (y1 - y0));
  const outline = (each) => {
    const looks = {
      current: each === box,
      absent: !each.exists,
      open: each.asked && each.flagged,
      crowd: each.ignored,
    };
    const className = ["box", ...Object.keys(looks).filter((look) => looks[look])].join(" ");
    const onclick = () => update({ box: each.key });
    const name = h("bdi", {}, nameOf(each.label));
    return h(
      "div",
      { className, style: at(each.corners), title: nameOf(each.label), onclick },
      name,
    );
  };
  const shown = item.boxes.filter(
    (each) => each === box || each.exists || (each.asked && each.flagged),
  );
  const showsProposal = box.proposed && box.answers.take;
  return h(
    "div",
    { className: "stage" },
    h(
      "div",
      { className: "frame", style: `--ratio: ${width / height}` },
      picture(sourceOf(item), { className: "asked", style: at([0, 0, item.width, item.height]) }),
      shown.sort((a, b) => area(b) - area(a)).map(outline),
      showsProposal && h("div", { className: "box proposed", style: at(box.proposed) }),
    ),
  );
}
