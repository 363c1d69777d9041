"""Dirty sets made from the clean ones, as tables of `path`, `label`, `planted`."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from benchmarks.cases import read_rows


def text_pages(data: Path, scratch: Path) -> pd.DataFrame:
    """Fifty different pages under one breed."""
    rows, rng, pages = read_rows(data / "imagewoof/noisy5.csv"), np.random.default_rng(0), []
    for number in range(50):
        page, size = (
            Image.new("RGB", tuple(rng.integers(240, 420, 2)), "white"),
            int(rng.integers(9, 18)),
        )
        for top in range(12, page.height - 24, size + 4):
            words = (
                "".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 9))) for _ in range(12)
            )
            ImageDraw.Draw(page).text((12, top), " ".join(words), "black", font_size=size)
        page.save(file := scratch / f"page-{number}.png")
        pages.append({"path": str(file), "label": rows["label"][0], "planted": True})
    return pd.concat([rows.assign(planted=False), pd.DataFrame(pages)])


def greyscale(data: Path, scratch: Path) -> pd.DataFrame:
    """Thirty photographs of one breed lose their colour."""
    rows = read_rows(data / "imagewoof/truth.csv").assign(planted=False)
    for row in rows.index[rows["label"] == rows["label"][0]][:30]:
        ImageOps.grayscale(Image.open(rows["path"][row])).save(file := scratch / f"grey-{row}.png")
        rows.loc[row, ["path", "planted"]] = str(file), True
    return rows


def swapped_folders(data: Path, scratch: Path) -> pd.DataFrame:
    rows = _cifar(data, 120)
    swapped = rows["label"].replace({"cat": "dog", "dog": "cat"})
    return rows.assign(label=swapped, planted=swapped != rows["label"])


def trucks_as_ships(data: Path, scratch: Path) -> pd.DataFrame:
    """Three hundred of them, beside as many ships, in a set with no other trucks."""
    rows = pd.concat([_cifar(data, 120), _cifar(data, 300).query("label in ('ship', 'truck')")])
    rows = rows.drop_duplicates()
    return rows.assign(
        label=rows["label"].replace("truck", "ship"), planted=rows["label"] == "truck"
    )


def _cifar(data: Path, each: int) -> pd.DataFrame:
    return read_rows(data / "cifar10n/truth-10k.csv").groupby("label").head(each)
