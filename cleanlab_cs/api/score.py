"""`score` measures a run's verdicts against the true labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset.manifest import Manifest, path_key
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.storage.places import Place, joined
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.evaluation.scoring import Scores, score_report, score_with_junk
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.run import Run, open_run


@checked
def score(
    truth: str | Path,
    *,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    label_level: int | None = None,
    label_pattern: str | None = None,
    archive_encoding: str | None = None,
    cache_dir: str | Path | None = None,
    junk: bool = False,
    ignore_label: str | Sequence[str] | None = None,
    observer: Observer = LOG,
) -> Scores:
    """Return the precision, recall and other `Scores` of the label issues that `run` found.

    truth         A folder or a manifest with the true labels of some or all of the images.
    junk          Read an empty true label as off topic, and score that verdict too.
    ignore_label  Leave out the images that have one of these true labels.

    The other arguments say how to read `truth`, as in `audit`.
    """
    run = open_run(run, observer=observer)
    run.require_labels("verdict on labels")
    manifest = read_source(
        truth,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        cache_dir=cache_dir,
        need_files=False,
        observer=observer,
    )
    judged = run.report[run.report["status"] == "ok"]
    true_labels = _true_labels(run, manifest, junk)[judged.index]
    ignored = true_labels.isin(
        [ignore_label] if isinstance(ignore_label, str) else ignore_label or []
    )
    judged, true_labels = judged[~ignored], true_labels[~ignored]
    known = true_labels.notna()
    if not known.any():
        raise InputError(
            f"{manifest.source} names none of the run's images: it has "
            f"{some(manifest.rows['path'], 1)}, and the run {some(judged['path'], 1)}. "
            "Pass the images' folder as --root."
        )
    if not true_labels.isin(run.classes).any():
        raise InputError(
            f"The labels in {manifest.source} ({some(true_labels[known].unique())}) are not the "
            f"run's classes ({some(run.classes)}). Check --label-column and the spelling."
        )
    if strange := sorted(set(true_labels[known]) - {*run.labels, ""}):
        observer.notice(
            f"The true labels {some(strange)} are not classes of the run, so their images count as "
            "wrongly labelled."
        )
    if not known.all():
        observer.notice(f"Left out {count(int((~known).sum()), 'image')} with no true label.")
    return (score_with_junk if junk else score_report)(
        judged[known], np.asarray(true_labels[known], object)
    )


def _true_labels(run: Run, truth: Manifest, junk: bool) -> pd.Series:
    """The true label of each row of the report, matched by its file, or else by its path."""
    rows = truth.rows[(truth.rows["label"] != "") | junk]

    def located(root: Place, files: pd.Series) -> pd.Series:
        return files.map(lambda file: path_key(joined(root, file)))

    found = pd.Series(None, run.report.index, object)
    for ours, theirs in (
        (located(run.root, run.files["file"]), located(truth.root, rows["file"])),
        (run.report["path"].map(path_key), rows["path"].map(path_key)),
    ):
        pairs = pd.DataFrame({"key": theirs, "label": rows["label"]}).drop_duplicates()
        if len(twice := rows["path"][pairs.index[pairs["key"].duplicated()]]):
            raise InputError(
                f"{truth.source} gives {some(twice)} more than one true label. Keep one row each."
            )
        found = found.fillna(ours.map(pairs.set_index("key")["label"]).astype(object))
    return found
