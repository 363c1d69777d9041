"""Reads answers about tags: in an edited tags.csv, and in the report's two lists of tags."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import Action, Answer, about_a_tag
from cleanlab_cs.cleaning.answers.matching import Matcher, respelt
from cleanlab_cs.cleaning.image_tags import tags_in
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.dataset.tags.cells import HAS, LACKS, state_of
from cleanlab_cs.errors import InputError

LISTS = ("given_tags", "predicted_tags")

_COLUMNS = ["path", "tag", "given", "islabelissue", "decision"]
_WORDS = {"add": True, "added": True, "remove": False, "removed": False}


def is_table_of_tags(rows: pd.DataFrame, matcher: Matcher) -> bool:
    """A report may have a `tag` too, as one of its source's columns."""
    is_ours = {"given", "islabelissue"} <= set(rows) and "givenlabel" not in rows
    return "tag" in rows and (is_ours or bool(matcher.tag_names and "giventags" not in rows))


def from_table(file: Path, rows: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """An answer is a filled `decision`, or an edited `given`. The headers of `rows` are keys."""
    if not matcher.tag_names:
        raise InputError(f"{file} is about tags, and this dataset was read without --tags.")
    answers, tags_of, truth = [], cache(matcher.tags_of), cache(_truth)
    for line, path, tag, *cells, decision in rows.reindex(
        columns=_COLUMNS, fill_value=""
    ).itertuples():
        origin, own = f"{file.name}, line {line}", tags_of(path)
        if not decision and (own is None or not matcher.knows_tag(tag)):
            continue
        answer = matcher.with_tag(Answer(path, "has-tag", origin, tag, retyped=True))
        given, flagged = map(truth, cells)
        said = []
        # A line that is flagged otherwise is from another audit, whose tags may have differed.
        if own and flagged in (None, answer.label in own.flagged):
            had, flagged = answer.label in own.audited, answer.label in own.flagged
            said, given = [not had] * (given == (not had)), had
        word = column_key(decision)
        if word in _WORDS:
            said.append(_WORDS[word])
        elif word in ("accept", "accepted", "keep", "kept"):
            said = said or [bool(given) != (word.startswith("accept") and bool(flagged))]
        elif decision and word not in ("skip", "skipped"):
            raise InputError(
                f"{origin}: {decision!r} is not an answer about a tag. Write accept, keep, add or "
                "remove. To drop an image, write drop in report.csv."
            )
        answers += [answer._replace(action=about_a_tag(has)) for has in dict.fromkeys(said)]
    return answers


def in_report(cells: dict[str, str], image: dict[str, Any], word: str) -> list[tuple[Action, str]]:
    """What a row of the report says, where `image` is what it said before any edit.

    An edited list names the tags that the image should have. Otherwise the `word` chooses one.
    """
    given, predicted = (tags_in(image.get(name, "")) for name in LISTS)
    typed = [
        (image[n], cells[column_key(n)]) for n in LISTS if n in image and column_key(n) in cells
    ]
    edited = [tags_in(cell) for before, cell in typed if not respelt(before, cell, set())]
    return [
        (about_a_tag(tag in wanted), tag)
        for wanted in edited or {"keep": [given], "accept": [predicted]}.get(word, [])
        for tag in sorted((wanted ^ given) | (given ^ predicted))
    ]


def _truth(cell: str) -> bool | None:
    return state == HAS if (state := state_of(cell)) in (HAS, LACKS) else None
