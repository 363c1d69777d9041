"""Finds the tags that have enough images to be judged or learnt."""

import pandas as pd

from cleanlab_cs.dataset.classes import MIN_CLASS_SIZE, trainable
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError, some

MAX_TAGS, MAX_CELLS = 5000, 200_000_000


def judged_tags(manifest: Manifest, train_rows: pd.Index | None = None) -> list[str]:
    """A tag needs training images that have it, and as many that are known to lack it."""
    assert manifest.tags is not None
    tags = manifest.tags.with_answers
    sizes = tags.sizes(
        manifest.rows.index[trainable(manifest)] if train_rows is None else train_rows
    )
    names, images = list(sizes.index[sizes.min(axis=1) >= MIN_CLASS_SIZE]), len(manifest.rows)
    if not names:
        cause = "Check how its tags are read, with nlclean check --tags, or add images."
        if tags.shape == "columns" and not sizes["lack"].any():
            cause = "A blank or -1 means not known, so write 0 where an image lacks a tag."
        raise InputError(
            f"{manifest.source} has no tag that at least {MIN_CLASS_SIZE} readable training images "
            f"have, and {MIN_CLASS_SIZE} lack. Its tags are {some(tags.names) or 'none'}. {cause}"
        )
    if len(names) > MAX_TAGS or images * len(names) > MAX_CELLS:
        raise InputError(
            f"{manifest.source} has {images:,} images and {len(names):,} tags to judge. The limits "
            f"are {MAX_TAGS:,} tags, and {MAX_CELLS:,} for images times tags. Audit it in parts."
        )
    return names
