"""Measures whether cleaning helped, by training the same linear classifier on both datasets.

Both are scored on the same unseen images, and a group of duplicates counts as one image.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.sides import too_large_to_bind
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.evaluation.accuracy import interval
from cleanlab_cs.verdicts.features.logistic import fit_logistic, most_rows

_FOLDS, _FEWEST = 5, 20
_LEAST_LEFT = 0.1  # the least share of a dataset that must remain without its test copies
_Z = 1.96
_LEAST_CHANGE = 0.0025  # Another sample of the training images would move the accuracy as much.


class Labelled(NamedTuple):
    """Images of one source, as rows of a shared array of features."""

    rows: np.ndarray
    labels: np.ndarray  # indices into the classes of all the sources

    def among(self, allowed: np.ndarray) -> "Labelled":
        """`allowed` is a mask over the rows of the features."""
        kept = allowed[self.rows]
        return Labelled(self.rows[kept], self.labels[kept])


Sides = tuple[Labelled, Labelled]


@dataclass(frozen=True, kw_only=True)
class Side:
    images: int  # how many it could learn from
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
    judged_on: str  # "test", or "agreed" for the images that have the same label in both datasets
    pictures: int
    left_out: dict[str, int]  # pictures, by reason
    sentence: str
    sample: int | None = None  # the pictures that both sides were limited to, if they were
    split_groups: int = 0  # groups of relatives too large to keep on one side of a split


def compare(
    features: np.ndarray,
    representative: np.ndarray,
    before: Labelled,
    after: Labelled,
    test: Labelled | None,
    seed: int,
    similar: np.ndarray | None = None,
) -> Comparison:
    """Score a classifier trained on `before` against one trained on `after`.

    For each row of `features`, `representative` is the row that stands for its group of copies, and
    `similar` is the row that stands for its copies and near relatives.
    """
    sides = before, after
    classes = 1 + max(each.labels.max() for each in (*sides, test or before))
    group, split_groups = _groups(
        representative, representative if similar is None else similar, sides
    )
    if test:
        judged = _one_label(test, representative)
        known = judged["label"].isin(np.union1d(before.labels, after.labels))
        judged, left_out = judged[known], {"of_no_class": int((~known).sum())}
        # Neither side learns from a copy or a near relative of a test picture.
        fold = np.where(np.isin(group, group[test.rows]), 0, -1)
        left_out["training_copies_of_test"] = sum(int((fold[s.rows] == 0).sum()) for s in sides)
    else:
        judged, left_out = _agreed(before, after, representative)
        fold = np.random.default_rng(seed).permutation(len(representative))[group] % _FOLDS
    if len(judged) < _FEWEST:
        raise InputError(_too_few(len(judged), test is not None))
    if test:
        sides = _without_test(before, fold == 0, "first"), _without_test(after, fold == 0, "second")
    sides, sample = _sampled(sides, representative, most_rows(classes), seed)

    rows, labels = judged["row"].to_numpy(), judged["label"].to_numpy()
    right = np.empty((2, len(rows)), bool)
    for number in np.unique(fold[rows]):
        asked = fold[rows] == number
        for which, side in enumerate(sides):
            classify = fit_logistic(features, *side.among(fold != number), classes)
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
        sample=sample,
        split_groups=split_groups,
    )


def paired_difference(before: np.ndarray, after: np.ndarray) -> Difference:
    """The change in accuracy, from whether each classifier was right on each image.

    The interval is that of Bonett and Price for paired proportions.
    """
    gained, lost, total = (after & ~before).sum(), (before & ~after).sum(), len(before) + 2
    up, down = (gained + 1) / total, (lost + 1) / total
    margin = _Z * np.sqrt((up + down - (up - down) ** 2) / total)
    low, high = np.clip([up - down - margin, up - down + margin], -1, 1).tolist()
    return Difference(value=float(gained - lost) / len(before), low=low, high=high)


def _groups(
    representative: np.ndarray, similar: np.ndarray, sides: Sides
) -> tuple[np.ndarray, int]:
    """The groups that must stay on one side of a split, and how many were too large for that."""
    large = set[int]()
    for side in sides:
        groups, every = similar[side.rows], np.ones(len(side.rows), bool)
        large |= {*groups[too_large_to_bind(groups, representative[side.rows], side.labels, every)]}
    # Number the groups anew, since a row in `similar` need not represent its own copies.
    key = np.where(np.isin(similar, list(large)), -1 - representative, similar)
    _, first, of_row = np.unique(key, return_index=True, return_inverse=True)
    return first[of_row], len(large)


def _without_test(side: Labelled, in_test: np.ndarray, which: str) -> Labelled:
    left = side.among(~in_test)
    images, remaining = len(side.rows), len(left.rows)
    if remaining < images and remaining < max(_FEWEST, _LEAST_LEFT * images):
        raise InputError(
            f"--test holds {images - remaining:,} of the {which} dataset's "
            f"{count(images, 'image')}, or copies of them, which leaves {remaining:,} to learn "
            "from. Give a test set of other pictures, or leave out --test."
        )
    return left


def _sampled(
    sides: Sides, representative: np.ndarray, most: int, seed: int
) -> tuple[Sides, int | None]:
    """Limit each dataset to `most` rows. Both use one draw, so that it favours neither."""
    turn = np.random.default_rng([seed, 1]).permutation(len(representative))[representative]
    limits = [np.partition(turn[s.rows], most)[most] for s in sides if len(s.rows) > most]
    if not limits:
        return sides, None
    before, after = (side.among(turn < min(limits)) for side in sides)
    return (before, after), len(np.union1d(representative[before.rows], representative[after.rows]))


def _one_label(source: Labelled, representative: np.ndarray) -> pd.DataFrame:
    """A `row` and a `label` for each group of copies. The label is -1 if the copies disagree."""
    table = pd.DataFrame({"row": source.rows, "label": source.labels}).groupby(
        representative[source.rows]
    )
    return table.first().assign(
        label=table["label"].first().where(table["label"].nunique() == 1, -1)
    )


def _agreed(
    before: Labelled, after: Labelled, representative: np.ndarray
) -> tuple[pd.DataFrame, dict[str, int]]:
    old, new = _one_label(before, representative), _one_label(after, representative)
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
    return (
        f"No gain or loss can be claimed: the change is between {low:+.2f} and {high:+.2f} points."
    )


def _too_few(pictures: int, of_test: bool) -> str:
    if of_test:
        return (
            f"--test has {count(pictures, 'picture')} of the datasets' classes to judge on. Give "
            f"at least {_FEWEST}, with the classes spelt as the datasets spell them."
        )
    return (
        f"The two datasets have {count(pictures, 'picture')} in common under the same label, and "
        f"at least {_FEWEST} are needed. Check that they spell the classes alike, or give --test."
    )
