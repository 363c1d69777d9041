"""Groups of copies, of which one file says it all, and of relatives, which only belong together.

`proposals.py` names the pairs worth comparing, and `pairs/relation.py` compares them.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cleanlab_cs.verdicts import proposals
from cleanlab_cs.verdicts.neighbours import Neighbours
from cleanlab_cs.verdicts.pairs.relation import Comparison, Relation
from cleanlab_cs.verdicts.proposals import Pair

Compare = Callable[[list[Pair]], list[Comparison]]


class Groups(NamedTuple):
    """Arrays have one row for each image."""

    original: np.ndarray  # the first row of its copies
    similar: np.ndarray  # the first row of its copies and their relatives
    losses: np.ndarray  # its `Loss` flags against its copies: the lowest is the least edited


def first_of_each(keys: np.ndarray) -> np.ndarray:
    """For each row, the first row with its key."""
    numbers = pd.factorize(keys)[0]
    return np.unique(numbers, return_index=True)[1][numbers]


def find_groups(
    same_bytes: np.ndarray,
    neighbours: Neighbours,
    pixels: np.ndarray,
    compare: Compare,
    labels: np.ndarray | None = None,
) -> Groups:
    """`same_bytes` is each row's first identical file, and only such rows are among `neighbours`.

    `pixels` are 32 px copies. `labels` are numbers, or -1 where there is none that may be read.
    """
    count, known = len(same_bytes), dict[Pair, Comparison]()

    def compared(pairs: list[Pair]) -> list[Comparison]:
        new = [pair for pair in pairs if pair not in known]
        known.update(zip(new, compare(new) if new else (), strict=True))
        return [known[pair] for pair in pairs]

    def linked(least: Relation) -> list[Pair]:
        return [pair for pair, found in known.items() if found.relation >= least]

    distinct = np.unique(same_bytes)
    layouts = proposals.layouts(pixels)
    proposed = proposals.by_features(neighbours, distinct) | proposals.by_layout(layouts, distinct)
    compared(sorted(proposed | proposals.by_bars(neighbours, pixels, distinct)))
    # A camera's frames first gather by subject. Those groups then meet through their first rows.
    similar, before = _components(count, linked(Relation.RELATIVES)), count
    while 1 < len(firsts := np.flatnonzero(np.bincount(similar) > 1)) < before:
        compared(sorted(proposals.by_layout(layouts, firsts)))
        similar, before = _components(count, linked(Relation.RELATIVES)), len(firsts)

    links = linked(Relation.EDITED_COPY)
    classes: dict[int, set[int]] = {row: set() for pair in links for row in pair}
    if labels is not None:
        for row in np.flatnonzero(np.isin(same_bytes, list(classes)) & (labels >= 0)):
            classes[same_bytes[row]].add(labels[row])
    hubs = _stars(links, _losses(count, known, links), classes, compared)
    inside = [(a, b) for a, b in linked(Relation.EDITED_COPY) if hubs[a] == hubs[b]]
    return Groups(
        original=first_of_each(hubs[same_bytes]),
        similar=first_of_each(similar[same_bytes]),
        losses=_losses(count, known, inside)[same_bytes],
    )


def _components(count: int, links: list[Pair]) -> np.ndarray:
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), (count, count))
    return first_of_each(connected_components(graph, directed=False)[1])


def _losses(count: int, known: dict[Pair, Comparison], pairs: Iterable[Pair]) -> np.ndarray:
    losses = np.zeros(count, int)
    for pair in pairs:
        losses[list(pair)] |= known[pair].losses
    return losses


def _stars(
    links: list[Pair], losses: np.ndarray, classes: dict[int, set[int]], compare: Compare
) -> np.ndarray:
    """Each row's hub, which is the least edited file of its group.

    Every member must be a copy of the hub itself. So slow drift cannot chain, and a thumbnail
    that fits two different pages cannot join them.
    """
    linked: dict[int, set[int]] = {}
    for a, b in links:
        linked.setdefault(a, set()).add(b)
        linked.setdefault(b, set()).add(a)
    hubs, free = np.arange(len(losses)), set(linked)
    for hub in sorted(linked, key=lambda row: (losses[row], -len(linked[row]), row)):
        joined, tried, labels = {hub} & free, {hub}, set(classes[hub])
        while joined:
            free -= joined
            hubs[list(joined)] = hub
            reached = sorted({other for row in joined for other in linked[row] & free} - tried)
            tried.update(reached)
            found = compare([(min(hub, row), max(hub, row)) for row in reached])
            joined = set()
            for row, (relation, _) in sorted(
                zip(reached, found, strict=True), key=lambda each: -each[1].relation
            ):
                # An edit can make another label right, as mirroring does for a left turn.
                agrees = not labels or not classes[row] or bool(labels & classes[row])
                if relation >= (Relation.EDITED_COPY if agrees else Relation.PLAIN_COPY):
                    joined.add(row)
                    labels |= classes[row]
    return hubs


def group_numbers(original: np.ndarray) -> pd.Series:
    """1, 2, ... shared by the copies of a picture, and empty for a picture with none."""
    copied = np.bincount(original)[original] > 1
    return pd.Series(original).where(copied).rank(method="dense").astype("Int64")


def one_of_each(original: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of `rows`, those to train on: one copy a picture, and none where the labels disagree."""
    table = pd.DataFrame({"picture": original[rows], "label": labels[rows]})
    agreed = table.groupby("picture")["label"].transform("nunique") == 1
    # A class made only of disputed copies must still be learnt.
    needed = ~table["label"].isin(table["label"][agreed].unique())
    return rows[((agreed | needed) & ~table.duplicated()).to_numpy()]
