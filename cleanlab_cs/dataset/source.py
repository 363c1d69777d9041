"""`SOURCE` on any command line: a folder or a CSV, read the same way everywhere."""

from pathlib import Path

from cleanlab_cs.dataset import classes, decoding
from cleanlab_cs.dataset.csv_manifest import read_csv_manifest
from cleanlab_cs.dataset.folders import LAYOUT, read_folder
from cleanlab_cs.dataset.manifest import Manifest, path_key
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import LOG, Observer


def read_source(
    source: str | Path,
    *,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = True,
    need_files: bool = True,
    observer: Observer = LOG,
) -> Manifest:
    """List the images and their labels, without decoding any.

    With `labelled` off, labels are optional and a single image file is a source too.
    With `need_files` off, a manifest may name images that are not there.
    """
    source = Path(source).expanduser().absolute()
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a folder of images or a CSV manifest.")
    if source.is_dir():
        if root or path_column or label_column:
            raise InputError(
                f"{source} is a folder, but --root, --path-column and --label-column describe "
                "a CSV manifest. Leave them out, or give the manifest."
            )
        manifest = read_folder(source.resolve(), observer)
    elif source.suffix.lower() in decoding.SUFFIXES:
        if labelled:
            raise InputError(f"{source} is a single image, not a dataset. {LAYOUT}")
        return Manifest.of_one(source)
    else:
        base = Path(root).expanduser().resolve() if root else source.parent.resolve()
        if not base.is_dir():
            raise InputError(f"--root {base} is not a folder. Give the folder of the images.")
        manifest = read_csv_manifest(
            source, base, path_column, label_column, labelled, need_files, observer
        )
    if labelled:
        labels = classes.one_spelling(manifest.rows["label"])
        manifest = manifest.assign(label=labels, original_label=labels)
        classes.refuse_non_classes(manifest)
        _say_what_was_seen(manifest, observer)
    return manifest


def _say_what_was_seen(manifest: Manifest, observer: Observer) -> None:
    rows = manifest.rows
    if (rows["split"] != "").any():
        sizes = rows["split"].replace("", "no split").value_counts(sort=False)
        observer.notice("Splits: " + ", ".join(f"{k} ({n:,})" for k, n in sizes.items()) + ".")
    for names in classes.lookalike_names(rows["label"])[:10]:
        observer.notice(f"Classes {some(names)} look like one name. They are kept apart.")
    if manifest.source.is_file():
        listed = rows[rows["status"] != "missing"]
        again = listed[listed["file"].map(path_key).duplicated()]["path"].unique()
        if len(again):
            observer.notice(
                f"Listed more than once: {count(len(again), 'image')} ({some(again, 3)}). "
                "Every row is kept."
            )
