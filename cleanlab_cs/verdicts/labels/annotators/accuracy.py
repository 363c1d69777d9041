"""How often each annotator is right, as far as the consensus can tell."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from cleanlab_cs.verdicts.labels.evidence import Votes

_Z = 1.96  # for 95%
_USUAL = 1.5  # a mistake is usual if it is expected to have happened more often than this


class Accuracy(NamedTuple):
    """Arrays have a row for each annotator. Shares are NaN if none of their votes was judged."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mistake: np.ndarray  # the true class and the answer of their commonest mistake, or -1 twice


def accuracy_of(votes: Votes, soft_labels: sparse.csr_array, people: int) -> Accuracy:
    """A vote for a label that is no class is -1, and counts as wrong."""
    of_vote, weight = soft_labels[votes.row].tocoo(), votes.weight
    is_right = of_vote.col == votes.label[of_vote.row]
    right = np.bincount(of_vote.row, of_vote.data * is_right, len(weight)).clip(0, 1)

    def by_person(values: np.ndarray) -> np.ndarray:
        return np.bincount(votes.annotator, values * weight, people)

    answers = by_person(np.ones(len(weight)))
    answers = np.where(answers > 0, answers, np.nan)
    share, doubt = by_person(right) / answers, by_person(right * (1 - right)) / answers
    # Wilson's interval covers the luck of the draw. The consensus errs alike on like images, so
    # its own doubt does not average out over many answers, and is added whole.
    middle = (share + _Z**2 / (2 * answers)) / (1 + _Z**2 / answers)
    radius = _Z * np.sqrt(answers * share * (1 - share) + _Z**2 / 4) / (answers + _Z**2)
    radius = np.hypot(radius, doubt)

    wrong = pd.DataFrame(
        {
            "person": votes.annotator[of_vote.row],
            "truth": of_vote.col,
            "said": votes.label[of_vote.row],
            "times": of_vote.data * weight[of_vote.row],
        }
    )
    wrong = wrong[~is_right & (wrong["said"] >= 0)]
    times = wrong.groupby(["person", "truth", "said"], as_index=False).sum()
    times = times[times["times"] > _USUAL]
    usual = times.sort_values("times", ascending=False, kind="stable").drop_duplicates("person")
    mistake = np.full((people, 2), -1)
    mistake[usual["person"]] = usual[["truth", "said"]]
    return Accuracy(share, (middle - radius).clip(0), (middle + radius).clip(max=1), mistake)
