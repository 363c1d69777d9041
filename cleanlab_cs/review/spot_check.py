"""How clean the unflagged images are, from a random sample and people's answers alone."""

from typing import Any

import numpy as np
from scipy.special import betaincinv


def sample_order(unflagged: np.ndarray) -> np.ndarray:
    """The same on every visit, so that a check can be continued."""
    return np.random.default_rng(0).permutation(unflagged)


def estimate(order: np.ndarray, answered: np.ndarray, wrong: np.ndarray) -> dict[str, Any]:
    """Only the run of answers from the sample's start counts: a person chose to give the others."""
    checked = int(np.argmin(np.append(answered[order], False)))
    found = int(wrong[order[:checked]].sum())
    low, high = (found / checked,) * 2 if checked == len(order) > 0 else interval(found, checked)
    return {"of": len(order), "checked": checked, "wrong": found, "low": low, "high": high}


def interval(wrong: int, checked: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    low = betaincinv(wrong, checked - wrong + 1, 0.025) if wrong else 0
    high = betaincinv(wrong + 1, checked - wrong, 0.975) if wrong < checked else 1
    return float(low), float(high)
