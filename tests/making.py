"""Datasets and processes that the tests make for themselves."""

import csv
import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

CHECKOUT = Path(__file__).parents[1]
COLOURS = [(220, 40, 40), (40, 200, 60), (50, 70, 230), (235, 220, 50), (40, 220, 220)]
AWKWARD_CLASSES = ["<script>", "a&b", "007", "é + #1"]
TWO_RANKS = ["--standalone", "--nproc-per-node=2"]
STAGES = ("dino", "frozen", "finetune", "scratch")
HURRIED = "".join(f"\n[{stage}]\nmost_steps = 5\ngenerative_batch = 4" for stage in STAGES)
BRIEF = """
[frozen]
epochs = 2
refinement_from = 3
most_steps = 5
generative_batch = 4
[finetune]
most_steps = 2
batch_size = 8
generative_batch = 4
"""


def picture(kind, seed, size=48):
    """Blobs of the class's colour on a speckled ground: no two are near copies."""
    rng = np.random.default_rng([kind, seed])
    ground = rng.integers(0, 90, (6, 6, 3)) + np.array(COLOURS[kind]) // 2
    image = Image.fromarray(ground.astype(np.uint8)).resize((size, size), Image.Resampling.BICUBIC)
    for x, y in rng.uniform(0, 0.7 * size, (4, 2)):
        ImageDraw.Draw(image).ellipse((x, y, x + size / 3, y + size / 3), COLOURS[kind])
    return image


def scene(seed, size=(200, 150)):
    """Shapes of every size and colour, with as much to hold on to as a photograph has."""
    rng = np.random.default_rng([99, seed])
    ground = rng.integers(40, 215, (6, 8, 3)).astype(np.uint8)
    image = Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC)
    for _ in range(size[0] * size[1] // 250):
        corners = rng.uniform(0, size) + rng.normal(0, rng.uniform(3, 14), (3, 2))
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), tuple(rng.integers(25, 230, 3)))
    return image


def save(image, file, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    image.save(file, **options)
    return file


def tree(root, classes=("cat", "dog"), each=6, wrong=0, first=0):
    """A class-per-folder tree. The first `wrong` of each class lie in the next class's folder.

    Returns each misplaced path's true class.
    """
    misplaced = {}
    for kind, name in enumerate(classes):
        for number in range(first, first + each):
            is_wrong = number - first < wrong
            folder = classes[(kind + is_wrong) % len(classes)]
            path = f"{folder}/{name} {number}.png"
            save(picture(kind, number), root / path)
            if is_wrong:
                misplaced[path] = name
    return misplaced


def write_csv(file, rows, **dialect):
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return file


def read_csv(file):
    with file.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def command(*words):
    return [sys.executable, str(CHECKOUT / "cli.py"), *map(str, words)]


def nlclean(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, check=False, **options)


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def advised(message, flag):
    """The first use of `flag` with a value in a message, as a shell would split it."""
    return shlex.split(re.search(rf"{flag} ('[^']*'|[\w,]*\w)", message)[0])


@contextmanager
def reviewing(run, port=0):
    """The review server's process and address."""
    words = command("review", "--run", run, "--no-browser", "--port", port)
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=os.environ) as server:
        try:
            yield server, server.stdout.readline().split()[2]
        finally:
            server.kill()


class Notices(list):
    """An observer that keeps what it is told."""

    def notice(self, text):
        self.append(text)

    @contextmanager
    def task(self, title, total):
        yield lambda done: None

    def __contains__(self, words):
        return any(words in text for text in self)


class StopAt(Notices):
    """Calls `then` after the first piece of a task."""

    def __init__(self, title, then):
        self.title, self.then = title, then

    @contextmanager
    def task(self, title, total):
        yield lambda done: title == self.title and self.then()


class ColourReader:
    """Stands in for SigLIP, whose weights are 800 MB. It knows red, green and blue."""

    def __init__(self, *_):
        pass

    def texts(self, texts):
        colours = ["red", "green", "blue"]
        return np.eye(4)[[next((n for n, c in enumerate(colours) if c in t), 3) for t in texts]]

    def images(self, images, *_):
        return (
            0.1 * np.eye(4)[[images.square(n, 8).mean((1, 2)).argmax() for n in range(len(images))]]
        )


def interrupt():
    raise KeyboardInterrupt


def audit_until_killed(task, flags):
    import cleanlab_cs

    cleanlab_cs.audit(**flags, observer=StopAt(task, lambda: os.kill(os.getpid(), 9)))


def torchrun_with_forks(script, words, folder):
    """Forked ranks need not import torch. What they print goes to `out` and `err` in `folder`."""
    from torch.distributed.run import main

    for number, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    (file := folder / "script.py").write_text(script)
    main([*TWO_RANKS, "--start-method=fork", "--run-path", *map(str, [file, *words])])
