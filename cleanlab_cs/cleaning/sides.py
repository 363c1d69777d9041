"""Which side of a split each image is on, and which images must stay on the same side.

A side is a split under one standard name. Images that are related but lie on two sides leak.
"""

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import split_role

TRAINING = "train"

# Rules of thumb for when a group of relatives is too large a share of its class to keep together.
_MOST_OF_A_CLASS, _NEARLY_ALL = 0.5, 0.9
_ENOUGH_OTHERS = 10  # This many other groups can fill a validation and a test split.


def sides_of(splits: pd.Series) -> np.ndarray:
    """A row with no split trains, and a split's letter case does not matter."""
    numbers, names = splits.array.factorize()
    sides = [
        TRAINING if not name or split_role(name) == "train" else name.casefold() for name in names
    ]
    return np.array(sides, object)[numbers]


def on_two_sides(groups: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Whether each row's group has a row on another side."""
    numbers = pd.Series(pd.factorize(sides)[0]).groupby(groups)
    return (numbers.transform("min") != numbers.transform("max")).to_numpy()


def giving_way(splits: pd.Series, groups: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Rows whose group also has a member in a split that matters more: test, then validation."""
    numbers, names = splits.array.factorize()
    sides, order = sides_of(pd.Series(names)), {"test": 0, "validation": 1}
    ranked = sorted(set(sides), key=lambda side: (order.get(split_role(side) or "", 2), side))
    rank = pd.Series(np.array([ranked.index(side) for side in sides])[numbers]).where(among)
    return np.asarray(rank > rank.groupby(groups).transform("min"))


def similar_groups(similar_group: pd.Series, groups: np.ndarray) -> np.ndarray:
    """A number for every row, which its copies and relatives share."""
    numbers = similar_group.fillna(-1).to_numpy(int)
    return np.where(numbers < 0, -1 - groups, numbers)


def too_large_to_bind(
    similar: np.ndarray, groups: np.ndarray, labels: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """Rows whose relatives make up so much of a class that keeping them together prevents a split.

    Only the `counted` rows are used to measure that.
    """
    table = pd.DataFrame({"similar": similar, "label": pd.factorize(labels)[0], "group": groups})
    # Only a class of which relatives make up enough can have such a group.
    related = table["label"][counted & (similar >= 0)].value_counts()
    alone = table[counted & (similar < 0)].drop_duplicates("group")["label"].value_counts()
    in_question = related.index[related > _MOST_OF_A_CLASS * alone.reindex(related.index).fillna(0)]
    sizes = (
        table[counted & table["label"].isin(in_question)]
        .drop_duplicates()
        .groupby(["label", "similar"])
        .size()
    )
    by_class = sizes.groupby("label")
    share, others = sizes / by_class.transform("sum"), by_class.transform("size") - 1
    large = (sizes > 1) & (share > _MOST_OF_A_CLASS)
    large &= (others < _ENOUGH_OTHERS) | (share >= _NEARLY_ALL)
    if not large.any():
        return np.zeros(len(table), bool)
    cells = pd.MultiIndex.from_frame(table[["label", "similar"]])
    loose = counted & cells.isin(large.index[large])
    # A row that is not counted follows its group, whatever its label. Copies go together.
    loose |= ~counted & np.isin(similar, similar[loose])
    return np.isin(groups, groups[loose])
