"""How soon the review page is ready, and how soon it answers a key, on a copy of a run."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        copy = shutil.copytree(run, Path(scratch, "run"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        command = [sys.executable, "-m", "cleanlab_cs", "review", "--no-browser", "--run", copy]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address, listening = server.stdout.readline().split()[2], time.perf_counter()
                page.goto(f"{address}#screen=labels")
                page.wait_for_function("() => document.getElementById('picture')?.naturalWidth")
                print(f"listening {listening - started:.2f} s after the command")
                print(f"first image {time.perf_counter() - listening:.2f} s after that")
                waits = []
                for _ in range(100):
                    page.wait_for_timeout(300)  # a very quick reviewer
                    waits.append(page.evaluate(_PRESS))
            finally:
                server.kill()
    print(f"key to next image: median {statistics.median(waits):.0f} ms, worst {max(waits):.0f} ms")


if __name__ == "__main__":
    main()
