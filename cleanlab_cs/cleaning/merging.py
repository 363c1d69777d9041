"""Writing a batch together with its reference, whose labels and splits stay as they are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning import splits
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.dataset.joining import side_by_side
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers.layout import without_masks
from cleanlab_cs.dataset.readers.listing import list_images, shown
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer


def refuse_new_splits(split: object) -> None:
    if split:
        raise InputError(
            "--split does not go with --against: old images never move, and new ones join the "
            "reference's splits in its shares. Leave it out, or split the reference first."
        )


def old_rows(reference: Manifest, group_column: str | None) -> pd.DataFrame:
    """As `Choices.reference` has them."""
    rows, groups = reference.rows[["label", "split"]], np.full(len(reference.rows), "", object)
    if group_column:
        try:
            groups = splits.group_values(reference.extra, group_column, rows["split"], {"": 1})
        except InputError as error:
            raise InputError(f"--against {reference.source}: {error}") from error
    return rows.assign(group=groups)


def require_unchanged(reference: Manifest, digest: str | None, copies_files: bool) -> None:
    """The result would otherwise lack what the reference has gained since the audit."""
    if reference.layout == "folders":
        listed = without_masks(list_images(reference.root, reference.files).images)[0]
        changed = set(map(shown, listed)) != set(reference.rows["file"])
    else:
        changed = bool(digest) and reference.source_digest() != digest
        images = reference.select(reference.present()).images()
        changed |= copies_files and not all(map(images.exists, range(len(images))))
    if changed:
        raise InputError(
            f"The reference, {reference.source}, has moved or changed since the audit. Nothing was "
            "written. Audit the batch again, with --decisions to keep your answers."
        )


def with_reference(
    batch: Manifest,
    report_rows: np.ndarray,
    reference: Manifest,
    choices: Choices,
    observer: Observer,
) -> tuple[Manifest, np.ndarray]:
    """The old rows come first, so they keep their names in a tree. In the report they are -1."""
    if choices.copies_files and len(lost := reference.rows["path"][~reference.present()]):
        observer.notice(
            f"The reference lists {count(len(lost), 'file')} that cannot be copied, being missing "
            f"or no image: {some(lost, 3)}."
        )
        reference = reference.select(reference.present())
    both = replace(side_by_side(reference, batch), source=batch.source)
    if choices.as_tree and (both.rows["split"] != "").any():  # A tree needs a split for each.
        named = both.rows["split"]
        both = both.assign(split=named.replace("", splits.training_name(named)))
    return both, np.r_[np.full(len(reference.rows), -1), report_rows]
