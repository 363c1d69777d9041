"""How soon the review page is ready, and how soon it answers a key, on a copy of a run."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

_KEYS, _SECONDS_OF_KEYS = 100, 60
# From the key press until the next picture is decoded and a frame has been drawn.
_PRESS = """async () => {
  const picture = () => document.getElementById("picture");
  const before = picture().src, start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "k", bubbles: true }));
  while ([before, undefined].includes(picture()?.src)) await new Promise((go) => setTimeout(go, 1));
  await picture().decode();
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def measured(page: Page, run: Path, checkout: Path | None, flags: list[str]) -> list[float]:
    """Seconds to the first image, and the median and the worst milliseconds from key to image."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(run, Path(scratch, "run"))
        started = time.perf_counter()
        command = [sys.executable, "-m", "cleanlab_cs", "review", "--no-browser", "--run", copy]
        with subprocess.Popen(
            [*command, *flags], stdout=subprocess.PIPE, text=True, cwd=checkout
        ) as server:
            try:
                page.goto("about:blank")
                page.goto(f"{server.stdout.readline().split()[2]}#screen=labels")
                page.wait_for_function("() => document.getElementById('picture')?.naturalWidth")
                ready, waits = time.perf_counter() - started, []
                for _ in range(
                    min(_KEYS, int(page.inner_text("#to-labels span").replace(",", "")) - 1)
                ):
                    page.wait_for_timeout(300)  # a very quick reviewer
                    waits.append(page.evaluate(_PRESS))
                    if time.perf_counter() - started > ready + _SECONDS_OF_KEYS:
                        break
            finally:
                server.kill()
    return [ready, statistics.median(waits), max(waits)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run with some flagged labels")
    parser.add_argument("--baseline", type=Path, help="another checkout, to compare with")
    parser.add_argument("--needs-review", action="store_true")
    given = parser.parse_args()
    flags, found = ["--needs-review"] * given.needs_review, {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        found["this"] = measured(page, given.run, None, flags)
        if given.baseline:
            found["baseline"] = measured(page, given.run, given.baseline, flags)
            found["ratio"] = [a / b for a, b in zip(*found.values(), strict=True)]
    print(f"{'':10}{'first image, s':>16}{'median key, ms':>16}{'worst key, ms':>16}")
    for name, figures in found.items():
        print(f"{name:10}" + "".join(f"{each:16.2f}" for each in figures))


if __name__ == "__main__":
    main()
