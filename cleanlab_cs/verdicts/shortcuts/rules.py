"""Finding a rule on one cue, such as "at most 96 px", that picks a class out from the rest.

A cue's values are sorted into cells, so the search works on counts, whatever the dataset's size.
The numbers were chosen by hand, on the sets that `benchmarks/shortcuts.py` names.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import binom, rel_entr

from cleanlab_cs.verdicts.shortcuts.cues import Cue

_CELLS = 256
_COMMON = 0.02  # the share of a class that must have a value, for a rule to list it


class Bar(NamedTuple):
    """A rule is strong if it picks out the whole class, or else a large part of it very purely."""

    auc: float  # for the whole class
    part: float  # the share of the class that the rule takes, less its share of the rest
    times: float  # the least ratio of those two shares


_BARS = {  # by `Cue.natural`
    "no": Bar(0.75, 0.25, 10),
    "backdrop": Bar(0.85, 0.3, 20),
    "exposure": Bar(0.9, 0.35, 30),
    "light": Bar(0.92, 0.7, 30),
    "colour": Bar(0.97, 0.85, 30),
}


class Rule(NamedTuple):
    cells: np.ndarray  # the mask of those that it takes
    auc: float
    purity: float  # the class's share of what it takes, if the class were as large as the rest


def cells_of(values: np.ndarray, ordered: bool) -> np.ndarray:
    """Each value's cell. Values with no order have one each, but the rare ones share cell 0."""
    codes, distinct = pd.factorize(values, sort=True)
    counts = np.bincount(codes)
    if ordered:
        middles = (counts.cumsum() - counts / 2) * _CELLS // len(values)
        kept = distinct if len(distinct) <= _CELLS else middles
        return np.unique(kept, return_inverse=True)[1][codes]
    common = np.argsort(-counts, kind="stable")[: min(_CELLS, (counts > 1).sum())]
    cell = np.zeros(len(counts), int)
    cell[common] = 1 + np.arange(len(common))
    return cell[codes]


def auc(own: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """From counts by ordered cell: the chance that an own image is the higher, with ties halved."""
    below = rest.cumsum(-1) - rest / 2
    return (own * below).sum(-1) / np.maximum(own.sum(-1) * rest.sum(-1), 1)


def strong_rule(cue: Cue, own: np.ndarray, rest: np.ndarray, surprise: float) -> Rule | None:
    """The best rule that is both strong and no accident, if there is one.

    `own` and `rest` are counts by cell. Chance may give such a rule once in e ** `surprise` tries.
    """
    n, m = own.sum(), rest.sum()
    if not m:
        return None
    higher = float(auc(own, rest))
    ranked = max(higher, 1 - higher)
    if cue.ends:
        starts, stops = _ranges(own / n - rest / m, higher > 0.5, cue.natural == "no")
        own_sums, rest_sums = np.append(0, own.cumsum()), np.append(0, rest.cumsum())
        p, q = (own_sums[stops] - own_sums[starts]) / n, (rest_sums[stops] - rest_sums[starts]) / m
    else:
        masks, p, q = _sets(own, rest)
        # There are many more sets of cells to choose from than ranges.
        surprise += np.log(binom(len(own), masks[0].sum()))

    # The best of many rules flatters a small class, so its lead is cut by a standard error.
    gap = p - q - np.sqrt(np.abs(p * (1 - p) / n + q * (1 - q) / m))
    bar = _BARS[cue.natural]
    is_graded = cue.ends and cue.natural != "no"
    is_whole = (ranked >= bar.auc) & (gap > 0.5) if is_graded else (1 + gap) / 2 >= bar.auc
    strong = is_whole | ((gap >= bar.part) & (p >= bar.times * q))
    if not strong.any():
        return None
    both = (n * p + m * q) / (n + m)
    strong &= n * _divergence(p, both) + m * _divergence(q, both) >= surprise
    if not strong.any():
        return None
    best = np.where(strong, p - q, -1).argmax()
    of_rule, purity = float(1 + p[best] - q[best]) / 2, float(p[best] / (p[best] + q[best]))
    if not cue.ends:
        return Rule(masks[best], of_rule, purity)
    cells = np.arange(len(own))
    return Rule((starts[best] <= cells) & (cells < stops[best]), max(ranked, of_rule), purity)


def _ranges(lead: np.ndarray, is_higher: bool, any_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where each range of cells to try starts and stops. `lead` is the class's, by cell."""
    cuts = np.arange(1, len(lead))
    low, high = [0 * cuts, cuts], [cuts, 0 * cuts + len(lead)]
    if not any_range:
        starts, stops = high if is_higher else low
        return starts, stops
    sums = np.append(0, lead.cumsum())
    stop = (sums - np.minimum.accumulate(sums)).argmax()
    start = sums[: stop + 1].argmin()
    # A range with two ends is harder to read, so it must do clearly better than one with one end.
    between = [[[start], [stop]]] * int(sums[stop] - sums[start] > np.abs(sums).max() + 0.05)
    starts, stops = np.hstack([low, high, *between])
    return starts, stops


def _sets(own: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells where the class is commoner, and much commoner, and the shares that they take.

    Each image is judged by the cells that would be chosen without it.
    """
    n, m, times = own.sum(), rest.sum(), np.array([[1], [5]])
    named, least = np.arange(len(own)) > 0, max(_COMMON * n, 1)
    hits = named & (own - 1 >= least) & ((own - 1) * m > times * rest * (n - 1))
    false_hits = named & (own >= least) & (own * (m - 1) > times * (rest - 1) * n)
    return hits, hits @ own / n, false_hits @ rest / m


def _divergence(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)
