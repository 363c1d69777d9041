"""Estimates how many unflagged images are wrong, from a person's answers on a random sample."""

from typing import Any

import numpy as np

from cleanlab_cs.evaluation.accuracy import interval


def sample_order(unflagged: np.ndarray) -> np.ndarray:
    """A random order that is the same on every visit, so that a check can be continued."""
    return np.random.default_rng(0).permutation(unflagged)


def estimate(
    order: np.ndarray, answered: np.ndarray, wrong: np.ndarray, passed: np.ndarray
) -> dict[str, Any]:
    """Only unbroken answers from the sample's start count, since any others are not random.

    A row that was `passed` with no answer, such as a missing file, is left out and is no break.
    """
    reached = order[: np.argmin(np.append((answered | passed)[order], False))]
    checked, found = int(answered[reached].sum()), int((answered & wrong)[reached].sum())
    low, high = (found / checked,) * 2 if checked == len(order) > 0 else interval(found, checked)
    return {"of": len(order), "checked": checked, "wrong": found, "low": low, "high": high}
