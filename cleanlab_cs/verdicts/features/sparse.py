"""From N × K candidates to sparse tables, and back to one value a row."""

import numpy as np
from scipy import sparse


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
