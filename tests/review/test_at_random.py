"""Two tabs, driven at random. After each step, both must say what `apply` would do.

The browser's clock is held, and moved by the test, so that a seed always gives the same steps.
NLCLEAN_SEEDS runs more of them.
"""

import os
import random
import re
from collections import Counter
from datetime import datetime, timedelta

import pytest
from browsing import IDLE, applied, serving, wait
from crafted import picture_of

from cleanlab_cs.cleaning.answers.decided import copies_of
from cleanlab_cs.cleaning.answers.journal import Journal
from cleanlab_cs.cleaning.answers.outcome import in_force
from cleanlab_cs.review.screens import SCREENS, marks_of

ROWS = [
    *[(f"cat/three_{n}.png", "cat", "train") for n in ("a", "b", "edited")],
    ("cat/wrong0_a.png", "cat", "train"),
    ("cat/wrong0_b.png", "cat", "test"),
    ("dog/wrong0_edited.png", "dog", "train"),
    *[(f"cat/wrong{n}_.png", "cat", "train") for n in (1, 8)],
    ("cat/wrong2_.png", "cat", "test"),
    *[(f"dog/{name}_{n}.png", "dog", "train") for name in ("junk0", "darkest0") for n in "ab"],
    ("dog/dark1_a.png", "dog", "test"),
    ("cat/dark1_b.png", "cat", "train"),
    ("cat/junk8_.png", "cat", "train"),
    ("loose_a.png", "", "train"),
    ("loose_b.png", "", "train"),
    ("dog/loose_c.png", "dog", "train"),
    ("alone_.png", "", "train"),
    ("ant/tiny_.png", "ant", "train"),
    *[(f"dog/frame{n}_.png", "dog", "train" if n else "test") for n in range(2)],
]
BUSY = ("copies", "labels", "unlabelled", "history")  # where answers meet most often
FIRST, STEPS = 9, 110  # This seed meets every case that the test ends by counting.
SEEDS = range(FIRST, FIRST + int(os.environ.get("NLCLEAN_SEEDS", 1)))
# All that a person can read off the screen, and the edition that it was drawn from.
READ = """() => {
  const text = (selector, within = document) => within.querySelector(selector)?.textContent ?? "";
  const parts = [...document.querySelectorAll(".tile, .line, #suspect")].map((part) => ({
    path: part.title || text("small, #path", part).replace(/ \\(\\w+\\)$/, ""),
    saved: text(".saved", part),
    automatic: text(".automatic", part),
    will: part.matches(".tile:not(.none)") ? text("mark", part) : "",
    then: text(".then", part).replace("Then automatically", "Then:"),
    marked: part.matches(".marked"),
    seen: !part.matches(".tile:not(.seen)"),
  }));
  const texts = ["tally", "status", "accept", "confirm"].map((id) => [id, text(`#${id}`)]);
  const { place, dialog, status } = state;
  const layout = document.querySelector("main").id;
  return { parts, layout, place, dialog: dialog?.kind, ...status, ...Object.fromEntries(texts) };
}"""
# Counts the requests under way, the poll's among them, so that a step can wait for them all.
COUNTING = """window.fetching = 0;
const real = fetch;
window.fetch = async (...request) => {
  fetching++;
  try {
    const response = await real(...request);
    const body = await response.json().catch(() => ({}));
    return Object.assign(response, { json: async () => body });
  } finally {
    fetching--;
  }
};"""
REASONS = {" as a spare copy": "copy", " as too poor": "defect", " as off topic": "off-topic"}


class Truth:
    """What `apply` would do now, with and without `--auto`, and the answers that it would use."""

    def __init__(self, run, journal):
        def fates(log):
            return {r.path: r.new_label or f"drop {r.reason}" for r in log.changes.itertuples()}

        self.saved, self.auto = fates(applied(run)), fates(auto := applied(run, auto=True))
        # A file that is dropped either way is no addition, whatever the reason.
        self.added = {
            path: fate
            for path, fate in self.auto.items()
            if fate != self.saved.get(path) and not self.is_dropped(path)
        }
        self.needs_review = len(auto.needs_review)
        self.answers = in_force(journal.standing(), copies_of(run))

    def is_dropped(self, path):
        return self.saved.get(path, "").startswith("drop ")

    def tally(self):
        sizes = [
            Counter(fate.startswith("drop ") for fate in fates.values())
            for fates in (self.saved, self.added)
        ]
        return [*(size[drop] for size in sizes for drop in (False, True)), self.needs_review]


def fate_in(words):
    """The words of a tile, as `Truth` has a file's fate. None if they tell of no change."""
    if found := re.match(r"\w+: relabelled as (\w+)", words):
        return found[1]
    if found := re.match(r"\w+: dropped(.*)", words):
        return f"drop {REASONS.get(found[1], 'dropped')}"
    return None


def check_screen(screen, truth, marks):
    assert [int(n) for n in re.findall(r"\d+", screen["tally"])] == truth.tally()
    for part in screen["parts"]:
        if not part["will"] or part["saved"] or screen["layout"] != "copies":
            assert fate_in(part["saved"]) == truth.saved.get(part["path"]), part
        if not part["will"]:
            assert fate_in(part["automatic"]) == truth.added.get(part["path"]), part
        if screen["layout"] in ("grid", "copies"):
            assert part["marked"] == ((marks_of(screen["place"]["screen"]), part["path"]) in marks)


def check_promise(screen, before, after, labels):
    """A page that was confirmed has done what its tiles and its button said, and nothing else."""
    changed = {
        path
        for path in labels
        if before.saved.get(path) != after.saved.get(path)
        and not (before.is_dropped(path) and after.is_dropped(path))
    }
    unseen = {picture_of(part["path"]) for part in screen["parts"] if not part["seen"]}
    assert not [part for part in screen["parts"] if part["path"] in changed and not part["seen"]]
    for part in screen["parts"]:
        path, will = part["path"], part["will"]
        if picture_of(path) not in unseen:
            assert (path in changed) == will.startswith(("Drop", "Relabel", "Bring")), part
            assert will.startswith(("Drop", "Stays")) == (after.is_dropped(path) and bool(will))
            if found := re.match(r"(?:Relabel|Keep|Bring back) as (\w+)", will):
                assert after.saved.get(path, labels[path]) == found[1], part
            if will and not unseen:
                assert fate_in(part["then"]) == after.added.get(path), part
    promised = Counter(
        {k.lower(): int(n) for k, n in re.findall(r"(\w+) (\d+)", screen["accept"][1:])}
    )
    tiles = {part["path"] for part in screen["parts"]}
    assert promised["drop"] == sum(map(after.is_dropped, changed & tiles))
    assert promised["change"] == len(changed - tiles)


def check_replacements(screen, told, before, after, step, tab):
    """An answer that is gone was named to this tab. If it was the other's, then beforehand too."""

    def meaning(entry):
        about_all = entry["action"] in ("label", "on-topic", "off-topic")
        return picture_of(entry["path"]) if about_all else entry["path"], entry["action"]

    now = {(*meaning(entry), entry["label"]) for entry in after.answers}
    now |= {(about, "on-topic", None) for about, action, _ in now if action == "label"}
    gone = [entry for entry in before.answers if (*meaning(entry), entry["label"]) not in now]
    for entry in (
        entry for entry in gone if not (told.startswith("Undone") and entry["step"] == step)
    ):
        assert re.search(r"It (replaces|takes back)", told), (entry, told)
        assert entry["path"] in told or " more" in told, (entry, told)
        if entry["step"] not in tab.steps and "from another tab" not in screen["confirm"]:
            assert entry["step"] < tab.steps_at_arrival, (entry, told)
    return len(gone) * (not told.startswith("Undone"))


class Tab:
    def __init__(self, page):
        self.page, self.steps, self.steps_at_arrival, self.confirming = page, set(), 0, None
        self.paths = []

    def read(self):
        wait(self.page, f"(state) => !fetching && ({IDLE})(state)")
        return self.page.evaluate(READ)

    def read_unswapped(self):
        """For a tab that has done nothing since it last looked."""
        screen, before = self.read(), self.paths
        self.paths = [part["path"] for part in screen["parts"]]
        assert self.paths == before or not before
        return screen


def act(rng, tab, screen, site, other):
    """Do one thing that a person might, and say which."""
    page = tab.page
    if screen["dialog"] == "confirm":
        page.click(name := rng.choice(["#yes", "#yes", "#cancel"]))
        return name
    if screen["dialog"] == "chooser":
        options = page.locator("#matches button")
        options.nth(rng.randrange(options.count())).click()
        return "choose"
    weights = {"key": 9, "a": 8, "click": 4, "go": 1.5, "follow": 3, "undo": 3, "poll": 1.5}
    weights |= {"filter": 1, "reload": 0.6, "restart": 0.6, "scroll": 0.3}
    name = rng.choices(list(weights), list(weights.values()))[0]
    if not screen["parts"] and name in ("key", "a", "click"):
        name = rng.choice(["go", "follow"])
    match name:
        case "key":
            page.keyboard.press(name := rng.choice([*"kkkdddoooccxsyeimgnp", "ArrowRight"]))
        case "a" | "undo":
            page.keyboard.press(name := "a" if name == "a" else rng.choice("uur"))
        case "click" | "filter":
            parts = ".tile mark, .line button" if name == "click" else ".bar button, .waiting"
            if size := page.locator(parts).count():
                page.locator(parts).nth(rng.randrange(size)).dispatch_event("click")
        case "go" | "follow":
            ask = rng.choice(["all", "all", "unsure"])
            own = f"{rng.choice([*SCREENS, *BUSY, *BUSY, 'home'])}&ask={ask}"
            site.visit(page, other.page.url.partition("#screen=")[2] if name == "follow" else own)
        case "scroll":
            page.evaluate("document.querySelector('main').scrollBy(0, 300)")
        case "reload":
            page.reload()
        case "restart":
            site.restart()
    return name


@pytest.mark.parametrize("seed", SEEDS)
def test_two_tabs_always_say_what_apply_would_do(browser, crafted_run, seed):
    run, rng, errors = crafted_run("random", ROWS), random.Random(seed), []
    labels = dict(zip(run.report["path"], run.report["original_label"], strict=True))
    file, paths = run.folder / "decisions.jsonl", run.report["path"]
    with (
        serving(run) as site,
        browser.new_context(viewport={"width": 1100, "height": 600}) as window,
    ):
        window.on("weberror", lambda error: errors.append(error.error))
        window.add_init_script(COUNTING)
        window.clock.install(time=(start := datetime(2030, 1, 1)))
        window.clock.pause_at(start + timedelta(seconds=9))
        tabs = [Tab(window.new_page()), Tab(window.new_page())]
        for tab in tabs:
            site.visit(tab.page, "copies")
        journal, done = Journal(file), Counter()
        truth, tab = Truth(run, journal), tabs[0]
        for number in range(STEPS):
            tab = rng.choice([tab, *tabs])
            other = tabs[tab is tabs[0]]
            if rng.random() < 0.6:
                for milliseconds in (50, 410):  # a glance
                    window.clock.fast_forward(milliseconds)
                    for each in tabs:
                        each.read()
            screen = tab.read_unswapped()
            other.read_unswapped()
            undone = journal.to_undo(tab.page.evaluate("sessionStorage.tab"))
            name = act(rng, tab, screen, site, other)
            print(number, tabs.index(tab), name, screen["place"], screen["status"])
            if name == "poll":
                for _ in range(2):
                    window.clock.fast_forward(1550)
                    for each in tabs:
                        each.read_unswapped()
            now, earlier, journal = tab.read(), journal, Journal(file)
            wrote, before = journal.version > earlier.version, truth
            assert journal.version - earlier.version <= (
                name not in ("go", "follow", "poll", "reload", "restart")
            )
            tab.steps |= set(range(len(earlier.steps), len(journal.steps)))
            if journal.standing() != earlier.standing():
                truth = Truth(run, journal)
                told = now["status"]
                done["replaced"] += check_replacements(screen, told, before, truth, undone, tab)
                shown = screen if name == "a" else tab.confirming if name == "#yes" else None
                if shown and shown["layout"] in ("grid", "copies"):
                    check_promise(shown, before, truth, labels)
                    done["pages"] += 1
            if now["dialog"] != "confirm" or not screen["dialog"]:
                tab.confirming = screen if name == "a" else None
            moved = [p["path"] for p in now["parts"]] != [p["path"] for p in screen["parts"]]
            if moved or name in ("go", "follow", "reload", "u", "r", "n", "g", "m", "choose"):
                tab.steps_at_arrival = len(journal.steps)

            tab.paths, theirs = [part["path"] for part in now["parts"]], other.read_unswapped()
            marks = {(where, paths[row]) for where, row in journal.marks()}
            for each, read in ((tab, now), (other, theirs)):
                current = read["edition"] == site.session.edition
                assert current or not (name == "poll" or (wrote and each is tab))
                if current:
                    check_screen(read, truth, marks)
            done.update(writes=wrote, asked=name == "#yes")
            done["refused"] += "has changed since" in now["status"] and now != screen
    assert not errors
    print(done)
    assert seed > FIRST or min(done[case] for case in ("pages", "replaced", "refused", "asked")) > 0
