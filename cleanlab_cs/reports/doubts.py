"""The *doubts* of a report: the images whose answers would put the most labels right."""

import numpy as np
import pandas as pd
from scipy.special import logit

from cleanlab_cs.reports.columns import is_true, other_class_probability
from cleanlab_cs.verdicts.labels.answers import Doubts, after_answers, worth_of_answers

# An answer about a toss-up puts half a label right. Above that, it also teaches about others.
WORTH_ASKING = 0.55


def answer_worth(
    report: pd.DataFrame, is_open: np.ndarray | None = None, wrong: dict[int, bool] | None = None
) -> np.ndarray:
    """For each row, roughly how many labels its answer would put right. NaN if it is not asked.

    `wrong` holds the rows that have been answered since the audit, and `is_open` the others.
    """
    error = other_class_probability(report)
    judged = ~np.isnan(error) & ~report["reviewed"].to_numpy()
    log_odds = logit(np.nan_to_num(error).clip(1e-6, 1 - 1e-6))
    confusion = report.groupby(["given_label", "alternative_label"]).ngroup().to_numpy()
    answers = {row: answer for row, answer in (wrong or {}).items() if judged[row]}
    doubts = after_answers(
        log_odds, confusion, np.array(list(answers), int), np.array(list(answers.values()), bool)
    )
    # One file stands for all of a picture's copies, and junk has no right label.
    asked = (
        judged & ~(is_true(report["is_extra_copy"]) | is_true(report["is_off_topic"])).to_numpy()
    )
    asked &= True if is_open is None else is_open
    worth = np.full(len(report), np.nan)
    worth[asked] = worth_of_answers(Doubts._make(each[asked] for each in doubts), confusion[asked])
    return worth
