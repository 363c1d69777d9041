// Each screen: its question, where its images come from, and what its main action says of each.

const label = (number) => ({ action: "label", label: number });
const keepLabel = (item) => (item.label < 0 ? { action: "on-topic" } : label(item.label));

const MARKS_ONLY = {
  layout: "grid",
  question: "label",
  exception: () => ({ action: "off-topic" }),
  commit: () => "Save the marks",
};

export const SCREENS = {
  home: { title: "Overview", layout: "home" },
  copies: { title: "Copies", layout: "copies", left: "duplicate", question: "copy" },
  "off-topic": {
    title: "Off topic",
    layout: "grid",
    kind: "off_topic",
    left: "off_topic",
    question: "topic",
    usual: (item) => ({ action: item.suspect ? "off-topic" : "on-topic" }),
    exception: (item) => ({ action: item.suspect ? "on-topic" : "off-topic" }),
    help: (item) =>
      item.suspect
        ? "These seem to be of none of the classes. Mark any that belong; the rest are dropped."
        : "No flags are left. These are the next most doubtful: mark any that are off topic.",
    commit: (item) => (item.suspect ? "Drop the rest" : "Keep the rest"),
  },
  defects: {
    title: "Defects",
    layout: "grid",
    kind: "defect",
    left: "defect",
    question: "defect",
    usual: () => ({ action: "unusable" }),
    exception: () => ({ action: "usable" }),
    help: () => "These files seem too poor to use. Mark any that will do; the rest are dropped.",
    commit: () => "Drop the rest",
  },
  labels: {
    title: "Labels",
    layout: "single",
    kind: "other_class",
    left: "other_class",
    question: "label",
  },
  doubts: {
    title: "Doubts",
    minor: true,
    layout: "single",
    kind: "doubt",
    left: "doubt",
    question: "label",
    evenHanded: true, // either class may be right, so neither answer is the default
  },
  confusions: {
    title: "Labels",
    under: "labels",
    layout: "grid",
    kind: "other_class",
    question: "label",
    usual: (item) => (item.suspect ? label(item.suggested) : keepLabel(item)),
    exception: (item) => (item.suspect ? keepLabel(item) : label(item.suggested)),
    help: () => "Mark those whose label is right; the rest take the suggested class.",
    commit: () => "Accept the rest",
  },
  relatives: {
    title: "Relatives",
    minor: true,
    layout: "grid",
    kind: "relative",
    left: "relative",
    question: "copy",
    usual: () => ({ action: "keep-copy" }),
    exception: () => ({ action: "drop" }),
    help: () =>
      "Each has a near relative in validation or test, which flatters a score. Mark any to drop.",
    commit: () => "Keep the rest",
  },
  outliers: {
    title: "Outliers",
    minor: true,
    layout: "grid",
    kind: "outlier",
    left: "outlier",
    question: "topic",
    usual: () => ({ action: "on-topic" }),
    exception: () => ({ action: "off-topic" }),
    help: () => "These are unusual, but not flagged. Mark any that are off topic.",
    commit: () => "Keep the rest",
  },
  unlabelled: {
    title: "Unlabelled",
    minor: true,
    layout: "single",
    kind: "unlabeled",
    left: "unlabeled",
    question: "label",
  },
  "tiny-classes": {
    title: "Tiny classes",
    minor: true,
    layout: "single",
    kind: "too_few",
    left: "too_few",
    question: "label",
  },
  spot: {
    title: "Spot check",
    layout: "grid",
    kind: "spot",
    question: "label",
    usual: keepLabel,
    exception: () => ({ action: "drop" }),
    help: () => "A random sample of the unflagged. Mark any that are wrong.",
    commit: () => "The rest are right",
  },
  browse: {
    title: "Browse",
    ...MARKS_ONLY,
    kind: "browse",
    help: () => "Most doubtful first. Only what you mark is decided.",
  },
  like: {
    title: "More like this",
    under: "browse",
    ...MARKS_ONLY,
    kind: "like",
    help: () => "The images nearest the one that you chose. Only what you mark is decided.",
  },
  history: { title: "History", layout: "history" },
};

export const PAGE = { grid: 24, single: 6, history: 30 };

// What K means on a screen: the answer that leaves the image as it is.
export function keeping(screen, item) {
  const action = { topic: "on-topic", defect: "usable", copy: "keep-copy" }[screen.question];
  return action ? { action } : keepLabel(item);
}
