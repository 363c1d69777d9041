"""`check`: what an audit would see, with no model."""

import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset import classes
from cleanlab_cs.dataset.images import UnreadableImage, verify
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.reading import content_digest, file_digest, over_files, why_not_opened
from cleanlab_cs.dataset.source import read_source, refuse_to_overwrite
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import LOG, Observer

_READ_AT_ONCE = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Checked:
    source: Path
    images: pd.DataFrame  # path, label, split, status, note, width, height, digest
    problems: pd.DataFrame  # path, label, problem, detail
    obstacle: str  # why an audit would refuse this dataset, if it would


def check(
    source: str | Path,
    *,
    out: str | Path | None = None,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    observer: Observer = LOG,
) -> Checked:
    """Decode every image and list the problems; `out` is a CSV file for them."""
    manifest = read_source(
        source, root=root, path_column=path_column, label_column=label_column, observer=observer
    )
    if out:
        refuse_to_overwrite(Path(out), manifest.source)
    _decode_all(manifest, observer)
    try:
        classes.settle_classes(manifest)
        obstacle = ""
    except InputError as error:
        obstacle = str(error)
    problems = _problems(manifest.rows)
    if out:
        write_for_people(problems, Path(out), observer)
    images = manifest.rows.drop(columns="file")
    return Checked(source=manifest.source, images=images, problems=problems, obstacle=obstacle)


def _decode_all(manifest: Manifest, observer: Observer) -> None:
    files = pd.Series(manifest.files(), dtype=object)[manifest.present()]
    results = []
    with observer.task("Decoding images", len(files)) as advance:
        for result in over_files(_inspect, list(files)):
            results.append(result)
            advance(1)
    found = pd.DataFrame(results, files.index, ["width", "height", "digest", "status", "note"])
    for name in ("width", "height"):
        manifest.rows[name] = found[name].astype("Int64")
    manifest.rows["digest"] = found["digest"]
    for status, failed in found[found["status"] != ""].groupby("status"):
        manifest.mark(failed.index, str(status), failed["note"])


def _inspect(file: str) -> tuple[int | None, int | None, str | None, str, str]:
    try:
        with open(file, "rb", buffering=0) as stream:
            start = stream.read(_READ_AT_ONCE)
            # For a small image, opening the file twice would cost as much as decoding it.
            if len(start) < _READ_AT_ONCE:
                return *verify(file, io.BytesIO(start)), content_digest([start]), "", ""
            return *verify(file, io.BufferedReader(stream)), file_digest(file), "", ""
    except UnreadableImage as error:
        return None, None, None, "unreadable", str(error)
    except OSError as error:
        return None, None, None, *why_not_opened(error)


def _problems(rows: pd.DataFrame) -> pd.DataFrame:
    unusable = rows[rows["status"] != "ok"]
    found = list(unusable[["path", "label", "status", "note"]].itertuples(index=False, name=None))
    copied = rows[rows["digest"].notna() & rows["digest"].duplicated(keep=False)]
    groups: dict[str, list[tuple[str, str, str]]] = {}
    for digest, *row in copied[["digest", "path", "label", "split"]].itertuples(index=False):
        groups.setdefault(digest, []).append(tuple(row))
    for group in groups.values():
        paths, labels, splits = zip(*group, strict=True)
        detail = "the same bytes as {!r}"
        detail += "; the labels differ" * (len(set(labels) - {""}) > 1)
        detail += "; in more than one split" * (len(set(splits) - {""}) > 1)
        for at, (path, label, _) in enumerate(group):
            found.append((path, label, "duplicate", detail.format(paths[at == 0])))
    for names in classes.lookalike_names(rows["label"]):
        found += [("", name, "class_name", f"{some(names)} look like one name") for name in names]
    return pd.DataFrame(found, columns=["path", "label", "problem", "detail"], dtype=str)
