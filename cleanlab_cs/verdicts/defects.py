"""Files too poor to use. Each limit is relative, so X-rays are not all dark nor CIFAR all tiny."""

import numpy as np
import pandas as pd

_OWN_STANDARD = 20  # a class this large is judged by its own median too, as night scenes need
_FEW_LEVELS, _FEW_PIXELS = 6, 8  # a span of levels, and a side, that can show nothing


def find_defects(
    measures: np.ndarray, labels: np.ndarray, train_mask: np.ndarray | None = None
) -> np.ndarray:
    """For each record of `dataset.measures.MEASURES`, its defects' names joined by spaces.

    Only rows in `train_mask`, if it has any, set their class's standard.
    """
    table = pd.DataFrame(measures).astype(float)
    table["side"] = np.sqrt(table["width"] * table["height"])
    table["stretch"] = np.abs(np.log(table["width"] / table["height"]))
    counted = labels >= 0
    if train_mask is not None and train_mask.any():
        counted &= train_mask
    by_class = table[counted].groupby(labels[counted])
    large = by_class.size() >= _OWN_STANDARD

    def usual(name: str, share: float) -> np.ndarray:
        """The dataset's quantile, or the class's where that lies further the same way."""
        own = by_class[name].quantile(share)[large].reindex(labels).to_numpy(float)
        return (np.fmin if share < 0.5 else np.fmax)(own, table[name].quantile(share))

    blank = table["contrast"] < np.minimum(1.0, 0.1 * usual("contrast", 0.3))
    blank &= table["span"] < 24  # since one small mark on a page hardly adds to its contrast
    tiny = table["side"] < np.minimum(96, 0.33 * usual("side", 0.3))
    dark = table["highlights"] < np.minimum(64, 0.3 * usual("highlights", 0.3))
    bright = (table["blown"] > 0) & (table["burnt"] > 0.45 + usual("burnt", 0.7))
    # A small file is enlarged to be measured, which is not its blur.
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
    return names


def find_useless(measures: np.ndarray, defects: np.ndarray) -> np.ndarray:
    """Which of the files with `defects` show nothing: one tone all over, or a few pixels."""
    names = pd.Series(defects, dtype=str).str
    is_flat = names.contains("blank|dark|bright") & (measures["span"] <= _FEW_LEVELS)
    longer = np.maximum(measures["width"], measures["height"])
    return np.asarray(is_flat | (names.contains("tiny") & (longer <= _FEW_PIXELS)), bool)
