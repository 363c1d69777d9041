"""Which files of a picture stay."""

from collections.abc import Iterator

import numpy as np
import pandas as pd


def groups_among(pictures: np.ndarray, ranks: np.ndarray, among: np.ndarray) -> list[list[int]]:
    """The rows of each picture that has several files `among` the mask, its keeper first."""
    rows = np.flatnonzero(among)
    rows = rows[pd.Series(pictures[rows]).duplicated(keep=False).to_numpy()]
    groups = dict[int, list[int]]()
    for row in rows[np.argsort(ranks[rows], kind="stable")].tolist():
        groups.setdefault(pictures[row], []).append(row)
    return list(groups.values())


def last_copies(
    rows: pd.DataFrame, pictures: np.ndarray, spare: np.ndarray, available: np.ndarray
) -> Iterator[int]:
    """Rows that were called `spare`, but that are now the last usable file of their picture.

    `available` are the files, spare or not, that nothing else has taken away.
    """
    useless, flawed = rows["sure_defect"].to_numpy(), (rows["defects"] != "").to_numpy()
    copied = np.isin(pictures, pictures[spare]) & (rows["status"] != "dropped").to_numpy()
    for group in groups_among(pictures, rows["copy_rank"].to_numpy(), copied):
        files = [row for row in group if available[row]]
        best = min(files, key=lambda row: (useless[row], spare[row], flawed[row]), default=None)
        if best is not None and spare[best]:
            yield best
