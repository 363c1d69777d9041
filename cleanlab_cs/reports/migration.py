"""A run of an earlier format, as today's commands expect it. Its files are never rewritten."""

from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning import policy
from cleanlab_cs.cleaning.plan import with_auto_columns
from cleanlab_cs.reports.columns import NAMED, completed, source_names
from cleanlab_cs.verdicts.copies.keepers import copy_ranks


def renamed_source_columns(stored: dict[str, str]) -> dict[str, str]:
    """A source's column such as `width` gives way to ours, as it would in a new run."""
    names = source_names(stored.values())
    return {theirs: names[ours] for theirs, ours in stored.items()}


def migrated(
    summary: dict[str, Any], report: pd.DataFrame, files: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The report and the files of format 1 or 2, in today's columns."""
    extra = list(summary["source_columns"].values())
    theirs, ours = report[extra].rename(columns=source_names(extra)), report.drop(columns=extra)
    if summary["format_version"] == 1:  # it has no verdict on topics or defects
        files = _files_from_1(files, ours)
        spare = (files["copy_rank"] > 0).astype("boolean").where(ours["embedding_row"].notna())
        ours = ours.assign(is_extra_copy=spare)
    ours = ours.assign(similar_group=ours["duplicate_group"], digest=files["digest"])
    report = completed(ours).join(ours[[name for name in NAMED if name in ours]]).join(theirs)

    # These formats took relatives for copies and white backdrops for defects. Relatives under
    # different labels were judged as one picture, so their labels' flags may be false too.
    group = report["duplicate_group"]
    unlike = [
        report[name].groupby(group).transform("nunique") > 1 for name in ("given_label", "digest")
    ]
    files = files.assign(
        sure_label=policy.sure_labels(report, summary.get("reliable", True))
        & ~(unlike[0] & unlike[1]).fillna(False).astype(bool),
        sure_junk=False,
        sure_defect=False,
        sure_copy=False,
    )
    return with_auto_columns(report, files), files


def _files_from_1(stored: pd.DataFrame, report: pd.DataFrame) -> pd.DataFrame:
    alone = pd.Series(-1 - np.arange(len(report)))
    group = report["duplicate_group"].fillna(alone).to_numpy(int)
    error, order = report["error_probability"].to_numpy(), stored["source_row"].to_numpy()
    return stored.assign(
        copy_rank=copy_ranks(group, report["split"].to_numpy(), error, [order]), kept=""
    )
