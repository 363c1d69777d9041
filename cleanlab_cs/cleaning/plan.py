"""The plan gives each row one action, one reason and one split.

The report, the review page and `apply` all read it, so they cannot disagree.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning import batch_splits, checks, reboxing, retagging, splits
from cleanlab_cs.cleaning.actions import Actions, decide
from cleanlab_cs.cleaning.answers.outcome import Copies, Outcome, with_carried
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.copies import groups_among
from cleanlab_cs.cleaning.rows import kept, mask, rows_of, texts
from cleanlab_cs.cleaning.sides import (
    giving_way,
    on_two_sides,
    sides_of,
    similar_groups,
    too_large_to_bind,
)
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.errors import count, some


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What happens to each image. `rows` is aligned with the report, and has these columns.

    action    keep, relabel or drop
    label     its label in the result
    split     its split in the result
    reason    why it is dropped, as a key of `advice.DROPPED_AS`, or ""
    by_model  whether a verdict decided, and not a person's answer
    why       for display: that verdict in words, or where the answer came from, or ""
    keeper    the row that stays in place of a dropped copy or relative, or -1
    auto      whether the action was taken only because of `--auto`
    doubt     why it needs review, as a key of `advice.DOUBTED_AS`, or ""
    """

    rows: pd.DataFrame
    retagged: retagging.Retagged  # of the rows that stay
    open_tags: dict[int, list[str]]  # their flagged tags that nothing has settled
    reboxed: reboxing.Reboxed  # the boxes that change
    held_back: str  # the notice about sure verdicts that were not acted on, or ""
    find_notices: Callable[[], Iterator[str]]  # put off, since a review plans after every answer

    @cached_property
    def notices(self) -> list[str]:
        """What the user should be told before the result is written."""
        return list(self.find_notices())

    @property
    def stays(self) -> pd.Series:
        return self.rows["action"] != "drop"

    @property
    def needs_review(self) -> pd.Series:
        return self.rows["doubt"] != ""


def make_plan(rows: pd.DataFrame, outcome: Outcome, choices: Choices) -> Plan:
    """`rows` come from `rows_of`."""
    groups, held = outcome.group, held_out(rows["split"]).to_numpy()
    actions, withheld = _within_the_checks(rows, outcome, choices, ~held)
    similar = similar_groups(rows["similar_group"], groups)
    real = ~rows["no_picture"].to_numpy()
    # A batch's share of a class that the reference has says nothing of what is left of it.
    own = ~rows["established"].to_numpy()
    loose = too_large_to_bind(similar, groups, actions.label, actions.stays & real & ~held & own)
    bound = np.where(loose, -1 - groups, similar)
    if "leaks" in choices.drops:
        _drop_leaking_relatives(actions, rows, outcome, bound)

    # Split in the source's order. The report's order follows the verdicts, so the test labels
    # could influence a split that was drawn in it.
    stay = rows["source_row"][actions.stays].sort_values().index.to_numpy()
    column_values = None if choices.column_values is None else choices.column_values[stay]
    split = rows["split"].copy()
    strata = actions.label
    if choices.shares:
        strata = retagging.strata(rows, strata, actions.retagged)
    placed = rows["split"].iloc[stay], strata[stay], bound[stay], column_values, choices
    split.iloc[stay], notices = (
        splits.assign(*placed)
        if choices.reference is None
        else batch_splits.assign(*placed, rows["relative"].to_numpy()[stay])
    )

    held_back = ""
    if withheld.any():
        held_back = (
            f"Held back the changes to {count(withheld.sum(), 'image')}, which would have taken "
            f"too much from the classes {some(sorted(set(rows['original_label'][withheld])))}."
        )

    # The reference has images of any class that a batch's image is moved to.
    of_own = (
        own if choices.reference is None else own & (actions.label == texts(rows["original_label"]))
    )

    stays, keepers = actions.stays, _keepers(rows, actions.stays)
    retagged = {row: changes for row, changes in actions.retagged.items() if stays[row]}
    open_tags = dict(retagging.open_flags(rows, outcome, retagged, stays))
    reboxed = {row: changes for row, changes in actions.reboxed.items() if stays[row]}
    open_boxes = dict(reboxing.open_flags(rows, outcome, reboxed, stays))

    def all_notices() -> Iterator[str]:
        sides, change = sides_of(split), checks.Change(rows, groups, actions, real | ~actions.stays)
        yield from notices
        yield from filter(None, [held_back])
        yield from checks.about_files(change)
        yield from checks.about_held_out(change)
        yield from checks.about_classes(replace(change, counted=change.counted & of_own), split)
        yield from retagging.about_tags(rows, retagged, actions.stays, split)
        yield from retagging.about_copies(rows, actions.retagged, keepers[actions.reason == "copy"])
        yield from reboxing.about_copies(rows, actions.reason == "copy")
        yield from checks.about_copies(change)
        yield from checks.about_sides(rows["path"][stay], sides[stay], groups[stay], bound[stay])
        if column_values is not None:
            yield from checks.about_groups(choices.group_column, column_values, sides[stay])
        if (parted := stay[loose[stay] & on_two_sides(similar[stay], sides[stay])]).size:
            yield (
                f"Most images of {some(sorted(set(actions.label[parted])))} are near relatives, "
                "such as frames of one scene, so they lie on both sides of the split. A score on "
                "them will be too high. --group-column keeps known groups together."
            )

    relabelled = (actions.label != texts(rows["original_label"])) | mask(rows, actions.edited)
    action = np.select([~actions.stays, relabelled], ["drop", "relabel"], "keep")
    table = {
        "action": action,
        "label": actions.label,
        "split": split,
        "reason": actions.reason,
        "by_model": actions.by_model,
        "why": actions.why,
        "keeper": keepers,
        "auto": np.where(actions.stays, actions.auto_label, actions.auto_drop),
        "doubt": _doubts(rows, outcome, actions, split, bound, open_tags, open_boxes),
    }
    return Plan(
        rows=pd.DataFrame(table),
        retagged=retagged,
        open_tags=open_tags,
        reboxed=reboxed,
        held_back=held_back,
        find_notices=all_notices,
    )


def with_auto_columns(report: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """Add `auto_action` and `needs_review`, which say what `clean` does before any review."""
    rows = rows_of(report, files)
    outcome = with_carried(rows, [], Copies(rows["digest"], rows["duplicate_group"]))
    plan = make_plan(rows, outcome, Choices(auto=True))
    return report.assign(
        auto_action=plan.rows["action"].astype(str), needs_review=plan.needs_review
    )


def _within_the_checks(
    rows: pd.DataFrame,
    outcome: Outcome,
    choices: Choices,
    training: np.ndarray,
) -> tuple[Actions, np.ndarray]:
    """The actions, and a mask of the rows on which an `--auto` action was held back.

    Holding some actions back can make others harmful, so it repeats until none is.
    """
    withheld, real = mask(rows, ()), ~(rows["no_picture"] | rows["established"]).to_numpy()
    while True:
        actions = decide(rows, outcome, choices, ~withheld & choices.auto)
        if not (actions.auto_label | actions.auto_drop).any():
            return actions, withheld
        harmful = checks.to_hold_back(checks.Change(rows, outcome.group, actions, real), training)
        if not harmful.any():
            return actions, withheld
        withheld = withheld | harmful


def _drop_leaking_relatives(
    actions: Actions, rows: pd.DataFrame, outcome: Outcome, bound: np.ndarray
) -> None:
    free = (
        ~rows["changed"].to_numpy() & ~mask(rows, outcome.conflicts) & ~kept(rows, outcome, "copy")
    )
    leaking = giving_way(rows["split"], bound, actions.stays & ~rows["sure_defect"].to_numpy())
    leaking = leaking | rows["is_leak_of_old"].to_numpy() & actions.stays
    actions.drop(leaking & free, "leak", "a near relative lies in another split")


def _keepers(rows: pd.DataFrame, stays: np.ndarray) -> pd.Series:
    """For each row, the best of its copies that stays, or else of its relatives, or else -1."""
    columns = rows[["copy_rank", "duplicate_group", "similar_group"]]
    left = columns[stays].dropna(thresh=2).sort_values("copy_rank", kind="stable")
    copy, relative = (
        rows[group]
        .dropna()
        .map(left.index.to_series().groupby(left[group]).first())
        .astype(float)
        .reindex(rows.index)
        for group in ("duplicate_group", "similar_group")
    )
    return copy.fillna(relative).fillna(-1).astype(int)


def _doubts(
    rows: pd.DataFrame,
    outcome: Outcome,
    actions: Actions,
    split: pd.Series,
    bound: np.ndarray,
    open_tags: Collection[int],
    open_boxes: Collection[int],
) -> np.ndarray:
    """For each row that stays, its first flag that no action or answer has settled."""
    live = actions.stays & ~(rows["changed"] | rows["no_picture"]).to_numpy()
    answered, wanted = mask(rows, outcome.labels), kept(rows, outcome, "copy")
    on_topic, junk = kept(rows, outcome, "topic"), rows["off_topic_probability"].fillna(0)
    # If a person says that an image is on topic, its label is in doubt only where another class
    # is still more likely than the given one.
    doubted = rows["is_label_issue"] & (
        ~(on_topic & rows["is_off_topic"]) | (rows["error_probability"] - junk > (1 - junk) / 2)
    )
    copies = groups_among(outcome.group, rows["copy_rank"].to_numpy(), live)
    spare = mask(rows, [row for members in copies for row in members[1:]])
    as_given = actions.label == texts(rows["given_label"])
    as_given |= (actions.why == "misspelt") & (actions.label != texts(rows["predicted_label"]))
    cases = {
        "off-topic": rows["is_off_topic"] & ~on_topic,
        "label": (doubted & ~answered & as_given) | mask(rows, outcome.conflicts),
        "tag": mask(rows, open_tags),
        "box": mask(rows, open_boxes),
        "defect": (rows["defects"] != "") & ~kept(rows, outcome, "defect"),
        "copy": (spare | (rows["copy_of"] >= 0)) & ~wanted,
        "leak": giving_way(split, bound, live) & ~wanted,
    }
    doubts = np.select([np.asarray(case) & live for case in cases.values()], list(cases), "")
    return np.where(actions.stays & rows["no_picture"], "unreadable", doubts)
