"""From N × K candidates to sparse tables, and back to one value a row."""

import numpy as np
from scipy import sparse

from cleanlab_cs.dataset.arrays import chunks


def table(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    """N × K columns and values as a sparse N × width table."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    result = sparse.csr_array(
        (values.astype(np.float32).ravel(), columns.flatten(), starts), (len(columns), width)
    )
    result.eliminate_zeros()
    return result


def at(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each row of `values`, the entry in that row's column."""
    return np.take_along_axis(values, columns[:, None], 1)[:, 0]


def margins(
    candidates: np.ndarray, scores: np.ndarray, rows: np.ndarray, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """Each row's score for its class in `a` less that in `b`. A class left out scores lowest."""
    candidates, scores = candidates[rows], scores[rows]
    lowest = scores.min(1, keepdims=True)
    of_a, of_b = (np.where(candidates == c[:, None], scores, lowest).max(1) for c in (a, b))
    return of_a - of_b


def alike_in_candidates(candidates: np.ndarray) -> list[np.ndarray]:
    """All rows, in parts that each need few classes. Alike sets tend to have the same ends."""
    order = np.lexsort((candidates.max(1), candidates.min(1)))
    return [order[part] for part in chunks(len(order), 512)]


def among_needed(candidates: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes that are any row's candidate, and each candidate's place among them."""
    is_needed = np.bincount(candidates.ravel(), minlength=classes) > 0
    return np.flatnonzero(is_needed), (is_needed.cumsum() - 1)[candidates]
