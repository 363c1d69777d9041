"""The rules that combine answers into one outcome for each row.

The review page, `apply` and `audit --decisions` all use them.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import (
    ABOUT_A_TAG,
    DROPS_THE_FILE,
    REACH_COPIES,
    Answer,
    about_a_tag,
)
from cleanlab_cs.cleaning.answers.journal import Entry, answers_of, part_of

Placed = list[tuple[int, Answer]]  # each with the row that it is about

# The later answers, about any file of a duplicate group, that replace an earlier one.
_REPLACED_BY = {
    "label": ("label", "off-topic"),
    "off-topic": ("label", "on-topic", "off-topic"),
    "on-topic": ("off-topic",),
    **dict.fromkeys(ABOUT_A_TAG, ABOUT_A_TAG),
}
_CARRIED = "audit --decisions"  # the origin of an answer that the run was audited with


@dataclass(frozen=True)
class Outcome:
    """What people have decided. Each mapping is keyed by row."""

    group: np.ndarray  # a number for each row, which copies share
    labels: dict[int, Answer] = field(default_factory=dict)
    dropped: dict[int, Answer] = field(default_factory=dict)
    kept: dict[int, set[str]] = field(default_factory=dict)  # topic, copy, distinct or defect
    conflicts: dict[int, list[Answer]] = field(default_factory=dict)  # nothing changes for these
    tags: dict[int, dict[str, Answer]] = field(default_factory=dict)  # by row and tag
    boxes: dict[int, dict[str, Answer]] = field(default_factory=dict)  # by row and key

    @property
    def decides_anything(self) -> bool:
        return any((self.labels, self.dropped, self.kept, self.tags, self.boxes))

    def is_kept(self, row: int, question: str) -> bool:
        return question in self.kept.get(row, ())


class Copies:
    """Which rows show the same image: the audit's duplicate groups, or else identical files."""

    def __init__(self, digests: pd.Series, duplicate_group: pd.Series | None = None) -> None:
        rows = np.arange(len(digests))
        self.same_bytes = np.where(digests == "", len(rows) + rows, pd.factorize(digests)[0])
        numbers = (
            np.full(len(rows), -1)
            if duplicate_group is None
            else duplicate_group.fillna(-1).to_numpy(int)
        )
        self._grouped = np.where(numbers < 0, self.same_bytes, 2 * len(rows) + numbers)

    def groups(self, distinct: list[int]) -> np.ndarray:
        """A group number for each row. A person has said that the `distinct` rows are no copies."""
        if not distinct:
            return self._grouped
        apart = np.isin(self.same_bytes, self.same_bytes[distinct])
        return np.where(apart, self.same_bytes, self._grouped)


def in_force(entries: list[Entry], copies: Copies) -> list[Entry]:
    """The review page's answers, without those that a later answer about a copy has replaced."""
    entries = [entry for entry in entries if entry["action"] != "skip"]
    group = copies.groups([e["row"] for e in entries if e["action"] == "distinct"])
    held = []
    later: dict[tuple[int, str], set[tuple[str, bool]]] = {}
    for entry in reversed(entries):
        row, action, per_file = entry["row"], entry["action"], entry["per_file"]
        said = later.setdefault((group[row], part_of(entry)), set())
        rivals = {other for other, also_per_file in said if not (per_file and also_per_file)}
        if rivals.isdisjoint(_REPLACED_BY.get(action, ())):
            held.append(entry)
        said.add((action, per_file))
    return held[::-1]


def from_journal(entries: list[Entry]) -> Placed:
    """`entries` come from `in_force`."""
    return [
        (entry["row"], answer._replace(row=entry["row"], per_file=entry["per_file"]))
        for entry, answer in zip(entries, answers_of(entries), strict=True)
    ]


def with_carried(rows: pd.DataFrame, placed: Placed, copies: Copies) -> Outcome:
    """The outcome of new answers, together with those that `audit --decisions` carried over.

    A new answer replaces a carried one. `rows` come from `rows_of`.
    """
    now, answered = settle(placed, copies), {row for row, _ in placed}
    reached = {*now.labels, *now.dropped, *now.conflicts}
    earlier = rows[["path", "given_label", "answer"]].iloc[np.flatnonzero(rows["reviewed"])]
    carried = [
        (row, Answer(path, action, _CARRIED, label if action == "label" else "", per_file=True))
        for row, path, label, action in earlier.itertuples()
        # A label given to a copy does not bring back a file that a person dropped.
        if row not in (answered if action == "drop" else reached)
    ]
    outcome = settle(placed + carried, copies) if carried else now
    for row, words in rows["kept"][rows["kept"] != ""].items():
        outcome.kept.setdefault(row, set()).update(words.split())
    for row, own in rows["tags"][rows["tags_in_question"]].items():
        for tag, has in own.answered.items():
            answer = Answer(rows["path"].iat[row], about_a_tag(has), _CARRIED, tag)
            outcome.tags.setdefault(row, {}).setdefault(tag, answer)
    for row, boxes in rows["boxes"][rows["boxes_in_question"]].items():
        for key, box in boxes.answered.items():
            answer = Answer(rows["path"].iat[row], "box", _CARRIED).about_box(key, box)
            outcome.boxes.setdefault(row, {}).setdefault(key, answer)
    return outcome


def settle(placed: Placed, copies: Copies) -> Outcome:
    """Combine the answers. Where they contradict each other, the row is left unchanged."""
    group = copies.groups([row for row, answer in placed if answer.action == "distinct"])
    outcome, by_group, by_row = Outcome(group), dict[int, Placed](), dict[int, list[Answer]]()
    for row, answer in placed:
        if not answer.for_copies:
            by_row.setdefault(row, []).append(answer)
        if answer.action in REACH_COPIES:
            by_group.setdefault(group[row], []).append((row, answer))
    members: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.isin(group, list(by_group))).tolist():
        members.setdefault(group[row], []).append(row)
    for key, answers in by_group.items():
        of_tags = [answer for _, answer in answers if answer.action in ABOUT_A_TAG]
        if others := [each for each in answers if each[1].action not in ABOUT_A_TAG]:
            _settle_group(members[key], others, outcome)
        _settle_tags(members[key], of_tags, outcome)
    for row, own in by_row.items():
        _settle_file(row, own, outcome)
        _settle_boxes(row, [answer for answer in own if answer.box], outcome)
    return outcome


def as_answers(outcome: Outcome, images: pd.DataFrame) -> list[Answer]:
    """The outcome as explicit answers for every row that it affects, to use on another run.

    `images` has each row's `path`, `digest` and `original_label`.
    """
    paths, digests, before = (
        images[name].tolist() for name in ("path", "digest", "original_label")
    )
    left = Counter(digests) - Counter(digests[row] for row in outcome.dropped)
    stay = (row for row, digest in enumerate(digests) if digest and row not in outcome.dropped)
    keepers = {outcome.group[row]: digests[row] for row in stay}
    actions = {"topic": "on-topic", "copy": "keep-copy", "distinct": "distinct", "defect": "usable"}
    placed: Placed = [*outcome.dropped.items()]
    placed += [(row, a) for row, a in outcome.labels.items() if row not in outcome.dropped]
    for parts in (outcome.tags, outcome.boxes):
        placed += [(row, a) for row, answers in parts.items() for a in answers.values()]
    placed += [(row, a) for row, answers in outcome.conflicts.items() for a in answers]
    placed += [
        (row, Answer("", actions[word], "an earlier decision"))  # type: ignore[arg-type]
        for row, words in outcome.kept.items()
        for word in sorted(words)
        if row not in outcome.dropped
    ]
    return [
        a._replace(
            path=paths[r],
            digest=digests[r],
            was=before[r],
            row=None,
            for_copies=False,
            copies_left=left[digests[r]],
            keeper=keepers.get(outcome.group[r], ""),
        )
        for r, a in placed
    ]


def _settle_group(rows: list[int], answers: Placed, outcome: Outcome) -> None:
    labels = [(row, answer) for row, answer in answers if answer.action == "label"]
    off_topic = [answer for _, answer in answers if answer.action == "off-topic"]
    disagree = len({answer.label for _, answer in labels}) > 1
    if (disagree and not all(a.per_file for _, a in labels)) or 0 < len(off_topic) < len(answers):
        outcome.conflicts.update({row: [answer for _, answer in answers] for row in rows})
    elif off_topic:
        outcome.dropped.update(dict.fromkeys(rows, _joined(off_topic)))
    else:
        for row in rows:
            outcome.kept[row] = {"topic"}
            if labels:
                own = dict(labels).get(row, labels[-1][1])
                outcome.labels[row] = own if disagree else _joined([a for _, a in labels])


def _settle_tags(rows: list[int], answers: list[Answer], outcome: Outcome) -> None:
    by_tag: dict[str, list[Answer]] = {}
    for answer in answers:
        by_tag.setdefault(answer.label, []).append(answer)
    if any(len({answer.action for answer in own}) > 1 for own in by_tag.values()):
        outcome.conflicts.update({row: outcome.conflicts.get(row, []) + answers for row in rows})
    elif by_tag:
        outcome.tags.update({r: {tag: _joined(own) for tag, own in by_tag.items()} for r in rows})


def _settle_boxes(row: int, answers: list[Answer], outcome: Outcome) -> None:
    by_key: dict[str, list[Answer]] = {}
    for answer in answers:
        by_key.setdefault(answer.box, []).append(answer)
    for key, own in by_key.items():
        if len({answer.drawn for answer in own}) > 1:
            outcome.conflicts[row] = outcome.conflicts.get(row, []) + own
        else:
            outcome.boxes.setdefault(row, {})[key] = _joined(own)


def _settle_file(row: int, answers: list[Answer], outcome: Outcome) -> None:
    actions = {answer.action for answer in answers}
    opposed = [
        {"drop", "label"},
        {"spare", "keep-copy"},
        {"spare", "distinct"},
        {"unusable", "usable"},
    ]
    if any(pair <= actions for pair in opposed):
        outcome.conflicts[row] = answers
        outcome.labels.pop(row, None)
    elif drops := [answer for answer in answers if answer.action in DROPS_THE_FILE]:
        # A spare file is kept if it turns out to be the last copy, so other reasons come first.
        drops.sort(key=lambda answer: answer.action == "spare")
        outcome.dropped.setdefault(row, _joined(drops))
    words = {"keep-copy": {"copy"}, "distinct": {"copy", "distinct"}, "usable": {"defect"}}
    for action in actions & set(words):
        outcome.kept.setdefault(row, set()).update(words[action])


def _joined(answers: list[Answer]) -> Answer:
    return answers[0]._replace(origin="; ".join(dict.fromkeys(answer.origin for answer in answers)))
