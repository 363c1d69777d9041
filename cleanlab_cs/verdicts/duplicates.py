"""Copies of one picture: the same bytes, or resized, mirrored, cropped, turned or recoloured.

Features propose pairs. Thumbnails settle the plain ones, and `geometry.py` the rest.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.neighbours import Neighbours

Pair = tuple[int, int]
Confirm = Callable[[list[Pair]], list[bool]]

_PROPOSED = 5  # neighbours of each image, at most
_OF_FARTHEST, _SURELY_NEAR = 0.6, 0.9  # a copy is this much nearer than the rest, or this near
_IF_MUTUAL = 0.75  # the first of those, for two that are each other's nearest
_LEAST_COSINE = 0.5
_SAME = 0.5  # grey levels of difference that only rounding explains
_OF_CONTRAST = 0.12  # a copy differs by at most this share of the picture's own contrast
_OF_NEIGHBOURS = 0.15  # and by far less than the picture's other neighbours do
_SIMILAR = 3  # times that limit, within which thumbnails propose a pair


def first_of_each(keys: np.ndarray) -> np.ndarray:
    """For each row, the first row with its key."""
    numbers = pd.factorize(keys)[0]
    return np.unique(numbers, return_index=True)[1][numbers]


def find_originals(
    same_bytes: np.ndarray, neighbours: Neighbours, pixels: np.ndarray, confirm: Confirm
) -> np.ndarray:
    """For each image, the first row that shows the same picture.

    `same_bytes` is each row's first identical file, and only such rows are among `neighbours`.
    `pixels` are 32 px copies. `confirm` compares pairs of rows by geometry.
    """
    coarse = np.concatenate([_pooled(pixels[part], 4) for part in chunks(len(same_bytes))])
    limits, proposed = np.empty(len(coarse)), _stand_out(neighbours)
    for part in chunks(len(coarse), 1024):
        distances = _rms(coarse[neighbours.rows[part]] - coarse[part, None])
        # Scans, digits and product shots are all alike, so the limit follows the neighbourhood.
        limits[part] = np.maximum(_OF_NEIGHBOURS * np.quantile(distances, 0.75, axis=1), _SAME)
        near = neighbours.cosines[part] >= _LEAST_COSINE
        proposed[part] |= near & (distances <= limits[part, None])
        proposed[part] |= (distances <= _SIMILAR * limits[part, None]) & (
            distances
            <= 0.6 * np.partition(distances, min(1, distances.shape[1] - 1))[:, :2].max(1)[:, None]
        )
    proposed &= (same_bytes == np.arange(len(coarse)))[:, None]
    found = np.sort([proposed.nonzero()[0], neighbours.rows[proposed]], axis=0)
    known: dict[Pair, bool] = {}

    def plainly_same(a: int, b: int) -> bool:
        if _rms(coarse[a] - coarse[b]) > max(limits[a], limits[b]):
            return False
        both = _pooled(pixels[[a, b]], 2)
        return bool(_rms(both[0] - both[1]) <= _OF_CONTRAST * _contrast(both).max())

    def matching(pairs: list[Pair]) -> list[Pair]:
        new = [pair for pair in pairs if pair not in known]
        known.update({pair: plainly_same(*pair) for pair in new})
        unsettled = [pair for pair in new if not known[pair]]
        known.update(zip(unsettled, confirm(unsettled) if unsettled else (), strict=True))
        return [pair for pair in pairs if known[pair]]

    links = matching(sorted({(a, b) for a, b in found.T.tolist() if a != b}))
    return first_of_each(_stars(len(coarse), links, matching)[same_bytes])


def _stand_out(neighbours: Neighbours) -> np.ndarray:
    """Keypoints cost as much as embedding, so only neighbours far nearer than the rest get them."""
    distances = 1 - neighbours.cosines
    farthest = np.maximum(distances[:, -1:], distances[neighbours.rows, -1])
    near = (distances < _OF_FARTHEST * farthest) | (neighbours.cosines > _SURELY_NEAR)
    near[:, _PROPOSED:] = False
    mutual = neighbours.rows[neighbours.rows[:, 0], 0] == np.arange(len(near))
    near[:, 0] |= mutual & (distances < _IF_MUTUAL * farthest)[:, 0]
    return near


def _stars(
    count: int, links: list[Pair], matching: Callable[[list[Pair]], list[Pair]]
) -> np.ndarray:
    """Each row's hub. Every member must match the hub itself, so slow drift cannot chain."""
    linked: dict[int, set[int]] = {}
    for a, b in links:
        linked.setdefault(a, set()).add(b)
        linked.setdefault(b, set()).add(a)
    hubs, free = np.arange(count), set(linked)
    for hub in sorted(linked, key=lambda row: (-len(linked[row]), row)):
        joined, tried = {hub} & free, {hub}
        while joined:
            free -= joined
            hubs[list(joined)] = hub
            reached = {other for row in joined for other in linked[row] if other in free} - tried
            tried |= reached
            pairs = matching([(min(hub, row), max(hub, row)) for row in sorted(reached)])
            joined = {row for pair in pairs for row in pair} - {hub}
    return hubs


def group_numbers(original: np.ndarray) -> pd.Series:
    """1, 2, ... shared by the copies of a picture, and empty for a picture with none."""
    copied = np.bincount(original)[original] > 1
    return pd.Series(original).where(copied).rank(method="dense").astype("Int64")


def leaks(original: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """Whether a copy of each image lies in another split."""
    named = pd.Series(splits).where(splits != "")
    return (named.groupby(original).transform("nunique") > 1).to_numpy()


def one_of_each(original: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of `rows`, those to train on: one copy a picture, and none where the labels disagree."""
    table = pd.DataFrame({"picture": original[rows], "label": labels[rows]})
    agreed = table.groupby("picture")["label"].transform("nunique") == 1
    # A class made only of disputed copies must still be learnt.
    needed = ~table["label"].isin(table["label"][agreed].unique())
    return rows[((agreed | needed) & ~table.duplicated()).to_numpy()]


def _pooled(pixels: np.ndarray, by: int) -> np.ndarray:
    shifts = [(y, x) for y in range(by) for x in range(by)]
    total = np.sum([pixels[:, :, y::by, x::by] for y, x in shifts], axis=0, dtype=np.float32)
    return total.reshape(len(pixels), np.prod(total.shape[1:])) / by**2


def _contrast(pooled: np.ndarray) -> np.ndarray:
    return pooled.reshape(len(pooled), 3, pooled.shape[1] // 3).std(2).mean(1)


def _rms(differences: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", differences, differences) / differences.shape[-1])
