"""The report: one row for every input image, most suspect first."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cleanlab_cs import atomic, run
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.tables import column_key, write_for_people
from cleanlab_cs.progress import Observer
from cleanlab_cs.verdicts import duplicates
from cleanlab_cs.verdicts.label_issues import Verdicts

COLUMNS = [
    *("path", "given_label", "predicted_label", "predicted_probability", "is_label_issue"),
    *("error_probability", "decision", "clean_probability", "confident", "model_label", "status"),
    *("note", "split", "embedding_row", "duplicate_group", "is_leak", "outlier_score"),
    *("alternative_label", "reviewed", "original_label"),
]
_TEXT = ("predicted_label", "model_label", "alternative_label")


@dataclass(frozen=True, kw_only=True)
class Findings:
    """Arrays have one row for each readable image."""

    verdicts: Verdicts
    features: np.ndarray
    content: np.ndarray
    model_class: np.ndarray
    clean_probability: np.ndarray
    confident: np.ndarray
    mixture: dict[str, list[float]]
    original: np.ndarray
    outlier_score: np.ndarray


def build_report(
    manifest: Manifest, classes: list[str], findings: Findings
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """The report, its rows' files, and the report's name for each other column of the source."""
    rows = manifest.rows
    scored = _scores(rows[manifest.present()], np.array(classes, object), findings)
    report = rows.rename(columns={"label": "given_label"}).join(scored).assign(decision="")
    report = report.fillna(dict.fromkeys(_TEXT, "")).astype(dict.fromkeys(_TEXT, str))[COLUMNS]

    names, taken = {}, {column_key(name) for name in COLUMNS}
    for name in manifest.extra:
        ours = name
        while column_key(ours) in taken or (ours != name and ours in manifest.extra):
            ours = f"source_{ours}"
        names[name] = ours
    report = report.join(manifest.extra.rename(columns=names))

    order = report.sort_values("error_probability", ascending=False, kind="stable").index
    files = rows[["file", "digest"]].assign(source_row=rows.index)
    return report.loc[order].reset_index(drop=True), files.loc[order].reset_index(drop=True), names


def write_report(
    folder: Path,
    report: pd.DataFrame,
    files: pd.DataFrame,
    findings: Findings,
    observer: Observer,
) -> None:
    write_for_people(report, folder / run.REPORT_CSV, observer)
    for name, table in ((run.REPORT_PARQUET, report), (run.FILES, files)):
        with atomic.writing(folder / name) as scratch:
            table.to_parquet(scratch, index=False)
    features = findings.features.astype(np.float16)
    for name, array in ((run.EMBEDDINGS, findings.content), (run.FEATURES, features)):
        with atomic.writing(folder / name) as scratch:
            np.save(scratch, array)


def label_columns(rows: pd.DataFrame, names: np.ndarray, verdicts: Verdicts) -> pd.DataFrame:
    """The verdict as columns, for `rows` with a `label` and a `status`. `names` are the classes."""
    error, alternative = verdicts.error_probability.astype(float), names[verdicts.alternative]
    judged, flagged = ~np.isnan(error), error > 0.5
    suggested = flagged | (rows["status"] == "unlabeled").to_numpy()
    columns = {
        "predicted_label": np.where(suggested, alternative, rows["label"].to_numpy(object)),
        "predicted_probability": np.where(suggested, verdicts.alternative_probability, 1 - error),
        "is_label_issue": pd.Series(flagged, dtype="boolean").where(judged),
        "error_probability": error,
        "alternative_label": np.where(judged | suggested, alternative, None),
    }
    return pd.DataFrame(columns).set_index(rows.index)


def _scores(rows: pd.DataFrame, names: np.ndarray, findings: Findings) -> pd.DataFrame:
    labels = label_columns(rows, names, findings.verdicts)
    judged = labels["error_probability"].notna().to_numpy()
    scores = {
        "clean_probability": findings.clean_probability,
        "confident": pd.Series(findings.confident, dtype="boolean").where(judged),
        "model_label": names[findings.model_class],
        "embedding_row": pd.array(np.arange(len(rows)), "Int64"),
        "duplicate_group": duplicates.group_numbers(findings.original),
        "is_leak": pd.array(
            duplicates.leaks(findings.original, rows["split"].to_numpy()), "boolean"
        ),
        "outlier_score": findings.outlier_score,
    }
    return labels.join(pd.DataFrame(scores).set_index(rows.index))
