"""A classifier's accuracy, with its confidence interval."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

_MOST_CELLS = 5000


def interval(successes: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% confidence interval of a proportion.

    `scipy.stats.binomtest` gives the same numbers, but it refuses zero trials, and importing
    `scipy.stats` would noticeably slow the start of the review page.
    """
    low = betaincinv(successes, trials - successes + 1, 0.025) if successes else 0
    high = betaincinv(successes + 1, trials - successes, 0.975) if successes < trials else 1
    return float(low), float(high)


def accuracy_of(answers: np.ndarray, labels: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """The figures for `summary.json`. The confusion matrix lists only its fullest cells."""
    names = np.array(classes, object)
    table = pd.DataFrame({"label": names[labels], "predicted": names[answers]})
    right = pd.Series(answers == labels)
    by_class = right.groupby(table["label"]).agg(images="size", recall="mean")
    cells = table.groupby(["label", "predicted"]).size().rename("count")
    low, high = interval(int(right.sum()), len(right))
    return {
        "images": len(right),
        "accuracy": float(right.mean()),
        "low": low,
        "high": high,
        "recall_by_class": by_class.to_dict("index"),
        "confusion_matrix": cells.nlargest(_MOST_CELLS).reset_index().to_dict("records"),
    }
