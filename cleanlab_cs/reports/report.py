"""Builds and writes the report, which has one row for each input image, most suspect first."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import atomic, run
from cleanlab_cs.cleaning import policy
from cleanlab_cs.cleaning.image_boxes import ImageBoxes
from cleanlab_cs.cleaning.image_tags import ImageTags
from cleanlab_cs.cleaning.plan import with_auto_columns
from cleanlab_cs.cleaning.sides import on_two_sides, sides_of
from cleanlab_cs.dataset import votes
from cleanlab_cs.dataset.arrays import release
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports import annotators, batch, box_table, tags
from cleanlab_cs.reports.columns import NAMED, completed, source_names
from cleanlab_cs.reports.findings import Findings, LabelFindings
from cleanlab_cs.reports.summary import is_reliable
from cleanlab_cs.verdicts.copies.judge import group_numbers
from cleanlab_cs.verdicts.labels.result import LabelVerdicts


def build_report(
    manifest: Manifest,
    classes: list[str],
    findings: Findings,
    model_class: np.ndarray | None,
    class_names: dict[str, str] | None = None,
    boxes: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """The report, its rows' files, and the report's name for each other column of the source.

    `boxes` is a `box_table`.
    """
    rows, readable = manifest.rows, manifest.rows[manifest.present()]
    scores = _file_columns(readable, findings)
    if findings.labels:
        named = np.array(classes, object)
        scores = scores.join(_model_columns(readable, named, findings.labels))
        scores["model_label"] = named[model_class]
    report = rows.rename(columns={"label": "given_label"}).join(scores)
    if manifest.votes is not None:
        report = annotators.with_ties_settled(report, manifest.votes)
    if findings.tags:
        report = _as_its_parts(report, findings.tags.cells.groupby("row")["error_probability"])
    if boxes is not None:
        report = _as_its_parts(report, boxes.groupby("row")["probability"])
    report = completed(report)
    for name, column in NAMED.items() if class_names else ():
        report[name] = report[column].map(class_names or {}).fillna(report[column]).astype(str)
    if manifest.votes is not None:
        report["votes"] = votes.in_words(manifest.votes, rows.index)
    if findings.batch:
        report = report.join(batch.report_columns(findings.batch, rows, readable.index))
    if findings.tags:
        of_images = tags.image_tags(manifest, findings.tags)
        report = report.join(tags.report_columns(of_images))
    if boxes is not None:
        of_images = box_table.image_boxes(manifest, boxes, report["duplicate_group"])
        report = report.join(box_table.report_columns(boxes, of_images))
    names = source_names(manifest.extra, report)
    report = report.join(manifest.extra.rename(columns=names))

    key = (
        "error_probability"
        if findings.labels or findings.tags or findings.boxes
        else "outlier_score"
    )
    order = report.sort_values(key, ascending=False, kind="stable").index
    ranks = pd.Series(findings.copy_rank, readable.index).reindex(rows.index, fill_value=0)
    reliable = findings.labels is None or is_reliable(findings.labels.verdicts)
    known = len(findings.batch.reference.rows) if findings.batch else 0
    files = rows[["file", "digest"]].assign(
        source_row=rows.index,
        copy_rank=ranks,
        kept=rows["kept"],
        answer=[manifest.answers.get(row, "") for row in rows.index],
        sure_label=policy.sure_labels(report, reliable),
        sure_junk=policy.sure_junk(report, reliable, known=known),
        sure_defect=rows.index.isin(readable.index[findings.useless]),
        sure_copy=True,
    )
    if findings.batch:
        files = batch.with_file_columns(files, findings.batch, report, readable.index)
    if findings.tags:
        files["tags"] = of_images.map(ImageTags.as_json)
    if boxes is not None:  # A poor file's boxes were drawn by somebody, so it is left to a person.
        files = files.assign(boxes=of_images.map(ImageBoxes.as_json), sure_defect=False)
    report, files = (table.loc[order].reset_index(drop=True) for table in (report, files))
    return with_auto_columns(report, files), files, names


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
        release(array)


def label_columns(rows: pd.DataFrame, names: np.ndarray, verdicts: LabelVerdicts) -> pd.DataFrame:
    """The verdict as columns, for `rows` with a `label` and a `status`. `names` are the classes."""
    error, alternative = verdicts.error_probability.astype(float), names[verdicts.alternative]
    judged, flagged = ~np.isnan(error), error > 0.5
    suggested = flagged | (rows["status"] == "unlabeled").to_numpy()
    columns = {
        "predicted_label": np.where(suggested, alternative, rows["label"].to_numpy(object)),
        "predicted_probability": np.where(suggested, verdicts.alternative_probability, 1 - error),
        "is_label_issue": pd.Series(flagged, dtype="boolean").where(judged),
        "error_probability": error,
        "alternative_label": np.where(judged | suggested, alternative, np.array(None)),
    }
    if (chances := verdicts.off_topic_probability) is not None:
        columns["off_topic_probability"] = chances
        columns["is_off_topic"] = pd.Series(chances > 0.5, dtype="boolean").where(
            judged | ~np.isnan(chances)
        )
    return pd.DataFrame(columns).set_index(rows.index)


def _as_its_parts(report: pd.DataFrame, errors: Any) -> pd.DataFrame:
    """An image is as suspect as its most suspect tag or box. `errors` are grouped by row."""
    is_judged = report["status"] == "ok"
    error = errors.max().reindex(report.index).fillna(0).where(is_judged)
    return report.assign(
        error_probability=error, is_label_issue=(error > 0.5).astype("boolean").where(is_judged)
    )


def _model_columns(rows: pd.DataFrame, names: np.ndarray, findings: LabelFindings) -> pd.DataFrame:
    labels = label_columns(rows, names, findings.verdicts)
    confident = pd.Series(findings.confident, rows.index, "boolean")
    return labels.assign(
        clean_probability=findings.clean_probability,
        confident=confident.where(labels["error_probability"].notna()),
    )


def _file_columns(rows: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    wanted = rows["kept"].str.contains("copy").to_numpy()
    repeats = related = leaks = np.zeros(len(rows), bool)
    if old := findings.batch:
        repeats, related, leaks = (
            old.copy_of >= 0,
            old.relative >= 0,
            batch.leaks(old, rows["split"]),
        )
    columns = {
        "embedding_row": np.arange(len(rows)),
        "duplicate_group": group_numbers(findings.representative, repeats),
        "similar_group": group_numbers(findings.similar, related),
        "is_leak": on_two_sides(findings.similar, sides_of(rows["split"])) | (leaks & ~wanted),
        "is_extra_copy": ((findings.copy_rank > 0) | repeats) & ~wanted,
        "outlier_score": findings.outlier_score,
        "defects": findings.defects,
        "width": findings.measures["width"],
        "height": findings.measures["height"],
    }
    return pd.DataFrame(columns).set_index(rows.index)
