"""Checks on a finished plan. Each `about_` function yields notices about what it would harm."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.actions import Actions
from cleanlab_cs.cleaning.rows import mask
from cleanlab_cs.cleaning.sides import on_two_sides, sides_of
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.errors import count, some

# A class loses unusually many images if it loses over a fifth, and over three times the share that
# the other classes lose; or if it loses over half. Each rule needs a least number of images lost.
# All are rules of thumb.
_LARGE_SHARE, _TIMES_THE_OTHERS, _FEWEST = 0.2, 3, 3
_HALF, _FEWEST_OF_HALF = 0.5, 2


@dataclass(frozen=True)
class Change:
    """The difference that some actions make to the source."""

    rows: pd.DataFrame
    groups: np.ndarray
    actions: Actions
    counted: np.ndarray  # a mask of the rows to look at

    @cached_property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "group": self.groups,
                "before": self.rows["original_label"].array,
                "after": self.actions.label,
                "side": sides_of(self.rows["split"]),
                "stays": self.actions.stays,
            }
        )
        return table[self.counted]

    def emptied(self) -> pd.MultiIndex:
        """The pairs of a class and a split that had an image, and now have none."""
        table, left = self.table, self.table[self.table["stays"]]
        had = pd.MultiIndex.from_frame(table[["before", "side"]][table["before"] != ""]).unique()
        return had[~had.isin(pd.MultiIndex.from_frame(left[["after", "side"]]))]

    def large_losses(self, among: np.ndarray) -> pd.Series:
        """The share lost by each class that loses unusually many of the images in `among`.

        A group of duplicates counts once, and is lost only if none of its files stays.
        """
        table = self.table
        table = table.assign(lost=~table.groupby("group")["stays"].transform("any"))
        table = table[among[table.index]].drop_duplicates(["group", "before"])
        lost, size = (table.groupby("before")["lost"].agg(how) for how in ("sum", "size"))
        others = (lost.sum() - lost) / (size.sum() - size).clip(lower=1)
        share = lost / size
        unusual = (lost >= _FEWEST) & (share > np.maximum(_LARGE_SHARE, _TIMES_THE_OTHERS * others))
        return share[unusual | ((lost >= _FEWEST_OF_HALF) & (share > _HALF))]

    def drained(self, among: np.ndarray) -> pd.Index:
        """Classes that relabelling leaves with under half of their images. Copies count once."""
        left = self.table[self.table["stays"] & among[self.table.index]]
        before, after = (left.groupby(when)["group"].nunique() for when in ("before", "after"))
        after = after.reindex(before.index, fill_value=0)
        return before.index[(after < _HALF * before) & (before - after >= _FEWEST_OF_HALF)]


def to_hold_back(change: Change, training: np.ndarray) -> np.ndarray:
    """A mask of the `--auto` actions that would empty a class, or take too much of it."""
    actions, labels = change.actions, change.rows["original_label"]
    cells = pd.MultiIndex.from_arrays([labels, sides_of(change.rows["split"])])
    in_emptied, lossy = (
        cells.isin(change.emptied()),
        labels.isin(change.large_losses(training).index),
    )
    relabelled, loses = actions.auto_label, actions.auto_drop & (actions.reason != "copy")
    first = (relabelled & (in_emptied | labels.isin(change.drained(training)))) | (
        loses & (in_emptied | lossy)
    )
    # The drop of a leaking copy is held back last, and only if its class would still be empty.
    return np.asarray(first if first.any() else actions.auto_drop & in_emptied)


def about_classes(change: Change, splits: pd.Series) -> Iterator[str]:
    """`splits` are those of the result."""
    table = change.table
    left = table[table["stays"] & (table["after"] != "")]
    classes, sides = set(left["after"].unique()), sides_of(splits)
    if gone := sorted(set(table["before"].unique()) - classes - {""}):
        yield f"No image is left in {count(len(gone), 'class', 'classes')}: {some(gone)}."
    for side, labels in left["after"].groupby(sides[left.index]):
        if lacking := sorted(classes - set(labels.unique())):
            name = splits[sides == side].max() or side
            yield f"The split {name!r} has no image of {some(lacking)}."
    if classes:
        had = table["side"][table["before"] != ""].unique()
        for side in sorted(set(had) - set(sides[left.index])):
            yield f"No labelled image is left in the split {side!r}."
    # Where there are classes, the images with no label are not one of them.
    skipped = [*gone, ""] if classes else gone
    losses = change.large_losses(np.ones(len(splits), bool)).drop(skipped, errors="ignore")
    if len(losses):
        shares = [f"{share:.0%} of {some([name])}" for name, share in losses.head(4).items()]
        more = f", and of {len(losses) - 4:,} more" * (len(losses) > 4)
        what = "the images" if list(losses.index) == [""] else "a class"
        yield f"An unusually large share of {what} is dropped: {', '.join(shares)}{more}."


def about_copies(change: Change) -> Iterator[str]:
    rows, actions = change.rows, change.actions
    table = change.table.assign(
        path=rows["path"], reason=pd.Series(actions.reason), sound=rows["defects"] == ""
    )
    table = table[rows["copy_of"][table.index] < 0]  # The reference has those pictures.
    if actions.last_copy.any():
        yield (
            f"Kept {count(actions.last_copy.sum(), 'file')} called spare, since no other usable "
            f"file of the picture is left: {some(rows['path'][actions.last_copy])}."
        )
    copied = table["group"].duplicated(keep=False)
    if len(alone := table["path"][~copied & (table["reason"] == "copy")]):
        yield f"These are dropped as spare, but no copy of them is known: {some(alone)}."
    table = table[copied]
    left = table[table["stays"]]
    as_a_file = table["reason"].isin(["dropped", "copy"]) & table["sound"]
    if len(lost := table["path"][as_a_file & ~table["group"].isin(left["group"])]):
        yield f"Every copy of these pictures is dropped or gone: {some(lost)}."
    flawed = ~left.groupby("group")["sound"].transform("any")
    if len(poor := left["path"][flawed & left["group"].isin(table["group"][as_a_file])]):
        yield f"These files have a defect, and a copy without one is dropped: {some(poor)}."
    by_hand = table["group"][(table["reason"] == "dropped") & ~actions.by_model[table.index]]
    if len(twins := left["path"][left["group"].isin(by_hand)]):
        yield (
            f"Copies of dropped images remain: {some(twins)}. To drop an image with all its "
            "copies, answer off-topic."
        )
    left = left[left["after"] != ""]
    if len(torn := left["path"][left.groupby("group")["after"].transform("nunique") > 1]):
        yield (
            f"Copies stay under different labels: {some(torn)}. Review them, or use apply --drop "
            "copies."
        )


def about_held_out(change: Change) -> Iterator[str]:
    """An answer about a training image also reaches its copies in validation and test splits."""
    rows, actions = change.rows, change.actions
    differs = (actions.label != rows["original_label"]) | mask(rows, actions.edited)
    changed = held_out(rows["split"]) & actions.stays & differs
    changed &= actions.why != "misspelt"
    if changed.any():
        yield (
            f"Answers or flags change {count(changed.sum(), 'label')} in the source's validation "
            f"or test split: {some(rows['path'][changed])}."
        )


def about_files(change: Change) -> Iterator[str]:
    rows = change.rows[np.isin(change.actions.reason, ["missing", "unreadable", "unlabeled"])]
    if len(rows):
        cause = rows["note"].mode()[0]
        yield (
            f"Left out of the result: {count(len(rows), 'image')} missing, unreadable or without "
            f"a label. The commonest cause is {some([cause])}: "
            f"{some(rows['path'][rows['note'] == cause], 3)}."
        )


def about_sides(
    paths: pd.Series, sides: np.ndarray, groups: np.ndarray, bound: np.ndarray
) -> Iterator[str]:
    """The arguments cover the rows that stay. Relatives that must not be parted share `bound`."""
    copies = on_two_sides(groups, sides)
    for leaks, what in ((copies, "Copies"), (on_two_sides(bound, sides) & ~copies, "Relatives")):
        if leaks.any():
            yield (
                f"{what} lie on two sides of the split, which makes a test score too high: "
                f"{some(paths[leaks])}. apply --drop leaks leaves each on one side."
            )


def about_groups(column: str, values: np.ndarray, sides: np.ndarray) -> Iterator[str]:
    if len(both := pd.unique(values[(values != "") & on_two_sides(values, sides)])):
        yield (
            f"--group-column {column}: the source has {some(both)} on two sides of its split, and "
            "no image was moved. To split afresh, remove the source's split column."
        )
