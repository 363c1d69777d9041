"""Which verdicts are sure enough to act on with nobody looking. docs/cleaning.md gives the reasons.

`benchmarks/fit_policy.py` measures the numbers.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.reports.columns import is_true

# A label is plainly wrong where the log-odds for the suggested class, against it, are above this.
_PLAINLY = 3


class Policy(NamedTuple):
    # At each share of plainly wrong labels, the log-odds that a relabel needs. A clean set has
    # flags too, but few of them are plain, and most are only hard images.
    shares: tuple[float, ...] = (0.002, 0.03)
    log_odds: tuple[float, ...] = (5.0, 0.0)
    # Weak features make plain flags of right labels too. So that share is lowered by this much
    # of the classifier's own error on the labels that stand.
    weakness: float = 0.25
    junk: float = 0.7  # the least probability of being off topic


POLICY = Policy()


def sure_labels(report: pd.DataFrame, reliable: bool, policy: Policy = POLICY) -> pd.Series:
    """Rows whose suggested class is more likely to help than to harm."""
    flagged = is_true(report["is_label_issue"]) & ~is_true(report["is_off_topic"])
    odds = report["predicted_probability"] / (1 - report["error_probability"]).clip(lower=1e-9)
    # Of the training rows alone, so that the test labels cannot shape what a model learns from.
    judged = (report["status"] == "ok") & ~held_out(report["split"])
    plain = (flagged & judged & (odds > np.exp(_PLAINLY))).sum()
    share = (plain - np.sqrt(plain)) / max(judged.sum(), 1)  # less its standard error
    missed = (report["model_label"] != report["given_label"])[
        judged & ~is_true(report["is_label_issue"])
    ]
    share -= policy.weakness * missed.sum() / max(len(missed), 1)
    bar = np.interp(np.log(max(share, 1e-9)), np.log(policy.shares), policy.log_odds)
    return flagged & (odds > np.exp(bar)) & reliable


def sure_junk(report: pd.DataFrame, reliable: bool, policy: Policy = POLICY) -> pd.Series:
    return (report["off_topic_probability"] > policy.junk) & reliable
