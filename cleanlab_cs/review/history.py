"""The answers that stand, to search through and to take back one at a time."""

from typing import Any

from cleanlab_cs.cleaning.answers.answer import REACH_COPIES
from cleanlab_cs.cleaning.answers.journal import Entry, part_of
from cleanlab_cs.review import words
from cleanlab_cs.review.state import ReviewState


def found(now: ReviewState, search: str) -> list[Entry]:
    """Newest first, those that hold every word of `search`, as they are shown or as stored."""
    run, wanted = now.run, search.casefold().split()

    def text(entry: Entry) -> str:
        stored = [entry[key] or "" for key in ("path", "action", "label", "was")]
        shown = words.answer(run, entry), words.saved(run, now.standing, entry["row"])
        return " ".join([*stored, *shown, *map(run.shown, stored[2:])]).casefold()

    newest = now.standing.answers[::-1]
    return [e for e in newest if all(map(text(e).__contains__, wanted))] if wanted else newest


def answers_on(now: ReviewState, row: int) -> list[dict[str, Any]]:
    """Each of the row's own answers in words, with the decisions that take it back."""
    return [
        {
            "text": words.answer(now.run, entry),
            "take_back": [_clear(now, e) for e in _under(now, entry)],
        }
        for entry in now.own_answers(row)
    ]


def _under(now: ReviewState, entry: Entry) -> list[Entry]:
    """The entry, and the answers on copies that it replaced, which must not come back."""
    if entry["action"] not in REACH_COPIES or len(now.audited.files(entry["row"])) == 1:
        return [entry]
    group = now.outcome.group
    return [entry] + [
        other
        for other in now.entries
        if group[other["row"]] == group[entry["row"]]
        and other["action"] in REACH_COPIES
        and part_of(other) == part_of(entry)
        and other not in now.own_answers(other["row"])
    ]


def _clear(now: ReviewState, entry: Entry) -> dict[str, Any]:
    where = {"row": entry["row"], "question": entry["question"], "only": entry["action"]}
    if entry["question"] == "tag":
        where["label"] = now.run.tag_names.index(part_of(entry))
    return {"action": "clear", **where, **({"box": entry["box"]} if "box" in entry else {})}
