"""Reads answers about tags: in an edited tags.csv, and in the report's two lists of tags."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import HAS_TAG, Action, Answer, about_a_tag, word_of
from cleanlab_cs.cleaning.answers.matching import Matcher, respelt
from cleanlab_cs.cleaning.image_tags import LIST_COLUMNS, ImageTags, tags_in
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.dataset.tags.cells import HAS, LACKS, state_of
from cleanlab_cs.errors import InputError

_WORDS = {"add": True, "added": True, "remove": False, "removed": False}


class _Line(NamedTuple):
    path: str
    tag: str
    given: str
    islabelissue: str
    decision: str


def is_table_of_tags(rows: pd.DataFrame, matcher: Matcher) -> bool:
    """A report may have a `tag` too, as one of its source's columns."""
    is_ours = {"given", "islabelissue"} <= set(rows) and "givenlabel" not in rows
    return "tag" in rows and (is_ours or bool(matcher.tag_names and "giventags" not in rows))


def from_table(file: Path, rows: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """An answer is a filled `decision`, or an edited `given`. The headers of `rows` are keys."""
    if not matcher.tag_names:
        raise InputError(f"{file} is about tags, and this dataset was read without --tags.")
    answers, tags_of = [], cache(matcher.tags_of)
    for line, *cells in rows.reindex(columns=_Line._fields, fill_value="").itertuples():
        each = _Line(*cells)
        # A line that an audit wrote, about an image that has left the dataset since, says nothing.
        if (own := tags_of(each.path)) or each.decision or not each.islabelissue:
            asked = Answer(each.path, HAS_TAG, f"{file.name}, line {line}", each.tag, retyped=True)
            asked = matcher.with_tag(asked)
            said = _said(each, asked, own, matcher.has_flags)
            answers += [asked._replace(action=about_a_tag(has)) for has in dict.fromkeys(said)]
    return answers


def _said(line: _Line, asked: Answer, own: list[ImageTags], has_flags: bool) -> list[bool]:
    """Whether the image has the tag, by each cell that a person has filled in."""
    given, flagged, word = _truth(line.given), _truth(line.islabelissue), column_key(line.decision)
    if line.given and given is None:
        raise InputError(
            f"{asked.origin}: {line.given!r} under given is not true or false. Correct it."
        )
    is_flagged = any(asked.label in tags.flagged for tags in own)
    had, said = {tags.answered.get(asked.label, tags.state(asked.label)) for tags in own}, []
    # A line that is flagged otherwise is from another audit, whose tags may have differed.
    if flagged in (None, is_flagged):
        said = [] if given is None or given in had else [given]
        given = next(iter(had)) if len(had) == 1 else given
        flagged = is_flagged if has_flags else flagged
    if word in _WORDS:
        return [*said, _WORDS[word]]
    if not line.decision or word_of(word) == "skip":
        return said
    is_accepted = word_of(word) == "accept"
    if not (word_of(word) == "keep" or (is_accepted and flagged is not None)):
        raise InputError(
            f"{asked.origin}: {line.decision!r} is not an answer about a tag here. Write add or "
            "remove, or in a run's tags.csv accept or keep. To drop an image, use report.csv."
        )
    return said or [bool(given) != bool(is_accepted and flagged)]


def in_report(
    cells: dict[str, str], image: dict[str, Any], word: str, matcher: Matcher, origin: str
) -> list[tuple[Action, str]]:
    """What a row of the report says, where `image` is what it said before any edit.

    An edited list names the tags that the image should have, and `accept` adds the flags to that.
    """
    if image.keys().isdisjoint(LIST_COLUMNS):
        return []

    def named(text: str) -> set[str]:
        asked = (Answer(cells["path"], HAS_TAG, origin, tag, retyped=True) for tag in tags_in(text))
        return {matcher.with_tag(each).label for each in asked}

    given, predicted = (tags_in(image.get(name, "")) for name in LIST_COLUMNS)
    lists = []
    for name, before in zip(LIST_COLUMNS, (given, predicted), strict=True):
        cell = cells.get(column_key(name))
        if name in image and cell is not None and not respelt(image[name], cell, set()):
            typed, base = named(cell), predicted if word == "accept" else before
            lists.append((base | (typed - before)) - (before - typed))
    return [
        (about_a_tag(tag in wanted), tag)
        for wanted in lists or {"keep": [given], "accept": [predicted]}.get(word, [])
        for tag in sorted((wanted ^ given) | (given ^ predicted))
    ]


@cache
def _truth(cell: str) -> bool | None:
    return state == HAS if (state := state_of(cell)) in (HAS, LACKS) else None
