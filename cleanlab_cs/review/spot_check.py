"""How clean the unflagged images are, from a random sample and people's answers alone."""

from typing import Any

import numpy as np

from cleanlab_cs.evaluation.accuracy import interval


def sample_order(unflagged: np.ndarray) -> np.ndarray:
    """The same on every visit, so that a check can be continued."""
    return np.random.default_rng(0).permutation(unflagged)


def estimate(order: np.ndarray, answered: np.ndarray, wrong: np.ndarray) -> dict[str, Any]:
    """Only the run of answers from the sample's start counts: a person chose to give the others."""
    checked = int(np.argmin(np.append(answered[order], False)))
    found = int(wrong[order[:checked]].sum())
    low, high = (found / checked,) * 2 if checked == len(order) > 0 else interval(found, checked)
    return {"of": len(order), "checked": checked, "wrong": found, "low": low, "high": high}
