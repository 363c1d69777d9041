"""Files too poor to use. Each limit is relative, so X-rays are not all dark nor CIFAR all tiny."""

import numpy as np
import pandas as pd

_OWN_STANDARD = 20  # a class this large is judged by its own median too, as night scenes need


def find_defects(measures: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each record of `dataset.measures.MEASURES`, its defects' names joined by spaces."""
    table = pd.DataFrame(measures).astype(float)
    table["side"] = np.sqrt(table["width"] * table["height"])
    table["stretch"] = np.abs(np.log(table["width"] / table["height"]))
    by_class = table.groupby(labels)
    large = (by_class["side"].transform("size") >= _OWN_STANDARD) & (labels >= 0)

    def usual(name: str, share: float) -> pd.Series:
        """The dataset's quantile, or the class's where that lies further the same way."""
        overall, own = table[name].quantile(share), by_class[name].transform("quantile", share)
        further = own.clip(upper=overall) if share < 0.5 else own.clip(lower=overall)
        return further.where(large, overall)

    blank = table["contrast"] < np.minimum(1.0, 0.1 * usual("contrast", 0.3))
    tiny = table["side"] < np.minimum(96, 0.33 * usual("side", 0.3))
    dark = table["highlights"] < np.minimum(64, 0.3 * usual("highlights", 0.3))
    bright = table["burnt"] > np.maximum(0.5, 0.45 + usual("burnt", 0.7))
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
