"""A run of format 1, as today's commands expect it. Its files are never rewritten."""

import numpy as np
import pandas as pd

from cleanlab_cs.reports.columns import completed, source_names
from cleanlab_cs.verdicts.keepers import copy_ranks


def renamed_source_columns(stored: dict[str, str]) -> dict[str, str]:
    """A source's column such as `width` gives way to ours, as it would in a new run."""
    names = source_names(stored.values())
    return {theirs: names[ours] for theirs, ours in stored.items()}


def report_from_1(stored: pd.DataFrame, files: pd.DataFrame, extra: list[str]) -> pd.DataFrame:
    """It has no verdict on topics or defects. `extra` are the source's columns, as stored."""
    readable = stored["embedding_row"].notna()
    spare = (files["copy_rank"] > 0).astype("boolean").where(readable)
    report = completed(stored.drop(columns=extra).assign(is_extra_copy=spare))
    return report.join(stored[extra].rename(columns=source_names(extra)))


def files_from_1(stored: pd.DataFrame, report: pd.DataFrame) -> pd.DataFrame:
    alone = pd.Series(-1 - np.arange(len(report)))
    group = report["duplicate_group"].fillna(alone).to_numpy(int)
    error, order = report["error_probability"].to_numpy(), stored["source_row"].to_numpy()
    return stored.assign(
        copy_rank=copy_ranks(group, report["split"].to_numpy(), error, [order]), kept=""
    )
