// The first screen: what `clean` would do, what needs review, and what is left of each question.
import { link } from "../controls.js";
import { h } from "../dom.js";
import { marksLink } from "../lists.js";
import { go } from "../loading.js";
import { isOffered, SCREENS } from "../screens.js";
import { count, number, percent, state } from "../state.js";

export const commands = () => [];

export function view() {
  const { name, warnings, labels, unsure, spot } = state.overview;
  const { ask, automatic, needs_review: open } = state.status;
  const questions = Object.keys(SCREENS).filter((each) => SCREENS[each].asks);
  const first = questions.find((each) => unsure[SCREENS[each].left] > 0);
  const step = (id, place, text) => link(place, { id, className: "button" }, text);
  const onchange = ({ target }) => go({ screen: "home", ask: target.checked ? "unsure" : "all" });
  return [
    h("h1", {}, name),
    warnings.map((text) => h("p", { className: "warning" }, text)),
    outlook(true),
    h(
      "p",
      { className: "steps" },
      open > 0 && first && step("start", { screen: first, ask: "unsure" }, "Review those"),
      automatic.relabel + automatic.drop > 0 &&
        step("look", { screen: "automatic" }, "Look through the automatic changes"),
      step("end", { screen: "finish" }, "Finish and write the dataset"),
    ),
    waitingMarks(),
    h(
      "label",
      {},
      h("input", { id: "ask", type: "checkbox", checked: ask === "unsure", onchange }),
      " Ask only about the images that need review",
    ),
    h(
      "div",
      { className: "questions" },
      questions.filter((each) => isOffered(each, state.overview)).map(card),
    ),
    labels.length > 0 &&
      h("p", {}, link({ screen: "spot" }, {}, "Spot check"), ": ", spotSentence(spot)),
  ];
}

// What the dataset would be now, with or without the automatic changes.
export function outlook(auto) {
  const { images, doubts, held_back: heldBack, commands: lines } = state.overview;
  const { saved, automatic, needs_review: open } = state.status;
  const hasBoxes = state.overview.box_classes.length > 0;
  const changes = ({ relabel, drop }) => [
    h("b", {}, `${hasBoxes ? "change boxes in" : "relabel"} ${number(relabel)}`),
    " and ",
    h("b", {}, `drop ${number(drop)}`),
  ];
  const answered = !auto || saved.relabel + saved.drop > 0;
  const review = [h("b", {}, count(open, "image needs", "images need"), " review"), `: ${doubts}.`];
  return h(
    "div",
    { id: "outlook" },
    answered && h("p", {}, "Your answers ", changes(saved), ` of the ${count(images, "image")}.`),
    auto &&
      h(
        "p",
        {},
        answered ? "Beyond those, nlclean would " : `Of ${count(images, "image")}, nlclean would `,
        changes(automatic),
        " by itself.",
      ),
    auto && answered && h("p", {}, "Together they ", changes(lines.auto), "."),
    auto && heldBack && h("p", { className: "warning" }, heldBack),
    auto && h("p", {}, open ? review : "Nothing needs review."),
  );
}

export function waitingMarks() {
  const each = ([name, size]) => [
    " ",
    marksLink(name, `${count(size, "mark")} in ${SCREENS[name].title}.`),
  ];
  const marks = Object.entries(state.status.marks).filter(([name]) => name in SCREENS);
  const text = "These are not answers until you confirm them:";
  return marks.length > 0 && h("p", { id: "marks", className: "warning" }, text, marks.map(each));
}

export function spotSentence({ of, checked, wrong, low, high }) {
  const range = `${percent(1 - high, 1)} to ${percent(1 - low, 1)}`;
  const rest = checked < of ? `, so ${range} of the unflagged images are right (95% interval)` : "";
  const text = checked
    ? `${wrong} of ${checked} were wrong${rest}.`
    : `a random sample tells how clean the ${count(of, "unflagged image")} really are.`;
  return h("span", { id: "spot" }, text);
}

function card(name) {
  const { title, left, minor, asks } = SCREENS[name];
  const size = state.status.left[left];
  const settled = size - state.overview.unsure[left];
  const [outliers, junk] = state.overview.outliers;
  return link(
    { screen: name },
    { id: `card-${name}`, className: size && !minor ? "open" : "" },
    h("h2", {}, title),
    h("b", {}, number(size)),
    " to answer",
    h("p", {}, asks),
    settled > 0 && name !== "doubts" && h("p", {}, `Automatic changes settle ${number(settled)}.`),
    name === "outliers" &&
      junk > 0 &&
      h(
        "p",
        {},
        `Of the ${count(outliers, "outlier")}, ${number(junk)} ${junk === 1 ? "is" : "are"} flagged as off topic.`,
      ),
  );
}
