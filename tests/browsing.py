"""Drives the review page in a browser, as a person does, and reads what it has saved."""

import logging
import threading
from contextlib import contextmanager

import crafted
from making import Notices
from playwright.sync_api import expect
from werkzeug.serving import make_server

import cleanlab_cs
from cleanlab_cs.cleaning.answers.journal import Journal
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession

POLLING = 25  # milliseconds. By default Playwright asks on every frame, and so has each drawn.
IDLE = """(state) => !state.waiting
  && [...document.querySelectorAll("main img.asked")].every((image) => image.shownAt >= 0)"""
_ONE_SEEN = '!(performance.now() - document.querySelector("#picture")?.shownAt < 130)'
GLANCED = f"""(state) => ({IDLE})(state) && (state.dialog || (
  {_ONE_SEEN}
  && ![...document.querySelectorAll(".tile:not(.seen)")].some((tile) => tile.since)
  && !(document.querySelector(".tile") && !document.querySelector(".tile.seen"))))"""
# The pictures that the screens are tested with. `crafted.audit` explains their names.
DIRTY = [
    ("cat/wrong0_a.png", "cat", "train"),
    ("cat/wrong0_b.png", "cat", "test"),
    *[(f"cat/wrong{n}_.png", "cat", "train") for n in range(1, 5)],
    ("cat/three_edited.png", "cat", "train"),
    ("cat/three_a.png", "cat", "train"),
    ("cat/three_b.png", "cat", "train"),
    *[(f"dog/junk{n}_.png", "dog", "train") for n in range(3)],
    *[(f"dog/dark{n}_.png", "dog", "train") for n in range(2)],
]


class Site:
    """A run's review server, in this process."""

    def __init__(self, run, heat=None):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.heat, self.port = heat, 0
        self.start(run)
        self.url = f"http://127.0.0.1:{self.port}/"

    def start(self, run):
        self.run, self.session = run, ReviewSession(run)
        app = create_app(self.session, self.heat, cleanlab_cs.apply)
        self.server = make_server("127.0.0.1", self.port, app, threaded=True)
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def restart(self, run=None):
        self.stop()
        self.start(run or cleanlab_cs.Run(self.run.folder))

    def visit(self, page, screen):
        if page.url.startswith(self.url):
            page.evaluate(
                """(hash) => new Promise((done) => {
                  if (location.hash === hash) history.replaceState(null, "", "#");
                  addEventListener("hashchange", () => done(), { once: true });
                  location.hash = hash;
                })""",
                f"#screen={screen}",
            )
        else:
            page.goto(f"{self.url}#screen={screen}")
        wait(page)


@contextmanager
def serving(run, heat=None):
    site = Site(run, heat)
    try:
        yield site
    finally:
        site.stop()


def made(folder, rows, **options):
    return crafted.audit(crafted.dataset(folder, rows, **options), folder / "crafted")


def wait(page, until=IDLE):
    """`until` is a function of the page's state, which is then also at hand as `window.state`."""
    check = f"""() => {{
      if (!document.querySelector("main")) return false;
      if (window.state) return ({until})(window.state);
      import("/state.js").then((module) => Object.assign(window, {{ state: module.state }}));
    }}"""
    page.wait_for_function(check, polling=POLLING)


def press(page, *keys):
    """Each key once the page has answered the last, and its pictures can have been seen."""
    for key in keys:
        wait(page, GLANCED if key == "a" else f"(state) => ({IDLE})(state) && {_ONE_SEEN}")
        page.keyboard.press(key)
        wait(page)


def click(page, selector):
    page.click(selector)
    wait(page)


def choose(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")
    wait(page)


def tile(page, name):
    return page.locator(f".tile[title*='{name}']")


def fates(page):
    """What each tile says will happen to it, by its file's name."""
    read = "(tiles) => tiles.map((tile) => [tile.title, tile.querySelector('mark').textContent])"
    return {stem(path): text for path, text in page.locator(".tile").evaluate_all(read)}


def stem(path):
    return path.split("/")[-1][:-4]


def shows(page, name):
    expect(page.locator("#path")).to_contain_text(name)


def tells(page, words):
    expect(page.locator("#status")).to_contain_text(words, timeout=15_000)


def said(run):
    entries = Journal(run.folder / "decisions.jsonl").standing()
    return [(stem(entry["path"]), entry["label"] or entry["action"]) for entry in entries]


def applied(run, auto=False):
    """A dry run of `apply`. No suggestion is above 1, so that flag only lets it start."""
    out = run.folder.parent / "fixed.csv"
    flags = {"auto": auto, "accept_above": 1, "dry_run": True, "observer": Notices()}
    return cleanlab_cs.apply(run=run, out=out, **flags)


def changes(run, auto=False):
    """Each changed file's new label, or "" if it is dropped."""
    log = applied(run, auto).changes
    return dict(zip(log["path"].map(stem), log["new_label"], strict=True))
