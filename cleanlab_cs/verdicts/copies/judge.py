"""Which files are copies, and which are near relatives.

Dropping all but one of some copies loses nothing. Relatives, such as frames of one scene, all stay,
but on one side of a split.

`proposals.py` names the pairs worth comparing, `rationing.py` bounds their number, and
`pairs/relation.py` compares them.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cleanlab_cs.verdicts.copies import proposals
from cleanlab_cs.verdicts.copies.pairs.relation import Comparison, Relation
from cleanlab_cs.verdicts.copies.proposals import Pair
from cleanlab_cs.verdicts.copies.rationing import allowance, joining, joining_first, work_through
from cleanlab_cs.verdicts.features.neighbours import Neighbours

Compare = Callable[[list[Pair]], list[Comparison]]

_WORTH_THRIFT = 100  # pairs
_PATIENCE_WITH_BARS = 4  # few images have bars, and features rank their pairs poorly
_PATIENCE_WITH_A_BATCH = 0.4  # its lists hold only the pairs with a new image


class CopyVerdicts(NamedTuple):
    """Arrays have one row for each image."""

    representative: np.ndarray  # the first row among its copies
    similar: np.ndarray  # the first row among its copies and their relatives
    losses: np.ndarray  # flags for what it has lost against its copies: see `relation.Loss`
    missed_relatives: bool = False  # the search for them ended while it was still finding some


def first_of_each(keys: np.ndarray) -> np.ndarray:
    """For each row, the first row with its key."""
    numbers = pd.factorize(keys)[0]
    return np.unique(numbers, return_index=True)[1][numbers]


def judge_copies(
    same_bytes: np.ndarray,
    neighbours: Neighbours,
    pixels: np.ndarray,
    compare: Compare,
    labels: np.ndarray | None = None,
    asking: np.ndarray | None = None,
    thrifty: bool = False,
) -> CopyVerdicts:
    """Compare the pairs that look alike, and join them into groups.

    `same_bytes` holds the first row with each row's file. Only such rows are among `neighbours`.
    `pixels` are 32 px thumbnails. `labels` are numbers, or -1 where none may be read.
    With the mask `asking`, only pairs with one of its rows are proposed.
    `thrifty` skips the pairs that other copies connect, so the best file is less surely found.
    """
    count, known = len(same_bytes), dict[Pair, Comparison]()
    cut_short = False

    def compared(pairs: list[Pair]) -> list[Comparison]:
        new = [pair for pair in pairs if pair not in known]
        known.update(zip(new, compare(new) if new else (), strict=True))
        return [known[pair] for pair in pairs]

    def linked(least: Relation) -> list[Pair]:
        return [pair for pair, found in known.items() if found.relation >= least]

    def finds(pairs: np.ndarray) -> int:
        nonlocal cut_short
        if thrifty and len(pairs) > _WORTH_THRIFT:
            is_first = joining(pairs, count)
            compared(sorted((a, b) for a, b in pairs[is_first].tolist()))
            ends = _components(count, linked(Relation.EDITED_COPY))[pairs]
            pairs = pairs[is_first | (ends[:, 0] != ends[:, 1])]
        found = compared(sorted((a, b) for a, b in pairs.tolist()))
        related = sum(each.relation >= Relation.RELATIVES for each in found)
        if len(known) <= allowance(count):
            return related
        copies = sum(each.relation >= Relation.EDITED_COPY for each in found)
        cut_short |= related > copies
        return copies

    def wanted(pairs: np.ndarray) -> np.ndarray:
        return pairs if asking is None else pairs[np.isin(pairs, same_bytes[asking]).any(1)]

    distinct, patience = np.unique(same_bytes), 1 if asking is None else _PATIENCE_WITH_A_BATCH
    for ranked in (
        proposals.by_features(neighbours, distinct),
        proposals.by_layout(pixels, distinct),
    ):
        work_through(joining_first(wanted(ranked), count), finds, count, patience)
    barred = wanted(proposals.by_bars(neighbours, pixels, distinct))
    work_through(barred, finds, count, patience * _PATIENCE_WITH_BARS)
    # A fixed camera's frames are first grouped by subject. Comparing those groups joins the scene.
    similar, before = _components(count, linked(Relation.RELATIVES)), count
    while 1 < len(firsts := np.flatnonzero(np.bincount(similar) > 1)) < before and not cut_short:
        work_through(wanted(proposals.by_layout(pixels, firsts)), finds, len(firsts))
        similar, before = _components(count, linked(Relation.RELATIVES)), len(firsts)

    links = linked(Relation.EDITED_COPY)
    classes: dict[int, set[int]] = {row: set() for pair in links for row in pair}
    if labels is not None:
        for row in np.flatnonzero(np.isin(same_bytes, list(classes)) & (labels >= 0)):
            classes[same_bytes[row]].add(labels[row])
    centres = _centres(links, _losses(count, known, links), classes, compared)
    inside = [(a, b) for a, b in linked(Relation.EDITED_COPY) if centres[a] == centres[b]]
    return CopyVerdicts(
        representative=first_of_each(centres[same_bytes]),
        similar=first_of_each(similar[same_bytes]),
        losses=_losses(count, known, inside)[same_bytes],
        missed_relatives=cut_short,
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


def _centres(
    links: list[Pair], losses: np.ndarray, classes: dict[int, set[int]], compare: Compare
) -> np.ndarray:
    """Each row's centre, which is the least edited file of its group.

    Every member must be a copy of the centre itself. So slow drift cannot chain, and a thumbnail
    that fits two different pages cannot join them.
    """
    linked: dict[int, set[int]] = {}
    for a, b in links:
        linked.setdefault(a, set()).add(b)
        linked.setdefault(b, set()).add(a)
    centres, free = np.arange(len(losses)), set(linked)
    for centre in sorted(linked, key=lambda row: (losses[row], -len(linked[row]), row)):
        joined, tried, labels = {centre} & free, {centre}, set(classes[centre])
        while joined:
            free -= joined
            centres[list(joined)] = centre
            reached = sorted({other for row in joined for other in linked[row] & free} - tried)
            tried.update(reached)
            found = compare([(min(centre, row), max(centre, row)) for row in reached])
            joined = set()
            for row, (relation, _) in sorted(
                zip(reached, found, strict=True), key=lambda each: -each[1].relation
            ):
                # An edit can make another label right, as mirroring does for a left turn.
                agrees = not labels or not classes[row] or bool(labels & classes[row])
                if relation >= (Relation.EDITED_COPY if agrees else Relation.PLAIN_COPY):
                    joined.add(row)
                    labels |= classes[row]
    return centres


def group_numbers(representative: np.ndarray, elsewhere: np.ndarray | bool = False) -> pd.Series:
    """1, 2, ... shared by the copies of a picture, and empty for a picture with none.

    `elsewhere` marks the rows that have a copy which is not among these.
    """
    copied = (np.bincount(representative)[representative] > 1) | elsewhere
    return pd.Series(representative).where(copied).rank(method="dense").astype("Int64")


def one_of_each(representative: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of `rows`, those to train on: one copy a picture, and none where the labels disagree."""
    table = pd.DataFrame({"group": representative[rows], "label": labels[rows]})
    agreed = table.groupby("group")["label"].transform("nunique") == 1
    # A class made only of disputed copies must still be learnt.
    needed = ~table["label"].isin(table["label"][agreed].unique())
    return rows[((agreed | needed) & ~table.duplicated()).to_numpy()]
