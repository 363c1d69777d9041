"""Labels for a list that has no label column, from the folders or the names in its paths."""

from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers import label_patterns
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.layout import place_all
from cleanlab_cs.dataset.storage.places import is_url, name_of, parent
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer


def with_path_labels(manifest: Manifest, asked: Asked, observer: Observer) -> Manifest:
    """With no flag to go by, the folders are taken only where they plainly are classes."""
    rows, origin = manifest.rows, "its folder"
    if not asked.label_pattern and manifest.layout == "parquet":  # Its folders are our own.
        raise no_label_column(manifest, label_patterns.suggestion(rows["path"]))
    # A bare id says less than the file that it was found to name.
    paths = rows["path" if rows["path"].str.contains("/").mean() > 0.5 else "file"].map(_local)
    if asked.label_pattern:
        labels, origin = label_patterns.labels_in(paths, asked.label_pattern), "its name"
    else:
        places, doubts = place_all([tuple(path.split("/")) for path in paths], asked.label_level)
        labels = [place.label for place in places]
        if not asked.label_level and (doubts or len(set(labels) - {""}) < 2):
            raise no_label_column(manifest, " ".join(doubts) or label_patterns.suggestion(paths))
        if (rows["split"] == "").all():
            manifest = manifest.assign(split=[place.split for place in places])
    manifest = with_labels(manifest, pd.Series(labels, rows.index, str))
    first = (manifest.rows["label"] != "").idxmax()
    observer.notice(
        f"Each image's label is from {origin}: {some([paths[first]])} is "
        f"{some([manifest.rows['label'][first]])}."
    )
    reading = replace(
        manifest.reading, label_level=asked.label_level, label_pattern=asked.label_pattern
    )
    return replace(manifest, reading=reading)


def with_labels(manifest: Manifest, labels: pd.Series) -> Manifest:
    now_labelled = (manifest.rows["status"] == "unlabeled") & (labels != "")
    return manifest.assign(label=labels, original_label=labels).marked(now_labelled, "ok", "")


def no_label_column(manifest: Manifest, advice: str = "") -> InputError:
    return InputError(
        f"{manifest.source} has no label column beside its paths. Expected at least two columns, "
        "such as path,label. In a text file, separate them by commas, semicolons, tabs, bars or a "
        f"space. If another file has the labels, give both files. {advice}".strip()
    )


def _local(path: str) -> str:
    """A URL's folders and name, without its host and its query."""
    return "/".join([*str(parent(path)).split("/")[3:], name_of(path)]) if is_url(path) else path
