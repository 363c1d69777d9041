"""Datasets with tags, and the kinds of error that are planted in them.

A set is a boolean table with a column for each tag, indexed by the images' paths.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.cases import read_rows

Noise = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def read_tags(file: Path, column: str = "tags") -> pd.DataFrame:
    """Lines of one image are joined."""
    rows = pd.read_csv(file, dtype=str, keep_default_na=False)
    paths = [str((file.parent / path).resolve()) for path in rows["path"]]
    return rows[column].str.get_dummies(" ").astype(bool).groupby(paths, sort=False).any()


def write_tags(tags: pd.DataFrame, file: Path) -> Path:
    lists = [" ".join(tags.columns[row]) for row in tags.to_numpy()]
    pd.DataFrame({"path": tags.index, "tags": lists}).to_csv(file, index=False)
    return file


def mosaics(source: Path, count: int, folder: Path) -> pd.DataFrame:
    """One to three small pictures on grey, tagged with their classes, of which some are rare."""
    by_class = read_rows(source)[:10_000].groupby("label")["path"].agg(list)
    random, shares = np.random.default_rng(0), 1 / np.arange(2, len(by_class) + 2)
    tags = pd.DataFrame(False, [str(folder / f"{n}.png") for n in range(count)], by_class.index)
    folder.mkdir()
    for path in tags.index:
        size = random.choice([1, 2, 3], p=[0.4, 0.4, 0.2])
        chosen = random.choice(by_class.index, size, replace=False, p=shares / shares.sum())
        sheet = Image.new("RGB", (128, 128), "grey")
        for name, cell in zip(chosen, random.permutation(4), strict=False):
            tile = Image.open(random.choice(by_class[name])).resize((64, 64))
            sheet.paste(tile, (cell % 2 * 64, cell // 2 * 64))
        sheet.save(path)
        tags.loc[path, chosen] = True
    return tags


def _at_random(forgotten: float, stray: float) -> Noise:
    """`stray` is scaled from a set in which 18% of the cells are true, as in `landuse`."""

    def plant(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
        draw, odds = random.random(truth.shape), truth.mean() / (1 - truth.mean())
        return np.where(truth, draw >= forgotten, draw < stray * odds / (0.18 / 0.82))

    return plant


def _mistaken(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A tenth of the tags are replaced by another."""
    given, (rows, tags) = truth.copy(), np.nonzero(truth & (random.random(truth.shape) < 0.1))
    given[rows, tags] = False
    given[rows, random.choice(truth.shape[1], len(rows), p=truth.sum(0) / truth.sum())] = True
    return given


def _hurried(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A fifth of the images lose most of their tags."""
    rates = np.where(random.random((len(truth), 1)) < 0.2, 0.7, 0.03)
    return truth & (random.random(truth.shape) >= rates)


def _uneven(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Half of the tags are never forgotten, and a quarter half of the time."""
    rates = random.permutation(np.resize([0, 0.5, 0, 0.1], truth.shape[1]))
    return truth & (random.random(truth.shape) >= rates)


NOISES: dict[str, Noise] = {
    "missing20": _at_random(0.2, 0),
    "mixed": _at_random(0.1, 0.01),
    "mistaken": _mistaken,
    "hurried": _hurried,
    "uneven": _uneven,
    "clean": _at_random(0, 0),
}


def planted(truth: pd.DataFrame, noise: str, seed: int) -> pd.DataFrame:
    given = NOISES[noise](truth.to_numpy(), np.random.default_rng(seed))
    return pd.DataFrame(given, truth.index, truth.columns)
