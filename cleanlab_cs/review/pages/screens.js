// Each screen's title, layout and help. What its answers mean is in the server's screens.py.

const single = { layout: "single", listed: true, needsLabels: true };
const grid = { layout: "grid", listed: true };
const paged = { ...grid, paged: true };

// `left` names its count, `asks` is for the Overview, and a `minor` one is hidden if it has none.
export const SCREENS = {
  home: { title: "Overview", layout: "home" },
  automatic: {
    ...paged,
    title: "Automatic",
    help: "These are made without asking. Keep an image to take its change back.",
  },
  copies: {
    ...grid,
    layout: "copies",
    title: "Copies",
    left: "duplicate",
    asks: "Which file of each picture stays?",
  },
  repeats: {
    ...grid,
    title: "Repeats",
    minor: true,
    left: "repeat",
    asks: "The reference has this picture already.",
    help: "Each is a copy of the old image below it, which stays. Keep any that is another picture.",
  },
  "off-topic": {
    ...grid,
    title: "Off topic",
    needsLabels: true,
    left: "off_topic",
    asks: "Is it of any of the classes?",
    help: "These seem to be of none of the classes. Keep any that belong.",
    helpBeyond: "These are not flagged, so they are kept. Mark any that are off topic.",
  },
  defects: {
    ...grid,
    title: "Defects",
    left: "defect",
    asks: "Is it too poor to use?",
    help: "These files seem too poor to use. Keep any that will do.",
  },
  labels: {
    ...single,
    title: "Labels",
    left: "other_class",
    asks: "Is its label the right class?",
  },
  confusions: {
    ...grid,
    title: "Labels",
    under: "labels",
    help: "These seem to be of another class. Keep any whose label is right.",
  },
  tags: {
    ...grid,
    title: "Tags",
    needsTags: true,
    left: "tag",
    asks: "Was a tag forgotten, or does one not belong?",
    help: "Each tile says what it gets. Keep any that is right as it is.",
    helpBeyond: "These are not flagged, so they are kept. Use Tag to change one.",
  },
  boxes: {
    layout: "scene",
    listed: true,
    title: "Boxes",
    needsBoxes: true,
    left: "box",
    asks: "Is a box wrong, or is one missing?",
  },
  doubts: {
    ...single,
    title: "Doubts",
    minor: true,
    left: "doubt",
    asks: "A few answers here settle many labels.",
    evenHanded: true, // either class may be right, so neither answer is the default
  },
  relatives: {
    ...grid,
    title: "Relatives",
    minor: true,
    left: "relative",
    asks: "A near relative is in another split.",
    help: "Each has a near relative in a held-out split, which flatters a score. Drop any that are too alike.",
  },
  outliers: {
    ...grid,
    title: "Outliers",
    minor: true,
    left: "outlier",
    asks: "Unusual, but not flagged.",
    help: "These are unusual, but not flagged. Mark any that are off topic.",
  },
  unlabelled: {
    ...single,
    title: "Unlabelled",
    minor: true,
    left: "unlabeled",
    asks: "Which class is it?",
  },
  "tiny-classes": {
    ...single,
    title: "Tiny classes",
    minor: true,
    left: "too_few",
    asks: "Too few to judge.",
  },
  spot: {
    ...grid,
    title: "Spot check",
    needsLabels: true,
    help: "This is a random sample of the unflagged images. Correct any that are wrong.",
  },
  browse: {
    ...paged,
    title: "Browse",
    help: "The most doubtful come first. Only what you mark is changed.",
  },
  like: {
    ...paged,
    title: "More like this",
    under: "browse",
    help: "These are the nearest to the first image. Only what you mark is changed.",
  },
  history: { ...paged, layout: "history", title: "History" },
  finish: { title: "Finish", layout: "finish" },
};

export function isOffered(name, overview) {
  const { under, needsLabels, needsTags, needsBoxes, minor, left } = SCREENS[name];
  if (under || (needsLabels && !overview.labels.length)) return false;
  if (needsTags && !overview.tags.length) return false;
  if (needsBoxes && !overview.box_classes.length) return false;
  return !minor || overview.at_first[left] > 0 || overview.status.left[left] > 0;
}
