"""Decides each row's label and whether it stays.

People's answers come first, then the command's flags, and then the verdicts that are sure.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import DROP_REASONS
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.copies import groups_among, last_copies
from cleanlab_cs.cleaning.image_boxes import NO_BOXES
from cleanlab_cs.cleaning.reboxing import Reboxed, rebox
from cleanlab_cs.cleaning.retagging import Retagged, retag, tags_after
from cleanlab_cs.cleaning.rows import kept, mask, texts
from cleanlab_cs.cleaning.sides import TRAINING, sides_of
from cleanlab_cs.dataset.manifest import held_out


@dataclass(frozen=True, kw_only=True)
class Actions:
    """What is done to each image, as arrays by row of the report."""

    label: np.ndarray  # for a dropped row, the label that it would have had
    reason: np.ndarray  # why the row is dropped, or ""
    by_model: np.ndarray  # whether a verdict decided, and not a person's answer
    why: np.ndarray  # for display: the verdict in words, or where the answer came from
    auto_label: np.ndarray  # relabelled only because of `--auto`
    auto_drop: np.ndarray
    last_copy: np.ndarray  # kept although a person called it spare, as no other copy is left
    retagged: Retagged  # also for a dropped row
    reboxed: Reboxed  # likewise

    @property
    def edited(self) -> list[int]:
        """The rows whose tags or boxes change."""
        return [*self.retagged, *self.reboxed]

    @property
    def stays(self) -> np.ndarray:
        return np.asarray(self.reason == "")

    def drop(self, rows: np.ndarray | int, reason: str, why: object, auto: bool = False) -> None:
        """Drop by a verdict. `rows` indexes the arrays, and `why` is a text or a column of them."""
        self.reason[rows], self.why[rows] = (
            reason,
            why[rows] if isinstance(why, np.ndarray) else why,
        )
        self.by_model[rows], self.auto_drop[rows] = True, auto


def decide(
    rows: pd.DataFrame,
    outcome: Outcome,
    choices: Choices,
    unattended: np.ndarray,
) -> Actions:
    """`unattended` marks the rows on which a sure verdict may be acted on without an answer.

    A file that has changed since the audit, or about which answers conflict, is left as it is.
    """
    changed = rows["changed"].to_numpy()
    free = ~changed & ~mask(rows, outcome.conflicts)
    # Users score their models on the validation and test splits, so `--auto` never changes those.
    auto = unattended & free & ~held_out(rows["split"]).to_numpy()
    actions = Actions(
        retagged=retag(rows, outcome, choices.accept_above, free, auto),
        reboxed=rebox(rows, outcome, choices.accept_above, free, auto),
        label=texts(rows["original_label"]),
        reason=np.full(len(rows), "", object),
        why=np.full(len(rows), "", object),
        **{name: mask(rows, ()) for name in ("by_model", "auto_label", "auto_drop", "last_copy")},
    )
    for row in actions.edited:
        changes = actions.retagged.get(row) or actions.reboxed[row]
        actions.auto_label[row] = any(change.auto for change in changes.values())
    # A misspelt label is mended in any split, since it would add a class.
    misspelt = np.flatnonzero(unattended & free & (rows["respelt"] != "").to_numpy())
    actions.label[misspelt], actions.why[misspelt] = rows["respelt"].iloc[misspelt], "misspelt"
    actions.by_model[misspelt] = actions.auto_label[misspelt] = True
    _relabel(actions, rows, outcome, choices.accept_above, free, auto, changed)

    answers = {row: answer for row, answer in outcome.dropped.items() if not changed[row]}
    spare = mask(rows, [row for row, answer in answers.items() if answer.action == "spare"])
    actions.reason[[row for row in answers if not spare[row]]] = "answered"
    _drop_unusable(actions, rows, outcome, choices, free, auto)
    available = actions.stays & ~changed & ~rows["no_picture"].to_numpy()
    actions.last_copy[list(last_copies(rows, outcome.group, spare, available))] = True
    for row, answer in answers.items():
        if not actions.last_copy[row]:
            actions.reason[row], actions.why[row] = DROP_REASONS[answer.action], answer.origin
            actions.by_model[row] = actions.auto_drop[row] = False

    free &= ~kept(rows, outcome, "copy")
    _drop_repeats(actions, rows, choices, available & actions.stays & free, unattended)
    if {"copies", "leaks"} & choices.drops:
        live = available & actions.stays
        _drop_copies_as_asked(actions, rows, outcome, choices.drops, live, free)
    if auto.any():
        _drop_sure_copies(actions, rows, outcome, available & actions.stays, auto & free)
    return actions


def _relabel(
    actions: Actions,
    rows: pd.DataFrame,
    outcome: Outcome,
    accept_above: float | None,
    free: np.ndarray,
    auto: np.ndarray,
    changed: np.ndarray,
) -> None:
    def suggest(chosen: np.ndarray, suggestions: pd.DataFrame, is_auto: bool) -> None:
        actions.label[chosen], actions.auto_label[chosen] = suggestions["predicted_label"], is_auto
        why = [f"probability {chance:.3f}" for chance in suggestions["predicted_probability"]]
        actions.why[chosen], actions.by_model[chosen] = why, True

    sure = np.flatnonzero(auto & rows["sure_label"].to_numpy())
    suggest(sure, rows.iloc[sure], True)
    if accept_above is not None:
        # Only flagged labels change. Off-topic and unlabelled images, and those of a class too
        # small to judge, wait for a person.
        above = rows["is_label_issue"] & ~rows["is_off_topic"]
        above &= rows["predicted_probability"] > accept_above
        surest = rows[above].assign(group=outcome.group[above])
        surest = surest.sort_values("predicted_probability", kind="stable")
        surest = surest.drop_duplicates("group", keep="last").set_index("group")
        reached = np.flatnonzero(
            free & (rows["status"] == "ok") & np.isin(outcome.group, surest.index)
        )
        suggestions = surest.loc[outcome.group[reached]]
        differs = (
            suggestions["predicted_label"].to_numpy() != rows["given_label"].to_numpy()[reached]
        )
        suggest(reached[differs], suggestions[differs], False)
    for row, answer in outcome.labels.items():
        if not changed[row]:
            actions.label[row], actions.why[row] = answer.label, answer.origin
            actions.by_model[row] = actions.auto_label[row] = False


def _drop_unusable(
    actions: Actions,
    rows: pd.DataFrame,
    outcome: Outcome,
    choices: Choices,
    free: np.ndarray,
    auto: np.ndarray,
) -> None:
    def drop(chosen: np.ndarray | pd.Series, reason: str, why: object, auto: bool = False) -> None:
        found = np.flatnonzero(chosen)
        actions.drop(found[actions.reason[found] == ""], reason, why, auto)

    drop(rows["gone"], "dropped", "the file is gone")
    if choices.copies_files or choices.auto:
        # A manifest can still list a file that could not be read, so there it stays.
        still_listed = (rows["unread"] | held_out(rows["split"])) & (not choices.copies_files)
        lacking = rows["no_picture"] & ~still_listed
        for status in ("missing", "unreadable") if lacking.any() else ():
            drop(lacking & (rows["status"] == status), status, texts(rows["note"]))

    junk = free & rows["is_off_topic"].to_numpy() & ~kept(rows, outcome, "topic")
    defects = texts(rows["defects"])
    flawed = free & (rows["defects"] != "").to_numpy() & ~kept(rows, outcome, "defect")
    drop(junk & ("off-topic" in choices.drops), "off-topic", "off topic")
    drop(flawed & ("defects" in choices.drops), "defect", defects)
    # If a person gave the image a label, then its defect cannot have hidden everything.
    drop(flawed & auto & rows["sure_defect"] & ~mask(rows, outcome.labels), "defect", defects, True)
    drop(junk & auto & rows["sure_junk"], "off-topic", "off topic", True)

    if choices.as_tree and not choices.auto and not (unlabelled := actions.label == "").all():
        drop(unlabelled, "unlabeled", "it has no label")


def _drop_repeats(
    actions: Actions, rows: pd.DataFrame, choices: Choices, live: np.ndarray, unattended: np.ndarray
) -> None:
    """A copy of the reference's image gives way in any split, since the reference never does."""
    repeats, leaks = live & (rows["copy_of"] >= 0).to_numpy(), rows["is_leak_of_old"].to_numpy()
    asked = ("copies" in choices.drops) | (leaks & ("leaks" in choices.drops))
    for row in np.flatnonzero(repeats & (asked | unattended)).tolist():
        why = _of(f"the reference's {rows['repeats'].iat[row]}", leaks[row])
        actions.drop(row, "copy", why, not asked[row])


def _drop_copies_as_asked(
    actions: Actions,
    rows: pd.DataFrame,
    outcome: Outcome,
    drops: frozenset[str],
    live: np.ndarray,
    free: np.ndarray,
) -> None:
    sides, paths = sides_of(rows["split"]), rows["path"].array
    for keeper, row in _spares(rows, outcome.group, live):
        is_leak = sides[row] != sides[keeper]
        if free[row] and (is_leak or "copies" in drops):
            actions.drop(row, "copy", _of(paths[keeper], is_leak))


def _drop_sure_copies(
    actions: Actions, rows: pd.DataFrame, outcome: Outcome, live: np.ndarray, auto: np.ndarray
) -> None:
    groups, unsure, paths = outcome.group.copy(), ~rows["sure_copy"].to_numpy(), rows["path"].array
    groups[unsure] = -1 - pd.factorize(rows["digest"][unsure])[0]  # only identical files
    sides, held = sides_of(rows["split"]), held_out(rows["split"]).to_numpy()
    doubted = rows["is_label_issue"].to_numpy() & ~mask(rows, outcome.labels) & ~actions.auto_label
    tags, boxes = rows["tags"].to_numpy(), rows["boxes"].to_numpy()
    for keeper, row in _spares(rows, groups, live):
        # Where the labels differ and neither is in doubt, a person has to choose.
        settled = doubted[row] or actions.label[row] in ("", actions.label[keeper])
        own, theirs = (tags_after(tags[each], actions.retagged.get(each)) for each in (row, keeper))
        settled &= own <= theirs and tags[keeper].knows_all_that(tags[row])
        settled &= boxes[row] is NO_BOXES  # Detection sets often hold augmented copies on purpose.
        # Only a training copy gives way. Between two folds, we cannot tell which should.
        is_leak = held[keeper] and sides[row] == TRAINING
        if auto[row] and (is_leak or (settled and sides[row] == sides[keeper])):
            actions.drop(row, "copy", _of(paths[keeper], is_leak), True)


def _spares(rows: pd.DataFrame, groups: np.ndarray, live: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs of a group's keeper and one of its other files. A useless file is the last choice."""
    useless = rows["sure_defect"].to_numpy()
    for members in groups_among(groups, rows["copy_rank"].to_numpy(), live):
        keeper = min(members, key=useless.__getitem__)
        yield from ((keeper, row) for row in members if row != keeper)


def _of(keeper: str, is_leak: bool) -> str:
    return f"a {'leak' if is_leak else 'copy'} of {keeper}"
