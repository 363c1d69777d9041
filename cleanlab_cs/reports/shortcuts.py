"""Shortcuts, as `summary.json` holds them and as people are told of them."""

from itertools import islice, zip_longest
from typing import Any

import pandas as pd

from cleanlab_cs.errors import count, some
from cleanlab_cs.verdicts.shortcuts.judge import Shortcut

_LINES = 5


def described(found: list[Shortcut], classes: list[str], report: pd.DataFrame) -> list[Any]:
    if not found:
        return []
    paths = report.dropna(subset="embedding_row").set_index("embedding_row")["path"]

    def listed(examples: dict[int, str]) -> list[dict[str, str]]:
        return [{"path": paths[row], "value": value} for row, value in examples.items()]

    return [
        {
            "cue": each.cue,
            "class": classes[each.label],
            "auc": each.auc,
            "description": each.description,
            "share": each.share,
            "share_of_others": each.share_of_others,
            "examples": listed(each.examples),
            "other_examples": listed(each.other_examples),
        }
        for each in found
    ]


def worth_showing(summary: dict[str, Any], most: int) -> tuple[list[dict[str, Any]], int]:
    """The shortcuts to show, with each cue's best first, and how many more there are."""
    by_cue: dict[str, list[dict[str, Any]]] = {}
    for each in summary["shortcuts"]:
        by_cue.setdefault(each["cue"], []).append(each)
    # With two classes, what picks out one also picks out the other.
    turns = islice(zip_longest(*by_cue.values()), 1 if len(summary["classes"]) == 2 else None)
    found = [each for turn in turns for each in turn if each]
    return found[:most], len(found[most:])


def notice(summary: dict[str, Any]) -> str:
    """For the terminal, or "" if there is no shortcut."""
    shown, more = worth_showing(summary, _LINES)
    if not shown:
        return ""
    lines = [
        f"  {some([summary['class_names'].get(each['class'], each['class'])])}, by "
        f"{each['cue'].replace('_', ' ')} (AUC {each['auc']:.2f}). "
        f"{each['description'][0].upper()}{each['description'][1:]}."
        for each in shown
    ]
    lines += [f"  summary.json lists {count(more, 'more shortcut')}."] * bool(more)
    return "\n".join(
        [
            "Shortcuts: a model could tell these classes from the rest without seeing the subject.",
            *lines,
            "Nothing is dropped for this. report.html shows examples.",
        ]
    )
