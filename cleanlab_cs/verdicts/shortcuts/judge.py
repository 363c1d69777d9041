"""Classes that can be told from the rest without looking at the subject.

`cues.py` lists what is tried, and `rules.py` says whether one cue picks out one class. This file
chooses what is worth telling. Its numbers were chosen by hand, like those of `rules.py`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.verdicts.shortcuts.cues import Cue, cues_of
from cleanlab_cs.verdicts.shortcuts.rules import Rule, auc, cells_of, strong_rule

_FEWEST = 8  # images in a class
_TRIES = 100_000  # for each class: chance may give a rule as good once in so many tries
_EXAMPLES, _LISTED = 4, 4
_RESCALED = 0.7, 2  # a size beyond these factors is no side effect of a crop or a frame
_PREFERENCE = 0.02  # the AUC that a cue must add to displace the one before it


class Shortcut(NamedTuple):
    cue: str
    label: int
    auc: float  # against the other classes
    description: str
    share: float  # of the class, that the description fits
    share_of_others: float
    examples: dict[int, str]  # rows of the class that it fits, and their values in words
    other_examples: dict[int, str]  # rows of the other classes that it does not fit


class _Found(NamedTuple):
    cue: Cue
    cells: np.ndarray  # each image's
    rule: Rule
    causes: set[str]
    merit: float


def judge_shortcuts(measures: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> list[Shortcut]:
    """The shortcuts among `rows`, which should hold each picture once. The plainest come first.

    `measures` has a record of `dataset.measures.MEASURES` for each image.
    """
    given, found = labels[rows], dict[int, list[_Found]]()
    if len(np.unique(given)) < 2:
        return []
    cues = cues_of(measures[rows])
    kinds = list(dict.fromkeys((cue.name, cue.natural) for cue in cues))
    for number, cue in enumerate(cues):
        cells = cells_of(cue.values, bool(cue.ends))
        rank = kinds.index((cue.name, cue.natural)) + number / len(cues)
        for label, rule in _rules(cue, cells, given):
            causes, merit = set(cue.causes.split()), rule.auc - _PREFERENCE * rank
            if cue.name == "size" and cue.ends and _is_rescaled(cue, cells, rule, given == label):
                causes, merit = causes - {"canvas"}, merit + 3 * _PREFERENCE
            found.setdefault(label, []).append(_Found(cue, cells, rule, causes, merit))

    told = [(label, each) for label in found for each in _without_side_effects(found[label])]
    told.sort(key=lambda pair: -pair[1].merit)
    return [_described(each, label, given == label, rows) for label, each in told]


def _rules(cue: Cue, cells: np.ndarray, labels: np.ndarray) -> Iterator[tuple[int, Rule]]:
    """Each class that the cue picks out, unless only because the rest include such a class."""
    if not np.ptp(cells):
        return
    counts = _counts(cells, labels)
    sizes, left = counts.sum(1), counts.sum(0)
    judged = np.flatnonzero(sizes >= _FEWEST).tolist()
    surprise = np.log(_TRIES * max(len(judged), 1))
    tried = {c: strong_rule(cue, counts[c], left - counts[c], surprise) for c in judged}
    rules = {c: rule for c, rule in tried.items() if rule}
    if cue.ends and cue.natural != "no":
        rules = {c: r for c, r in rules.items() if _is_unnatural(cue, c, r, counts, labels)}

    while rules:
        # Of two sides that mirror each other, the one with the low values is named.
        first = max(rules, key=lambda c: (round(rules[c].auc, 2), rules[c].cells[0], -sizes[c]))
        rest, cells_taken = left - counts[first], rules[first].cells
        if rest.any() and not strong_rule(cue, counts[first], rest, surprise):
            del rules[first]
            continue
        for label in [c for c in rules if c == first or counts[c] @ cells_taken > sizes[c] / 2]:
            left = left - counts[label]
            yield label, rules.pop(label)


def _counts(cells: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """C × cells."""
    classes, width = labels.max() + 1, cells.max() + 1
    return np.bincount(labels * width + cells, minlength=classes * width).reshape(classes, width)


def _is_unnatural(cue: Cue, label: int, rule: Rule, counts: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a class's light or colour is more than its subject would explain."""
    if cue.inner is not None:
        inner = _counts(cells_of(cue.inner, True), labels)
        of_middle = abs(auc(inner[label], inner.sum(0) - inner[label]) - 0.5) + 0.5
        if 1 - rule.auc >= (1 - of_middle) / 2:
            return False
    # Where the other classes differ among themselves too, as land cover does, the subject sets it.
    others = np.delete(counts, label, axis=0)
    others = others[others.sum(1) >= _FEWEST]
    spread = np.median(abs(auc(others, others.sum(0) - others) - 0.5)) if len(others) > 1 else 0
    return bool(max(rule.auc, rule.purity) >= min(0.85 + 0.7 * spread, 0.99))


def _is_rescaled(cue: Cue, cells: np.ndarray, rule: Rule, own: np.ndarray) -> bool:
    ratio = np.median(cue.values[own & rule.cells[cells]]) / np.median(cue.values[~own])
    return not _RESCALED[0] < ratio < _RESCALED[1]


def _without_side_effects(found: list[_Found]) -> list[_Found]:
    """Of one class's cues that could have the same cause, the best."""
    kept: list[_Found] = []
    for each in sorted(found, key=lambda each: -each.merit):
        if not any(each.causes & other.causes for other in kept):
            kept.append(each)
    return kept


def _described(found: _Found, label: int, own: np.ndarray, rows: np.ndarray) -> Shortcut:
    cue, fits = found.cue, found.rule.cells[found.cells]
    share, share_of_others = float(fits[own].mean()), float(fits[~own].mean())
    end, values = _condition(cue, found.rule, cue.values[own & fits], cue.values[fits])

    def examples(mask: np.ndarray) -> dict[int, str]:
        among = np.flatnonzero(mask)
        chosen = np.random.default_rng(label).choice(
            among, min(len(among), _EXAMPLES), replace=False
        )
        return {int(rows[at]): cue.word(cue.values[at]) for at in chosen}

    description = (
        f"{share:.0%} of its images {cue.phrase.format(values)}, "
        f"against {share_of_others:.0%} of the others"
    )
    return Shortcut(
        cue=cue.name,
        label=label,
        auc=found.rule.auc,
        description=f"{end}: {description}" if end else description,
        share=share,
        share_of_others=share_of_others,
        examples=examples(own & fits),
        other_examples=examples(~own & ~fits),
    )


def _condition(cue: Cue, rule: Rule, own: np.ndarray, taken: np.ndarray) -> tuple[str, str]:
    """A word such as "smaller", if one fits, and the values that the rule takes."""
    if not cue.ends:
        words = list(dict.fromkeys(map(cue.word, pd.Series(list(own)).value_counts().index)))
        *head, last = words if len(words) <= _LISTED else [*words[: _LISTED - 1], "a few others"]
        return "", f"{', '.join(head)} or {last}" if head else last
    low, high = cue.word(taken.min()), cue.word(taken.max())
    if rule.cells[0] or rule.cells[-1]:
        bound = f"at most {high}" if rule.cells[0] else f"at least {low}"
        return cue.ends[not rule.cells[0]], low if low == high else bound
    return "", low if low == high else f"{low} to {high}"
