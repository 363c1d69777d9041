"""Did cleaning help? One plain classifier on each dataset, scored on the same unseen pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.sides import too_large_to_bind
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.evaluation.accuracy import interval
from cleanlab_cs.verdicts.features.logistic import fit_logistic, most_rows

_FOLDS, _FEWEST = 5, 20
_LEAST_LEFT = 0.1  # of a dataset, once its copies of test pictures are set aside
_Z = 1.96
_LEAST_CHANGE = 0.0025  # another draw of the training images would move it as far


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
    sample: int | None = None  # the pictures that both sides were limited to, if they were
    split_groups: int = 0  # of relatives, each too large a part of a class to stay on one side


def compare(
    features: np.ndarray,
    picture: np.ndarray,
    before: Labelled,
    after: Labelled,
    test: Labelled | None,
    seed: int,
    similar: np.ndarray | None = None,
) -> Comparison:
    """`picture` is the same for rows of `features` that are copies of each other.

    `similar` is the same for those and their near relatives. Both name a group by one of its rows.
    """
    sides = before, after
    classes = 1 + max(each.labels.max() for each in (*sides, test or before))
    group, split_groups = _groups(picture, picture if similar is None else similar, sides)
    if test:
        judged = _one_label(test, picture)
        known = judged["label"].isin(np.union1d(before.labels, after.labels))
        judged, left_out = judged[known], {"of_no_class": int((~known).sum())}
        # Neither side learns from a copy or a near relative of a test picture.
        fold = np.where(np.isin(group, group[test.rows]), 0, -1)
        left_out["training_copies_of_test"] = sum(int((fold[s.rows] == 0).sum()) for s in sides)
    else:
        judged, left_out = _agreed(before, after, picture)
        fold = np.random.default_rng(seed).permutation(len(picture))[group] % _FOLDS
    if len(judged) < _FEWEST:
        raise InputError(_too_few(len(judged), test is not None))
    if test:
        sides = _without_test(before, fold == 0, "first"), _without_test(after, fold == 0, "second")
    sides, sample = _sampled(sides, picture, most_rows(classes), seed)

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
    """From whether each was right, picture by picture. The interval is Bonett and Price's."""
    gained, lost, total = (after & ~before).sum(), (before & ~after).sum(), len(before) + 2
    up, down = (gained + 1) / total, (lost + 1) / total
    margin = _Z * np.sqrt((up + down - (up - down) ** 2) / total)
    low, high = np.clip([up - down - margin, up - down + margin], -1, 1).tolist()
    return Difference(value=float(gained - lost) / len(before), low=low, high=high)


def _groups(picture: np.ndarray, similar: np.ndarray, sides: Sides) -> tuple[np.ndarray, int]:
    """What must stay on one side of a split, and how many groups of relatives were let go."""
    large = set[int]()
    for side in sides:
        groups, every = similar[side.rows], np.ones(len(side.rows), bool)
        large |= {*groups[too_large_to_bind(groups, picture[side.rows], side.labels, every)]}
    # Numbered anew, since a group's own row need not be the one that names its picture.
    key = np.where(np.isin(similar, list(large)), -1 - picture, similar)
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


def _sampled(sides: Sides, picture: np.ndarray, most: int, seed: int) -> tuple[Sides, int | None]:
    """With at most `most` rows each, drawn by picture so that the draw favours neither side."""
    turn = np.random.default_rng([seed, 1]).permutation(len(picture))[picture]
    limits = [np.partition(turn[s.rows], most)[most] for s in sides if len(s.rows) > most]
    if not limits:
        return sides, None
    before, after = (side.among(turn < min(limits)) for side in sides)
    return (before, after), len(np.union1d(picture[before.rows], picture[after.rows]))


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
