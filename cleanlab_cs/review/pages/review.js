// Users' text only ever reaches the page through textContent.
const $ = (id) => document.getElementById(id);
const KINDS = {
  label: "Wrong labels", duplicate: "Duplicates", leak: "Leaks across splits",
  outlier: "Outliers", unlabeled: "Unlabelled", too_few: "Tiny classes",
};
const AHEAD = 3;
const MATCHES = 10;

let run = "";
let labels = [];
let items = [];
let inGrid = false;
let highlighted = 0;
let work = Promise.resolve();
const related = new Map();

// Talking to the server

// Every address names the run, so that nothing cached or sent can belong to another.
const address = (path) => (run ? `${path}${path.includes("?") ? "&" : "?"}run=${run}` : path);

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(`api/${path}`), body === undefined ? {} : post);
  if (response.ok) return response.json();
  throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
}

// Actions run one after another, so that quick keys apply to the images in order.
function enqueue(action) {
  work = work.then(action).then(
    () => { $("problem").hidden = true; },
    (error) => {
      $("problem").textContent = `Not saved: ${error.message}. Earlier decisions are safe. Check that nlclean review is running, then reload.`;
      $("problem").hidden = false;
    },
  );
}

async function refill() {
  const [given, suggested] = inGrid ? $("confusion").value.split(" ") : [$("class").value, ""];
  const kind = inGrid ? "label" : $("kind").value;
  const query = new URLSearchParams({ kind, given, suggested, split: $("split").value });
  items = (await call(`queue?${query}`)).items;
  show();
}

function relatedTo(row) {
  if (!related.has(row)) related.set(row, call(`related/${row}`).catch(() => { related.delete(row); }));
  return related.get(row);
}

// Drawing

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const nameOf = (label) => labels[label] ?? "nothing";

function thumbnail(row, caption = "") {
  return element("figure", {}, element("img", { src: address(`image/small/${row}`), alt: "" }), element("figcaption", { textContent: caption }));
}

function showProgress({ decided, flags_left: flags, errors_left: errors }) {
  $("progress").replaceChildren(
    element("b", { textContent: `About ${Math.round(errors).toLocaleString("en")} errors remain` }),
    ` · ${flags.toLocaleString("en")} flags left · ${decided.toLocaleString("en")} decided`,
  );
}

function show() {
  const item = items[0];
  $("single").hidden = inGrid || !item;
  $("grid").hidden = !inGrid || !item;
  $("done").hidden = Boolean(item);
  $("kind").hidden = $("class").hidden = inGrid;
  $("confusion").hidden = !inGrid;
  $("toggle").lastChild.textContent = inGrid ? "One by one" : "Grid";
  $("accept").lastChild.textContent = inGrid ? "Accept all" : "Accept";
  $("accept").disabled = !item || item.suggested < 0;
  $("keep").disabled = !item || item.given < 0;
  for (const id of ["choose", "drop", "skip", "explain"]) $(id).disabled = !item || inGrid;
  if (item) (inGrid ? showGrid : showSingle)(item);
}

function verdict(item) {
  if ($("kind").value === "outlier") return `Unlike every class: its outlier score is ${item.outlier.toFixed(2)}.`;
  if (item.error === null) return item.given < 0 ? "This image has no label." : "Its class is too small to judge.";
  const past = item.error > 0.5 ? "" : " It is not flagged.";
  return `This label is wrong with probability ${percent(item.error)}.${past}`;
}

async function showSingle(item) {
  $("picture").src = address(`image/large/${item.row}`);
  $("picture").hidden = false;
  $("heat").hidden = true;
  $("path").textContent = item.split ? `${item.path} (${item.split})` : item.path;
  $("verdict").textContent = verdict(item);
  for (const side of ["given", "suggested"]) {
    $(side).textContent = nameOf(item[side]);
    $(`${side}-side`).hidden = item[side] < 0;
    for (const image of $(`${side}-near`).querySelectorAll("img")) image.style.visibility = "hidden";
  }
  const near = await relatedTo(item.row);
  if (!near || items[0] !== item) return;
  for (const side of ["given", "suggested"]) $(`${side}-near`).replaceChildren(...near[side].map((row) => thumbnail(row)));
  $("copies-side").hidden = !near.copies.length;
  $("copies").replaceChildren(...near.copies.map((copy) => thumbnail(copy.row, `${nameOf(copy.given)} · ${copy.path}`)));
  for (const next of items.slice(1, 1 + AHEAD)) {
    new Image().src = address(`image/large/${next.row}`);
    relatedTo(next.row);
  }
}

function toggleHeat() {
  const item = items[0];
  $("picture").hidden = $("heat").hidden;
  $("heat").hidden = !$("heat").hidden;
  if ($("heat").hidden) return;
  $("heat").replaceChildren(...["given", "suggested"].filter((side) => item[side] >= 0).map((side) => {
    const caption = element("figcaption", { textContent: "Asking the model…" });
    const map = element("img", { src: address(`heat/${side}/${item.row}`), alt: "" });
    map.onload = () => caption.replaceChildren("Evidence for ", element("span", { className: side, textContent: nameOf(item[side]) }));
    map.onerror = () => { caption.textContent = `The model has no map for ${nameOf(item[side])}.`; };
    return element("figure", {}, map, caption);
  }));
}

function showGrid(first) {
  $("grid-help").replaceChildren(
    "Labelled ", element("span", { className: "given", textContent: nameOf(first.given) }),
    ", but they look like ", element("span", { className: "suggested", textContent: nameOf(first.suggested) }),
    ". Mark those whose label is right (click, or arrows and K), then accept all the others.",
  );
  $("tiles").replaceChildren(...items.map((item) => {
    const tile = element("button", { className: "tile", title: item.path, ariaPressed: "false" }, thumbnail(item.row, percent(item.error)));
    tile.onclick = () => { tile.ariaPressed = String(tile.ariaPressed !== "true"); };
    return tile;
  }));
  $("tiles").firstChild.focus({ preventScroll: true });
}

// Deciding

async function decide(action, pick) {
  const item = items[0];
  const label = item && pick?.(item);
  if (!item || inGrid || label < 0) return;
  showProgress((await call("decide", [{ row: item.row, action, label }])).progress);
  const outcome = { drop: "dropped", skip: "skipped", label: `is ${nameOf(label)}` }[action];
  $("last").textContent = `Saved: ${item.path} ${outcome}`;
  items.shift();
  if (items.length > AHEAD) show(); else await refill();
}

async function acceptAll() {
  if (!items.length) return;
  const tiles = $("tiles").children;
  const decisions = items.map((item, at) => (
    { row: item.row, action: "label", label: tiles[at].ariaPressed === "true" ? item.given : item.suggested }));
  showProgress((await call("decide", decisions)).progress);
  $("last").textContent = `Saved ${decisions.length} decisions`;
  await refillGrid();
}

// Goes on to the next confusion that has anything left.
async function refillGrid() {
  await refill();
  while (!items.length && $("confusion").selectedIndex < $("confusion").length - 1) {
    $("confusion").selectedIndex += 1;
    await refill();
  }
}

async function undo() {
  const { items: undone, progress } = await call("undo", {});
  showProgress(progress);
  $("last").textContent = undone.length ? `Undone: ${undone.length > 1 ? `${undone.length} decisions` : undone[0].path}` : "Nothing to undo";
  if (!undone.length) return;
  if (inGrid) {
    const pair = `${undone[0].given} ${undone[0].suggested}`;
    if ([...$("confusion").options].some((option) => option.value === pair)) $("confusion").value = pair;
    await refill();
  } else {
    items = [...undone, ...items.filter((item) => !undone.some((back) => back.row === item.row))];
    show();
  }
}

function showMatches() {
  const typed = $("search").value.trim();
  const wanted = typed.toLowerCase();
  const rank = (name) => (name === typed ? -2 : name.toLowerCase() === wanted ? -1 : name.toLowerCase().indexOf(wanted));
  const found = [...labels.keys()].filter((label) => labels[label].toLowerCase().includes(wanted));
  found.sort((a, b) => rank(labels[a]) - rank(labels[b]));
  highlighted = Math.max(0, Math.min(highlighted, found.length - 1, MATCHES - 1));
  $("matches").replaceChildren(...found.slice(0, MATCHES).map((label, at) => element("button", {
    textContent: labels[label],
    className: at === highlighted ? "current" : "",
    onclick: () => { $("chooser").close(); enqueue(() => decide("label", () => label)); },
  })));
}

const ACTIONS = {
  accept: () => enqueue(() => (inGrid ? acceptAll() : decide("label", (item) => item.suggested))),
  keep: () => (inGrid ? document.activeElement.closest(".tile")?.click() : enqueue(() => decide("label", (item) => item.given))),
  drop: () => enqueue(() => decide("drop")),
  skip: () => enqueue(() => decide("skip")),
  undo: () => enqueue(undo),
  explain: () => enqueue(toggleHeat),
  toggle: () => enqueue(() => { inGrid = !inGrid; return inGrid ? refillGrid() : refill(); }),
  choose: () => {
    $("search").value = "";
    highlighted = 0;
    showMatches();
    $("chooser").showModal();
  },
};
const KEYS = { a: "accept", k: "keep", c: "choose", d: "drop", s: "skip", u: "undo", g: "toggle", h: "explain" };

function moveInGrid(key) {
  const tiles = [...$("tiles").children];
  const across = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key];
  (tiles[tiles.indexOf(document.activeElement) + step] ?? document.activeElement).focus();
}

function listen() {
  for (const [id, action] of Object.entries(ACTIONS)) {
    $(id).onclick = action;
    $(id).onmousedown = (event) => event.preventDefault(); // the grid keeps its focus
  }
  for (const id of ["kind", "class", "split", "confusion"]) $(id).onchange = () => { $(id).blur(); enqueue(refill); };
  $("search").oninput = () => { highlighted = 0; showMatches(); };
  $("search").onkeydown = (event) => {
    if (event.isComposing || !["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") return $("matches").children[highlighted]?.click();
    highlighted += event.key === "ArrowDown" ? 1 : -1;
    return showMatches();
  };
  document.onkeydown = (event) => {
    if ($("chooser").open || event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const id = KEYS[event.key.toLowerCase()];
    if (id) {
      event.preventDefault();
      // A held key would decide on images that nobody has seen.
      if (!event.repeat && !$(id).disabled) ACTIONS[id]();
    } else if (inGrid && event.key.startsWith("Arrow")) {
      event.preventDefault();
      moveInGrid(event.key);
    }
  };
}

enqueue(async () => {
  const overview = await call("overview");
  ({ labels, run } = overview);
  document.title = `nlclean review: ${overview.name}`;
  for (const [kind, name] of Object.entries(KINDS)) {
    const size = overview.kinds[kind];
    if (size) $("kind").add(new Option(kind === "label" ? name : `${name} (${size})`, kind));
  }
  labels.forEach((name, label) => $("class").add(new Option(name, label)));
  for (const split of overview.splits) $("split").add(new Option(split, split));
  for (const { given, suggested, count } of overview.confusions) {
    $("confusion").add(new Option(`${labels[given]} → ${labels[suggested]} (${count})`, `${given} ${suggested}`));
  }
  $("split").hidden = !overview.splits.length;
  $("toggle").disabled = !overview.confusions.length;
  $("warnings").textContent = overview.warnings.join(" ");
  $("warnings").hidden = !overview.warnings.length;
  showProgress(overview.progress);
  listen();
  await refill();
});
