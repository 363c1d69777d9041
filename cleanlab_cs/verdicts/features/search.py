"""The k rows with the highest cosines to each of some others: as cosines and rows, best first."""

import numpy as np
from sklearn.preprocessing import normalize

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import for_each
from cleanlab_cs.verdicts.features.sparse import table

Found = tuple[np.ndarray, np.ndarray]

# These numbers only bound time and memory. `benchmarks/imagenet_size.py` measures the recall.
MOST_COMPARED = 50_000  # rows for each image, in an approximate search
_RECALL, _TRIED_ON = 0.995, 500
_CELL_SIZE, _LEARNT_FROM, _ROUNDS = 200, 50, 6  # the rows in a cell, and those that place it
_OVERFULL = 8  # times the usual cell
_GROUP = 16
_AT_ONCE, _LEAST_ROWS, _ASKED_AT_ONCE = 2_000_000, 32, 16_384  # cosines, and then rows


def exact(features: np.ndarray, asking: np.ndarray, k: int) -> Found:
    """The k best lie in the k groups with the best maxima, so only those are ranked."""
    size = max(1, min(_GROUP, round((len(features) / k) ** 0.5)))
    groups = -(-len(features) // size)
    cosines, rows = np.empty((len(asking), k), np.float32), np.empty((len(asking), k), np.int32)

    def search(part: slice) -> None:
        every = np.empty((part.stop - part.start, size * groups), np.float32)
        np.matmul(asking[part], features.T, out=every[:, : len(features)], casting="same_kind")
        every[:, len(features) :] = -np.inf
        best = np.argpartition(every.reshape(-1, size, groups).max(1), -k)[:, -k:]
        members = (best[:, :, None] + groups * np.arange(size)).reshape(len(best), -1)
        values = np.take_along_axis(every, members, 1)
        order = np.argsort(-values)[:, :k]
        cosines[part], rows[part] = (np.take_along_axis(a, order, 1) for a in (values, members))

    for_each(search, chunks(len(asking), max(_LEAST_ROWS, _AT_ONCE // len(features))))
    return cosines, rows


def approximate(features: np.ndarray, asking: np.ndarray, k: int, most_compared: int) -> Found:
    """An inverted-file search, as faiss has. Its OpenMP crashes beside torch's on macOS.

    The rows are sorted into cells, and each image looks in the cells nearest to it. It looks in as
    many as a sample of the images needs, to find all but a few of their true neighbours.
    """
    centres, cell_of = _cells(features)
    members = _by_cell(cell_of, len(centres))
    most = np.clip(most_compared * len(centres) // len(features), 1, len(centres))
    probes = min(_probes_needed(features, asking, k, centres, cell_of), most)
    # Images of one cell look in the same cells, so together they make larger products.
    order = np.argsort(cell_of if asking is features else _homes(asking, centres), kind="stable")
    cosines, rows = np.empty((len(asking), k), np.float32), np.empty((len(asking), k), np.int32)

    def search(part: slice) -> None:
        asked = asking[order[part]]
        probed = exact(centres, asked, probes)[1]
        found = np.full((len(asked), k), -1, np.float32), np.zeros((len(asked), k), np.int32)
        # The nearest cells go first, so that few rows of the others are good enough to be ranked.
        for wave in np.split(probed, [1, 4, 16], axis=1):
            found = _with_cells(found, features, members, asked, wave)
        cosines[order[part]], rows[order[part]] = found

    for_each(search, chunks(len(asking), _ASKED_AT_ONCE))
    return cosines, rows


def _cells(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres, by k-means, and each row's cell. scikit-learn's varies with its threads."""
    count = min(len(features) // _CELL_SIZE + 1, round(2 * len(features) ** 0.5))
    sample = features[np.random.default_rng(0).permutation(len(features))[: _LEARNT_FROM * count]]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        homes = _homes(sample, centres)
        sums = table(homes[:, None], np.ones((len(sample), 1)), len(centres)).T @ sample
        centres = normalize(sums[np.unique(homes)])
    # Rows that are all alike fill one cell. It is cut up, or each would be compared with all.
    homes = _homes(features, centres)
    pieces = -(-np.bincount(homes, minlength=len(centres)) * count // (_OVERFULL * len(features)))
    cell_of = (pieces.cumsum() - pieces)[homes] + np.arange(len(homes)) % pieces[homes]
    return centres.repeat(pieces, axis=0), cell_of


def _homes(features: np.ndarray, centres: np.ndarray) -> np.ndarray:
    homes = np.empty(len(features), int)
    for_each(
        lambda part: (features[part] @ centres.T).argmax(1, out=homes[part]),
        chunks(len(features), 1 + _AT_ONCE // len(centres)),
    )
    return homes


def _probes_needed(
    features: np.ndarray, asking: np.ndarray, k: int, centres: np.ndarray, cell_of: np.ndarray
) -> int:
    sample = asking[np.random.default_rng(1).permutation(len(asking))[:_TRIED_ON]]
    place = (-sample @ centres.T).argsort(kind="stable").argsort()
    needed = np.take_along_axis(place, cell_of[exact(features, sample, k)[1]], 1)
    return 1 + int(np.quantile(needed, _RECALL, method="higher"))


def _with_cells(
    found: Found,
    features: np.ndarray,
    members: list[np.ndarray],
    asked: np.ndarray,
    probed: np.ndarray,
) -> Found:
    """`found`, with any better rows in each image's `probed` cells."""
    if not probed.size:
        return found
    (count, k), bar = found[0].shape, found[0][:, -1].copy()
    hits = [(np.arange(count).repeat(k), found[0].ravel(), found[1].ravel())]
    for held, places in zip(members, _by_cell(probed.ravel(), len(members)), strict=True):
        cell = features[held].T if len(places) else features[:0]
        for part in chunks(len(places), 1 + _AT_ONCE // (len(held) + 1)):
            visitors = places[part] // probed.shape[1]
            cosines, least = asked[visitors] @ cell, bar[visitors]
            if len(held) > k and least.min() <= -1:
                least = np.maximum(least, np.partition(cosines, -k)[:, -k] - 1e-6)
            better = np.flatnonzero(cosines > least[:, None])
            who, which = np.divmod(better, max(1, len(held)))
            hits.append((visitors[who], cosines.ravel()[better], held[which]))
    who, cosines, rows = map(np.concatenate, zip(*hits, strict=True))
    order, counts = np.argsort(4.0 * who - cosines), np.bincount(who)
    best = order[(counts.cumsum() - counts)[:, None] + np.arange(k)]
    return cosines[best], rows[best]


def _by_cell(cells: np.ndarray, count: int) -> list[np.ndarray]:
    """For each cell, the places in `cells` that name it."""
    ends = np.bincount(cells, minlength=count).cumsum()
    return np.split(np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable"), ends[:-1])
