"""Every screen fits a small window and large text, with 500 classes of long names."""

import pytest
from browsing import choose, made, press, said, serving, wait
from playwright.sync_api import expect

import cleanlab_cs
from cleanlab_cs.review.screens import SCREENS

LONG = "Animalia Chordata Aves Passeriformes_Muscicapidae_Phoenicurus_ochruros {:03d}"
# Whatever sticks out sideways, or leaves too little of the window for the pictures.
FAULTS = """() => {
  const parts = "nav *, footer *, .bar *, .tile, .line *, #form *, code, h2, dialog, main";
  const out = [...document.querySelectorAll(parts)].filter((part) => {
    const { left, right } = part.getBoundingClientRect();
    const scrolls = part.matches("main, dialog") && part.scrollWidth > part.clientWidth;
    return part.checkVisibility() && (left < 0 || right > innerWidth || scrolls);
  });
  const fixed = document.getElementById("page").offsetHeight <= innerHeight;
  const low = fixed && document.querySelector("main").offsetHeight < 0.4 * innerHeight;
  return [...out.map((part) => part.outerHTML.slice(0, 80)), ...(low ? ["main is low"] : [])];
}"""


@pytest.fixture
def classes(made_once):
    def make(folder):
        names = ["Shih-Tzu", "été", *map(LONG.format, range(498))]
        kinds = ("wrong", "junk", "dark")
        rows = [(f"{kind}{n}_.png", names[2], "train") for kind in kinds for n in range(9)]
        rows += [(f"three_{n}.png", names[2 + n], "train") for n in range(3)]
        rows += [(f"frame{n}_.png", names[2], "train" if n else "test") for n in range(2)]
        rows += [("loose_.png", "", "train")]
        rows += [(f"of{n}x{k}_.png", x, "train") for n, x in enumerate(names) for k in range(2)]
        made(folder, rows, classes=names[1:3])

    return cleanlab_cs.Run(made_once("classes", make) / "crafted")


def test_every_screen_fits(page, classes):
    assert len(classes.labels) == 500
    with serving(classes) as site:
        site.visit(page, "labels")
        for typed in ("shih tzu", "ETE", "ochruros 497"):
            press(page, "c", "Enter")
            expect(page.locator("#matches button")).to_have_count(500)
            choose(page, typed)
        assert [answer for _, answer in said(classes)][-3:] == ["Shih-Tzu", "été", LONG.format(497)]
        for screen in ("home", *SCREENS, "finish", "browse&given=0"):
            site.visit(page, screen)
            if screen.endswith("given=0"):
                press(page, "c")
            for width, height, text in (
                (683, 700, 16),
                (1024, 700, 16),
                (683, 700, 24),
                (375, 700, 16),
            ):
                page.set_viewport_size({"width": width, "height": height})
                page.evaluate(f"document.documentElement.style.fontSize = '{text}px'")
                wait(page)
                assert page.evaluate(FAULTS) == [], (screen, width, text)
