"""`check` reads a dataset as an audit would, without loading a model."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset import classes
from cleanlab_cs.dataset.boxes import faults
from cleanlab_cs.dataset.boxes.comparing import differing
from cleanlab_cs.dataset.boxes.judged import judged_boxes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.scanning import verified
from cleanlab_cs.dataset.source import BandsFlag, Names, Source, read_source
from cleanlab_cs.dataset.storage.places import Place
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.dataset.tags.judged import judged_tags
from cleanlab_cs.destinations import check_output
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import LOG, Observer


@dataclass(frozen=True, kw_only=True)
class Checked:
    source: Place
    layout: str  # folders, manifest, shards, parquet, coco, yolo or voc
    images: pd.DataFrame  # path, label, split, status, note, width, height, digest
    problems: pd.DataFrame  # path, label, problem, detail
    obstacle: str  # why an audit would refuse this dataset, if it would
    tags: dict[str, int] = field(default_factory=dict)  # with `tags`, each one's number of images
    boxes: dict[str, int] = field(default_factory=dict)  # with `boxes`, each class's number


@checked
def check(
    source: Source,
    *,
    out: str | Path | None = None,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    label_level: int | None = None,
    label_pattern: str | None = None,
    archive_encoding: str | None = None,
    bands: BandsFlag = None,
    annotators: Names = None,
    tags: bool = False,
    tag_separator: str | None = None,
    boxes: bool = False,
    cache_dir: str | Path | None = None,
    observer: Observer = LOG,
) -> Checked:
    """Decode every image of `source`, and list what is wrong with the files and class names.

    `out` is a CSV file to write those problems to. The other arguments say how to read the source,
    as in `audit`. The result is a `Checked`.
    """
    manifest = read_source(
        source,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        bands=bands,
        annotators=annotators,
        tags=tags,
        tag_separator=tag_separator,
        boxes=boxes,
        cache_dir=cache_dir,
        observer=observer,
    )
    if out:
        check_output(Path(out), manifest.inputs(), observer)
    manifest, decoded = verified(manifest, observer)
    obstacle, judged = "", list[str]()
    try:
        if manifest.tags:
            judged = judged_tags(manifest)
        elif manifest.boxes:
            judged_boxes(manifest)
        else:
            manifest = classes.settle_classes(manifest)[0]
    except InputError as error:
        obstacle = str(error)
    images = manifest.rows[["path", "label", "split", "status", "note"]].join(decoded)
    sizes = manifest.tags.sizes(images.index)["have"].to_dict() if manifest.tags else {}
    rare = {tag: sizes[tag] for tag in sorted({*sizes} - {*judged})}
    problems = _problems(images, manifest, rare)
    if out:
        write_for_people(problems, Path(out), observer)
    return Checked(
        source=manifest.source,
        layout=manifest.layout,
        images=images,
        problems=problems,
        obstacle=obstacle,
        tags=sizes,
        boxes=manifest.boxes.table["label"].value_counts().to_dict() if manifest.boxes else {},
    )


def _problems(rows: pd.DataFrame, manifest: Manifest, rare_tags: dict[str, int]) -> pd.DataFrame:
    unusable = rows[rows["status"] != "ok"]
    found = list(unusable[["path", "label", "status", "note"]].itertuples(index=False, name=None))
    copied = rows[rows["digest"].notna() & rows["digest"].duplicated(keep=False)]
    other_boxes = (
        set(copied["digest"][differing(manifest.boxes, copied["digest"])]) if manifest.boxes else ()
    )
    groups: dict[str, list[tuple[str, str, str]]] = {}
    for digest, *row in copied[["digest", "path", "label", "split"]].itertuples(index=False):
        groups.setdefault(digest, []).append(tuple(row))
    for digest, group in groups.items():
        paths, labels, splits = zip(*group, strict=True)
        detail = "the same bytes as {!r}"
        detail += "; the labels differ" * (len(set(labels) - {""}) > 1)
        detail += "; the boxes differ" * (digest in other_boxes)
        detail += "; in more than one split" * (len(set(splits) - {""}) > 1)
        found += [
            (path, label, "duplicate", detail.format(paths[0])) for path, label, _ in group[1:]
        ]
    for names in classes.lookalike_names(pd.Series(manifest.all_names())):
        found += [("", name, "class_name", f"{some(names)} look like one name") for name in names]
    found += [("", tag, "rare_tag", f"on {count(n, 'image')}") for tag, n in rare_tags.items()]
    found += faults.in_words(manifest.boxes) if manifest.boxes else ()
    found += [(path, "", "left_out", why) for path, why in manifest.left_out.items()]
    advice = "its names are not UTF-8; give --archive-encoding"
    found += [(archive, "", "encoding", advice) for archive in sorted(manifest.files.doubts)]
    return pd.DataFrame(found, columns=["path", "label", "problem", "detail"], dtype=str)
