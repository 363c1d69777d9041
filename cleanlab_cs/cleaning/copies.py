"""Which files of a duplicate group stay."""

from collections.abc import Iterator

import numpy as np
import pandas as pd


def groups_among(groups: np.ndarray, ranks: np.ndarray, among: np.ndarray) -> list[list[int]]:
    """The rows of each group that has several files in the mask `among`, with its keeper first."""
    rows = np.flatnonzero(among)
    rows = rows[pd.Series(groups[rows]).duplicated(keep=False).to_numpy()]
    members = dict[int, list[int]]()
    for row in rows[np.argsort(ranks[rows], kind="stable")].tolist():
        members.setdefault(groups[row], []).append(row)
    return list(members.values())


def last_copies(
    rows: pd.DataFrame, groups: np.ndarray, spare: np.ndarray, available: np.ndarray
) -> Iterator[int]:
    """Rows that a person called `spare`, but that are now the last usable file of their group.

    `available` marks the files, spare or not, that are not dropped for any other reason.
    """
    useless, flawed = rows["sure_defect"].to_numpy(), (rows["defects"] != "").to_numpy()
    copied = np.isin(groups, groups[spare]) & (rows["status"] != "dropped").to_numpy()
    copied &= (rows["copy_of"] < 0).to_numpy()  # or else the reference has the last one
    for members in groups_among(groups, rows["copy_rank"].to_numpy(), copied):
        files = [row for row in members if available[row]]
        best = min(files, key=lambda row: (useless[row], spare[row], flawed[row]), default=None)
        if best is not None and spare[best]:
            yield best
