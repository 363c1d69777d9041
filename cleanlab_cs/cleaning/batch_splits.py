"""Gives a batch's images their splits, beside a reference whose own images never move."""

from collections import Counter

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.splits import deal, training_name, units_of
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.errors import count
from cleanlab_cs.verdicts.copies.keepers import split_order


def assign(
    given: pd.Series,
    labels: np.ndarray,
    bound: np.ndarray,
    column_values: np.ndarray | None,
    choices: Choices,
    relative: np.ndarray,
) -> tuple[np.ndarray, list[str]]:
    """As `splits.assign` does. `relative` is a related row of the reference, or -1.

    An image joins its old relatives or group, or else keeps its own split. The rest are dealt out
    so that each class has the reference's shares.
    """
    assert choices.reference is not None
    old, given = choices.reference, given.reset_index(drop=True)
    if not len(given) or ((old["split"] == "").all() and (given == "").all()):
        return given.to_numpy(object), []
    old_splits = old["split"].replace("", training_name(pd.concat([old["split"], given])))
    own = _as_the_reference_spells(given, old_splits)
    unit = units_of(bound, column_values)

    beside = pd.Series(relative).map(old_splits).astype(object)
    if column_values is not None:
        named = old["group"] != ""
        beside = _filled(beside, column_values, old_splits[named], old["group"][named].to_numpy())
    beside = _filled(beside, unit, beside, unit)
    placed = _filled(beside.where(beside.notna(), own), unit, own, unit)
    notices = [
        f"{count(number, 'new image')} went into {name!r}, where the reference has a copy, a near "
        "relative or the group of each."
        for name, number in beside[beside != own].value_counts().items()
    ]

    # Nothing can be scored on an image with no label.
    train = training_name(old_splits)
    placed[placed.isna() & ~pd.Series(labels != "").groupby(unit).transform("any")] = train
    if (free := placed.isna().to_numpy()).any():
        sizes = old_splits[old["label"] != ""].value_counts()
        names = sorted(sizes.index, key=lambda name: name != train)
        earlier = [Counter([*old["label"][old_splits == n], *labels[placed == n]]) for n in names]
        shares = (sizes[names] / sizes.sum()).tolist()
        chosen = deal(unit[free], bound[free], labels[free], shares, choices.seed, earlier)
        placed[free] = np.array(names, object)[chosen]
    return placed.to_numpy(object), notices


def _as_the_reference_spells(given: pd.Series, old: pd.Series) -> pd.Series:
    """`val` is the reference's `validation`. No split is NaN."""
    names = old.value_counts().index[::-1]
    spelt = {split_role(name): name for name in names if split_role(name)}
    spelt |= {name.casefold(): name for name in names}
    theirs = {
        n: spelt.get(n.casefold()) or spelt.get(split_role(n), n) for n in given.unique() if n
    }
    return given.map(theirs).astype(object)


def _filled(
    splits: pd.Series, groups: np.ndarray, known: pd.Series, known_groups: np.ndarray
) -> pd.Series:
    """A row with no split gets its group's `known` one: test first, and then validation."""
    table = pd.DataFrame({"split": known.to_numpy(object), "group": known_groups}).dropna()
    table = table.iloc[np.argsort(split_order(table["split"].to_numpy(object)), kind="stable")]
    of_group = table.drop_duplicates("group").set_index("group")["split"]
    return splits.where(splits.notna(), of_group.reindex(groups).to_numpy(object))
