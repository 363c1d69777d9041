"""Which verdicts are sure enough to act on with nobody looking. docs/cleaning.md gives the reasons.

`benchmarks/fit_policy.py` measures the numbers.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.reports.columns import is_true


class Policy(NamedTuple):
    # The share of training labels in doubt, and the log-odds for the suggested class against the
    # given one that a relabel needs there. In a nearly clean set most flags are only hard images.
    noise: tuple[float, float] = (0.02, 0.1)
    log_odds: tuple[float, float] = (4.0, 0.0)
    junk: float = 0.7  # the least probability of being off topic


POLICY = Policy()


def sure_labels(report: pd.DataFrame, reliable: bool, policy: Policy = POLICY) -> pd.Series:
    """Rows whose suggested class is more likely to help than to harm."""
    flagged = is_true(report["is_label_issue"]) & ~is_true(report["is_off_topic"])
    # Of the training rows alone, so that the test labels cannot shape what a model learns from.
    judged = report[(report["status"] == "ok") & ~held_out(report["split"])]
    if not (reliable and flagged.any() and len(judged)):
        return flagged & False
    bar = np.interp(flagged[judged.index].mean(), policy.noise, policy.log_odds)
    stands = 1 - report["error_probability"]
    return flagged & (report["predicted_probability"] > np.exp(bar) * stands)


def sure_junk(report: pd.DataFrame, reliable: bool, policy: Policy = POLICY) -> pd.Series:
    return (report["off_topic_probability"] > policy.junk) & reliable
