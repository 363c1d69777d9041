"""Did cleaning help? One plain classifier on each dataset, scored on the same unseen pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.errors import InputError, count
from cleanlab_cs.evaluation.accuracy import interval
from cleanlab_cs.verdicts.logistic import fit_logistic

_FOLDS, _FEWEST = 5, 20
_Z = 1.96
_LEAST_CHANGE = 0.0025  # another draw of the training images would move it as far


class Labelled(NamedTuple):
    """Images of one source, as rows of a shared array of features."""

    rows: np.ndarray
    labels: np.ndarray  # indices into the classes of all the sources


@dataclass(frozen=True, kw_only=True)
class Side:
    images: int  # that it could learn from
    accuracy: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Difference:
    """After minus before, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    before: Side
    after: Side
    difference: Difference
    verdict: str  # better, worse or unclear
    judged_on: str  # test, or agreed for the pictures with the same label in both
    pictures: int
    left_out: dict[str, int]  # pictures, by reason
    sentence: str


def compare(
    features: np.ndarray,
    picture: np.ndarray,
    before: Labelled,
    after: Labelled,
    test: Labelled | None,
    seed: int,
) -> Comparison:
    """`picture` is the same for rows of `features` that are copies of each other."""
    sides = before, after
    classes = 1 + max(each.labels.max() for each in (*sides, test or before))
    if test:
        judged = _one_label(test, picture)
        known = judged["label"].isin(np.union1d(before.labels, after.labels))
        judged, left_out = judged[known], {"of_no_class": int((~known).sum())}
        # Neither side learns from a copy of a test picture.
        fold = np.where(np.isin(picture, picture[test.rows]), 0, -1)
        left_out["training_copies_of_test"] = sum(int((fold[s.rows] == 0).sum()) for s in sides)
    else:
        judged, left_out = _agreed(before, after, picture)
        fold = np.random.default_rng(seed).permutation(len(picture))[picture] % _FOLDS
    if len(judged) < _FEWEST:
        raise InputError(_too_few(len(judged), test is not None))

    rows, labels = judged["row"].to_numpy(), judged["label"].to_numpy()
    right = np.empty((2, len(rows)), bool)
    for number in np.unique(fold[rows]):
        asked = fold[rows] == number
        for which, side in enumerate(sides):
            learns = fold[side.rows] != number
            classify = fit_logistic(features, side.rows[learns], side.labels[learns], classes)
            right[which, asked] = classify(features[rows[asked]]).argmax(1) == labels[asked]

    difference = paired_difference(*right)
    verdict = "better" if difference.low > 0 else "worse" if difference.high < 0 else "unclear"
    verdict = verdict if abs(difference.value) >= _LEAST_CHANGE else "unclear"
    return Comparison(
        before=_side(before, right[0]),
        after=_side(after, right[1]),
        difference=difference,
        verdict=verdict,
        judged_on="test" if test else "agreed",
        pictures=len(rows),
        left_out=left_out,
        sentence=_sentence(verdict, difference),
    )


def paired_difference(before: np.ndarray, after: np.ndarray) -> Difference:
    """From whether each was right, picture by picture. The interval is Bonett and Price's."""
    gained, lost, total = (after & ~before).sum(), (before & ~after).sum(), len(before) + 2
    up, down = (gained + 1) / total, (lost + 1) / total
    margin = _Z * np.sqrt((up + down - (up - down) ** 2) / total)
    low, high = np.clip([up - down - margin, up - down + margin], -1, 1).tolist()
    return Difference(value=float(gained - lost) / len(before), low=low, high=high)


def _one_label(source: Labelled, picture: np.ndarray) -> pd.DataFrame:
    """A `row` and a `label` for each picture, which is -1 where its copies disagree."""
    table = pd.DataFrame({"row": source.rows, "label": source.labels}).groupby(picture[source.rows])
    return table.first().assign(
        label=table["label"].first().where(table["label"].nunique() == 1, -1)
    )


def _agreed(
    before: Labelled, after: Labelled, picture: np.ndarray
) -> tuple[pd.DataFrame, dict[str, int]]:
    old, new = _one_label(before, picture), _one_label(after, picture)
    both = old.join(new["label"].rename("new"), how="inner")
    same = (both["label"] == both["new"]) & (both["label"] >= 0)
    return both[same], {
        "relabelled": int((~same).sum()),
        "removed": len(old) - len(both),
        "added": len(new) - len(both),
    }


def _side(source: Labelled, right: np.ndarray) -> Side:
    low, high = interval(int(right.sum()), len(right))
    return Side(images=len(source.rows), accuracy=float(right.mean()), low=low, high=high)


def _sentence(verdict: str, difference: Difference) -> str:
    low, high = 100 * difference.low, 100 * difference.high
    if verdict == "better":
        return f"Cleaning helped: the classifier gained between {low:.2f} and {high:.2f} points."
    if verdict == "worse":
        return f"Cleaning did harm: the classifier lost between {-high:.2f} and {-low:.2f} points."
    return f"No gain or loss can be claimed: it lies between {low:+.2f} and {high:+.2f} points."


def _too_few(pictures: int, of_test: bool) -> str:
    if of_test:
        return f"--test has {count(pictures, 'picture')} to judge on. Give at least {_FEWEST}."
    return (
        f"The two datasets have {count(pictures, 'picture')} in common under the same label, and "
        f"at least {_FEWEST} are needed. Check that they spell the classes alike, or give --test."
    )
