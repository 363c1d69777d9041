"""Labels that the reference lacks: a misspelling, another name for a class, or a new class."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.classes import name_key, spelt_like

_LOOK_ALIKE, _USUAL_NOVELTY = 0.7, 1.0  # the share of its images, and their median
_IF_SPELT_ALIKE = 0.5, 2.0  # the same two, where the name is evidence too


class NewClass(NamedTuple):
    label: str
    images: int
    looks_like: str  # the reference's class that its images seem to be of, or ""
    is_misspelt: bool  # if so, it stands for that class


def new_classes(
    labels: pd.Series, known: set[str], nearest: np.ndarray, novelty: np.ndarray
) -> list[NewClass]:
    """`nearest` has the labels of each new image's neighbours in the reference."""
    meant, found = spelt_like(set(labels) - known, known), []
    for label, rows in labels.groupby(labels).indices.items():
        if not label or label in known:
            continue
        if label in meant:
            found.append(NewClass(label, len(rows), meant[label], True))
            continue
        theirs, far = pd.Series(nearest[rows].ravel()), np.median(novelty[rows])
        like, share = next(iter(theirs[theirs != ""].value_counts(normalize=True).items()), ("", 0))
        is_misspelt = share >= _IF_SPELT_ALIKE[0] and far < _IF_SPELT_ALIKE[1]
        is_misspelt = is_misspelt and is_a_slip(name_key(label), name_key(like))
        is_alike = is_misspelt or (share >= _LOOK_ALIKE and far < _USUAL_NOVELTY)
        found.append(NewClass(label, len(rows), like * bool(is_alike), bool(is_misspelt)))
    return sorted(found, key=lambda each: -each.images)


def corrections(found: list[NewClass]) -> dict[str, str]:
    """The class that each misspelt label stands for."""
    return {each.label: each.looks_like for each in found if each.is_misspelt}


def is_a_slip(first: str, second: str) -> bool:
    """Whether one letter is added, left out, changed or moved.

    Not a digit, the first letter or a changed last one, as in `atypical` or `grade b`.
    """
    if re.findall(r"\d+", first) != re.findall(r"\d+", second) or min(len(first), len(second)) < 3:
        return False
    if first[0] != second[0] or first[:-1] == second[:-1]:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())
    return max(len(first), len(second)) - shared <= 1
