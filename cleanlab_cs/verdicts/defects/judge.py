"""Files that are too poor to use.

A file must fall short of what is usual in the dataset, so X-rays are not all dark, and CIFAR's
images are not all tiny. Most rules also have a fixed limit, which spares a file that is only worse
than very good ones. All were chosen by hand, on the benchmark sets `defects-woof`, `products`,
`flowers` and Fashion-MNIST.

To add a defect, add its rule to `found` below. If the rule needs a new number from the pixels, add
that to `dataset/measures.py`. docs/development.md has the other steps.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

_OWN_STANDARD = 20  # a class this large also sets its own standard, as night scenes need
_FEW_LEVELS, _FEW_PIXELS = 6, 8  # a range of levels, and a side, too small to show anything


class DefectVerdicts(NamedTuple):
    """Arrays have one row for each image."""

    names: np.ndarray  # of its defects, joined by spaces
    useless: np.ndarray  # it seems to show nothing at all: see `shows_nothing`


def judge_defects(
    measures: np.ndarray, labels: np.ndarray, train_mask: np.ndarray | None = None
) -> DefectVerdicts:
    """`measures` has a record of `dataset.measures.MEASURES` for each image.

    If `train_mask` marks any rows, only those set their class's standard.
    """
    numbers = [name for name in measures.dtype.names or () if measures.dtype[name].kind == "f"]
    table = pd.DataFrame(measures[numbers]).astype(float)
    table["side"] = np.sqrt(table["width"] * table["height"])
    table["stretch"] = np.abs(np.log(table["width"] / table["height"]))
    counted = labels >= 0
    if train_mask is not None and train_mask.any():
        counted &= train_mask
    by_class = table[counted].groupby(labels[counted])
    large = by_class.size() >= _OWN_STANDARD

    def usual(name: str, quantile: float) -> np.ndarray:
        """For each image, that quantile of the dataset or of its class, whichever is more lenient.

        Use a low quantile for a measure that must not be too low, and a high one for the reverse.
        """
        own = by_class[name].quantile(quantile)[large].reindex(labels).to_numpy(float)
        return (np.fmin if quantile < 0.5 else np.fmax)(own, table[name].quantile(quantile))

    blank = table["contrast"] < np.minimum(1.0, 0.1 * usual("contrast", 0.3))
    blank &= table["span"] < 24  # since one small mark on a page hardly adds to its contrast
    tiny = table["side"] < np.minimum(96, 0.33 * usual("side", 0.3))
    dark = table["highlights"] < np.minimum(64, 0.3 * usual("highlights", 0.3))
    bright = (table["overexposed"] > 0) & (table["white_share"] > 0.45 + usual("white_share", 0.7))
    # A small file is enlarged before it is measured, and that blur is not its own.
    enlarged = table["side"] < np.minimum(96, 0.75 * usual("side", 0.3))
    soft = table["sharpness"] < np.minimum(0.16, 0.5 * usual("sharpness", 0.3))
    found = {
        "blurry": soft & ~(blank | enlarged | dark | bright),
        "dark": dark & ~blank,
        "bright": bright & ~blank,
        "blank": blank,
        "tiny": tiny,
        "odd_shape": table["stretch"] > usual("stretch", 0.7) + np.log(2.5),
    }
    names = np.full(len(table), "", object)
    for name, has_it in found.items():
        names[has_it] = [f"{others} {name}".strip() for others in names[has_it]]
    is_flat = (blank | dark | bright) & (table["span"] <= _FEW_LEVELS)
    is_speck = tiny & (np.maximum(table["width"], table["height"]) <= _FEW_PIXELS)
    return DefectVerdicts(names, (is_flat | is_speck).to_numpy())


def shows_nothing(full_size: Image.Image) -> bool:
    """Confirm `useless`, since `clean` drops such a file without asking.

    The measures come from a small copy, in which stars or a hairline crack vanish.
    """
    spans = np.ptp(np.array(full_size.getextrema()), axis=1)
    return bool(max(full_size.size) <= _FEW_PIXELS or spans.max() <= _FEW_LEVELS)
