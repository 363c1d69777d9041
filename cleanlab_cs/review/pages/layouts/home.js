// The first screen: what is left of each question, and the command that ends the review.
import { h } from "../dom.js";
import { SCREENS } from "../screens.js";
import { count, percent, state } from "../state.js";

const ASKS = {
  copies: "Which file of each picture stays?",
  "off-topic": "Is it of any of the classes?",
  defects: "Is it too poor to use?",
  labels: "Is its label the right class?",
  doubts: "A few answers here settle many labels.",
  relatives: "A near relative is in another split.",
  outliers: "Unusual, but not flagged.",
  unlabelled: "Which class is it?",
  "tiny-classes": "Too few to judge.",
};

export const commands = () => [];

export function view() {
  const { name, warnings, labels, commands: lines } = state.overview;
  const { decided, errors_left: errors } = state.progress;
  const { relabel, drop, needs_review: open, hidden } = lines.auto;
  const code = (id, text) => h("code", { id }, text);
  return [
    h("h1", {}, name),
    warnings.map((text) => h("p", { className: "warning" }, text)),
    h(
      "p",
      { id: "progress" },
      `${count(decided, "image")} decided.`,
      labels.length > 0 &&
        ` About ${count(Math.round(errors), "wrong label")} left, by the audit's estimate.`,
    ),
    hidden > 0 &&
      h("p", {}, `The ${count(hidden, "image")} that the audit is sure about are not asked again.`),
    h("div", { className: "questions" }, Object.entries(ASKS).map(card)),
    labels.length > 0 &&
      h("p", {}, h("a", { href: "#screen=spot" }, "Spot check"), ": ", spotSentence()),
    h("h2", {}, "When you have finished"),
    lines.suggested &&
      h(
        "p",
        {},
        `Write the dataset with ${lines.decided ? "your decisions and " : ""}what the audit is sure of. `,
        `That relabels ${count(relabel, "image")}, drops ${count(drop, "image")}, and leaves `,
        `${count(open, "flagged image")} unchanged:`,
        code("command-all", lines.suggested),
      ),
    lines.decided &&
      h("p", {}, "Write the dataset with your decisions alone:", code("command", lines.decided)),
    lines.decided &&
      labels.length > 0 &&
      h(
        "p",
        {},
        "To let your answers correct other labels too, first run your audit or clean again, and add:",
        code("command-again", lines.decisions),
      ),
    !lines.decided &&
      !lines.suggested &&
      h("p", {}, "Nothing is sure or decided, so there is nothing to apply yet."),
  ];
}

export function spotSentence() {
  const { of, checked, wrong, low, high } = state.progress.spot;
  if (!checked)
    return h(
      "span",
      { id: "spot" },
      `a random sample tells how clean the ${count(of, "unflagged image")} really are.`,
    );
  const range = `${percent(1 - high, 1)} to ${percent(1 - low, 1)}`;
  return h(
    "span",
    { id: "spot" },
    `${wrong} of ${checked} were wrong, so ${range} of the unflagged images are right (95% interval).`,
  );
}

function card([name, question]) {
  const { title, left, minor } = SCREENS[name];
  const size = state.progress.left[left];
  if ((minor && !size) || (!state.overview.labels.length && ["labels", "off-topic"].includes(name)))
    return null;
  const properties = {
    id: `card-${name}`,
    href: `#screen=${name}`,
    className: size && !minor ? "open" : "",
  };
  return h(
    "a",
    properties,
    h("h2", {}, title),
    h("b", {}, size.toLocaleString("en")),
    " left",
    h("p", {}, question),
  );
}
