"""The words in which the review page tells what is saved, what is automatic and what will happen.

All are read off the plan, so the page cannot promise one thing while `apply` does another.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from cleanlab_cs.cleaning.advice import BOX_CHANGES
from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, HAS_TAG, LACKS_TAG
from cleanlab_cs.cleaning.answers.journal import Entry, key_of
from cleanlab_cs.cleaning.consequences import Consequences
from cleanlab_cs.cleaning.rows import mask
from cleanlab_cs.cleaning.standing import Standing
from cleanlab_cs.dataset.boxes.box import Box, change_of, in_source
from cleanlab_cs.errors import count, some
from cleanlab_cs.run import Run

_HEAD, _TAIL = 12, 20
_ANSWERS = {
    "drop": "dropped",
    "spare": "spare copy",
    "unusable": "too poor",
    "usable": "usable",
    "off-topic": "off topic",
    "on-topic": "on topic",
    "keep-copy": "keep this copy",
    "distinct": "not a copy",
    HAS_TAG: "has {}",
    LACKS_TAG: "has no {}",
}
_DROPPED_AS = {"copy": " as a spare copy", "defect": " as too poor", "off-topic": " as off topic"}
_KEPT_AS = {"distinct": "not a copy", "defect": "usable", "copy": "not spare", "topic": "on topic"}
_KEEPS = {
    "distinct": "Keep: not a copy",
    "usable": "Keep: usable",
    "keep-copy": "Keep this file",
    "on-topic": "Keep: on topic",
}
# By whether the source gives the image a tag, and whether it is to have it.
_STATES = (False, True), (True, False), (True, True), (False, False)
_TO_DO = dict(zip(_STATES, ("add", "remove", "keep", "keep without"), strict=True))
_DONE = dict(zip(_STATES, ("tagged", "untagged", "kept with", "kept without"), strict=True))


def short_name(run: Run, label: str) -> str:
    """A class's name as it fits on a tile. A long one loses its middle, if it can spare it."""
    return _short_names(run).get(label, label)


@lru_cache(2)
def _short_names(run: Run) -> dict[str, str]:
    def shortened(name: str) -> str:
        return name if len(name) <= _HEAD + _TAIL + 4 else f"{name[:_HEAD]}…{name[-_TAIL:]}"

    short = {label: shortened(run.shown(label)) for label in (*run.labels, *run.tag_names)}
    uses = Counter(short.values())
    return {label: name if uses[name] == 1 else run.shown(label) for label, name in short.items()}


def answer(run: Run, entry: Entry) -> str:
    if entry["action"] == "box":
        box = Box(entry["label"], tuple(entry["corners"])) if entry["label"] else None
        return _of_boxes(run, {entry["box"]: box})
    if entry["action"] != "label":
        return _ANSWERS[entry["action"]].format(short_name(run, entry["label"] or ""))
    same = entry["label"] == run.report["original_label"].iat[entry["row"]]
    return f"{'kept' if same else 'relabelled'} as {short_name(run, entry['label'])}"


def saved(run: Run, standing: Standing, row: int) -> str:
    """What `apply` would do with the row because of people's answers, or "" if there is none."""
    actions, outcome = standing.actions, standing.outcome
    if reason := actions.reason[row]:
        return f"dropped{_DROPPED_AS.get(reason, '')}"
    if row in outcome.conflicts:
        return "unchanged, since report.csv disagrees"
    if row in outcome.labels:
        verb = "relabelled" if standing.relabelled[row] else "kept"
        return f"{verb} as {short_name(run, actions.label[row])}"
    if actions.last_copy[row]:
        return "kept as the last copy"
    keeps = (f"kept as {why}" for key, why in _KEPT_AS.items() if outcome.is_kept(row, key))
    tags = {tag: answer.action == HAS_TAG for tag, answer in outcome.tags.get(row, {}).items()}
    boxes = {key: answer.drawn for key, answer in outcome.boxes.get(row, {}).items()}
    return _of_tags(run, row, tags, _DONE) or _of_boxes(run, boxes) or next(keeps, "")


def automatic(run: Run, standing: Standing, row: int) -> str:
    """What `apply --auto` would add for the row, or ""."""
    if (change := standing.automatic[row]) == "relabel":
        plan = standing.auto_plan
        tags = {tag: each.adds for tag, each in plan.retagged.get(row, {}).items() if each.auto}
        label = short_name(run, plan.rows["label"].iat[row])
        boxes = {key: each.box for key, each in plan.reboxed.get(row, {}).items() if each.auto}
        return _of_tags(run, row, tags, _DONE) or _of_boxes(run, boxes) or f"relabelled as {label}"
    return change and f"dropped{_DROPPED_AS.get(change, '')}"


def fate(run: Run, change: Consequences, row: int, answers: list[dict[str, Any]]) -> dict[str, str]:
    """What confirming a page will do to one of its tiles, which has these `answers` of its own."""
    actions, said = change.after.actions, {each["action"] for each in answers}
    name = short_name(run, actions.label[row])
    tags = {
        run.tag_names[a["label"]]: a["action"] == HAS_TAG
        for a in answers
        if a["action"] in ABOUT_A_TAG
    }
    of_tags = _of_tags(run, row, tags, _TO_DO)
    if change.dropped[row]:
        kind, text = "drop", f"Drop{_DROPPED_AS.get(actions.reason[row], ' this file')}"
    elif change.restored[row]:
        kind, text = "keep", f"Bring back as {name}" if name else "Bring back"
    elif change.relabelled[row]:
        kind, text = "relabel", f"Relabel as {name}" if name else "Change its tags"
    elif not answers:
        kind, text = "none", "No change"
    elif actions.reason[row]:
        kind, text = "leave", "Stays dropped"
    elif row in change.after.outcome.conflicts:
        kind, text = "leave", "No change: report.csv disagrees"
    elif actions.last_copy[row]:
        kind, text = "keep", "Keep: the last copy"
    elif "box" in said:
        kind, text = "keep", "Keep its boxes"
    elif "label" in said:
        kind, text = "keep", f"Keep as {name}"
    else:
        kind, text = "keep", next((_KEEPS[each] for each in _KEEPS if each in said), "Keep")
    if of_tags and kind in ("relabel", "keep"):
        text = of_tags[0].upper() + of_tags[1:]
    is_its_own = "label" in said or bool(tags)
    by_a_copy = (kind == "relabel" and not is_its_own) or (kind != "none" and not answers)
    return {"kind": kind, "text": text + ", like its copy" * by_a_copy}


def reach(run: Run, change: Consequences, files: list[int]) -> str:
    """What a page does to those of a picture's `files` that it does not show."""
    rows = [row for row in files if change.beside[row]]
    were = {short_name(run, change.before.actions.label[row]) or "no label" for row in rows}
    ways = [
        ("drop", change.dropped, ""),
        ("bring back", change.restored, ""),
        ("relabel", change.relabelled, f" from {' or '.join(sorted(were)[:3])}" * bool(run.labels)),
    ]
    return "".join(
        f", and {verb} {count(size, 'copy', 'copies')}{more}"
        for verb, changed, more in ways
        if (size := int(changed[rows].sum()))
    )


def effect(run: Run, change: Consequences, taken_back: list[Entry]) -> str:
    """What a step has done. It names the answers that it replaced, other than `taken_back`."""
    sentences = [_to_one(run, change) if len(change.rows) == 1 else _to_many(change)]
    if beside := np.flatnonzero(change.beside).tolist():
        copies = count(len(beside), "copy", "copies")
        sentences.append(f"It also changes {copies}: {some(_states(run, change, beside), 2)}.")
    own = set(map(key_of, taken_back))
    if replaced := [entry for entry in change.replaced if key_of(entry) not in own]:
        verb = "replaces" if change.adds_answers else "takes back"
        sentences.append(f"It {verb} {named(run, replaced)}.")
    return " ".join(sentences)


def named(run: Run, entries: list[Entry]) -> str:
    listed = ", ".join(f"“{answer(run, entry)}” on {entry['path']}" for entry in entries[:3])
    more = f" and {len(entries) - 3:,} more" * (len(entries) > 3)
    return f"{count(len(entries), 'answer')}: {listed}{more}"


def _to_one(run: Run, change: Consequences) -> str:
    (row,), after = change.rows, change.after
    group = after.outcome.group
    left = int(after.stays[group == group[row]].sum()) if change.dropped[row] else 0
    copies = f" {count(left, 'copy', 'copies')} of it will stay." * bool(left)
    return f"{next(_states(run, change, [row]))}.{copies}"


def _of_tags(run: Run, row: int, tags: dict[str, bool], verbs: dict[tuple[bool, bool], str]) -> str:
    """`tags` says whether the image is to have each."""
    given = run.rows["tags"].iat[row].given
    return ", ".join(f"{verbs[t in given, has]} {short_name(run, t)}" for t, has in tags.items())


def _of_boxes(run: Run, boxes: dict[str, Box | None]) -> str:
    """`boxes` says what each is to be."""

    def in_words(key: str, box: Box | None) -> str:
        old, new = (each and run.shown(each.label) for each in (in_source(key), box))
        if not (kind := change_of(key, box)):
            return f"{old} box kept" if box else "proposed box refused"
        return f"{old or new} box {BOX_CHANGES[kind]}" + f" as {new}" * bool(
            old and new and old != new
        )

    said = Counter(in_words(*each) for each in boxes.items())
    return ", ".join(text + f" (×{size})" * (size > 1) for text, size in said.items())


def _to_many(change: Consequences) -> str:
    outcome = change.after.outcome
    kept = change.after.stays & mask(
        change.after.rows, {*outcome.kept, *outcome.tags, *outcome.boxes}
    )
    cases = change.dropped, change.restored, change.relabelled, kept
    names = ["dropped", "brought back", "relabelled", "kept"]
    kinds = np.select([each[change.rows] for each in cases], names, "unchanged")
    return ", ".join(f"{n:,} {kind}" for kind, n in Counter(kinds).most_common()) + "."


def _states(run: Run, change: Consequences, rows: list[int]) -> Iterator[str]:
    for row in rows:
        is_of_boxes = row in change.after.outcome.boxes and change.after.stays[row]
        state = saved(run, change.after, row) or "unanswered"
        yield f"{run.report['path'].iat[row]}{':' if is_of_boxes else ' is'} {state}"
