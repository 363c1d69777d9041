"""Converts a stored run to today's format as it is loaded. Its files are never rewritten.

The review page's decisions are converted in `cleaning/answers/journal.py`.
"""

from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning import policy
from cleanlab_cs.cleaning.answers.answer import DROP_NOTES
from cleanlab_cs.cleaning.plan import with_auto_columns
from cleanlab_cs.reports.columns import NAMED, completed, source_names
from cleanlab_cs.verdicts.copies.keepers import copy_ranks

# By format, the report's columns for the verdicts that its audits did not give.
MISSING_VERDICTS = {1: ["is_off_topic", "is_extra_copy", "defects"]}


def migrated_summary(stored: dict[str, Any]) -> dict[str, Any]:
    """The summary, with a neutral value for each key that an earlier version did not write."""
    neutral: dict[str, Any] = {
        **dict.fromkeys(("request", "cache_dir", "report_digest", "source_digest", "finetuning")),
        **dict.fromkeys(("reference", "batch", "votes", "tags", "boxes")),
        "output_suffix": "",
        "reading": {},
        "class_names": {},
        "reliable": True,
        "shortcuts": [],
        "style_factor": None,
    }
    settings = {"embeddings": None, "pretrain": None} | stored.get("settings", {})
    return neutral | stored | {"settings": settings}


def migrated_tables(
    summary: dict[str, Any], report: pd.DataFrame, files: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A stored report and its table of files, with today's columns."""
    if "answer" not in files:
        # These runs recorded why a person dropped an image only in the report's note.
        drops = report["note"].map({note: action for action, note in DROP_NOTES.items()})
        files = files.assign(
            answer=np.where(report["reviewed"], drops.astype(object).fillna("label"), "")
        )
    if summary["format_version"] >= 3:
        return report, files
    extra = list(summary["source_columns"].values())
    theirs, ours = report[extra].rename(columns=source_names(extra)), report.drop(columns=extra)
    if summary["format_version"] == 1:
        files = _files_from_1(files, ours)
        spare = (files["copy_rank"] > 0).astype("boolean").where(ours["embedding_row"].notna())
        ours = ours.assign(is_extra_copy=spare)
    ours = ours.assign(similar_group=ours["duplicate_group"], digest=files["digest"])
    report = completed(ours).join(ours[[name for name in NAMED if name in ours]]).join(theirs)

    # Formats 1 and 2 took some relatives for copies, and white backdrops for defects, so neither
    # verdict is sure. Relatives with different labels were judged as one image, so their label
    # flags may be false too.
    by_group = report.groupby("duplicate_group")
    labels, contents = (by_group[name].transform("nunique") for name in ("given_label", "digest"))
    misjudged = ((labels > 1) & (contents > 1)).fillna(False).astype(bool)
    files = files.assign(
        sure_label=policy.sure_labels(report, summary["reliable"]) & ~misjudged,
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
