"""Joins the lines of a table that has several for each image, such as answers or tags."""

from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, path_key
from cleanlab_cs.errors import InputError, some


def image_numbers(manifest: Manifest) -> pd.Series:
    """For each line, the number of its image, from 0."""
    rows = manifest.rows
    # A line with no path names no image, so such lines must not be taken for one.
    files = rows["file"].map(path_key).where(rows["file"] != "", "/" * 2 + rows.index.astype(str))
    return pd.Series(pd.factorize(files)[0], rows.index)


def one_row_each(manifest: Manifest, image: pd.Series, extra: pd.DataFrame, what: str) -> Manifest:
    """Each of the `extra` columns has one value for an image. `what` the lines hold is a plural."""
    splits = manifest.rows["split"].mask(manifest.rows["split"] == "")
    torn = splits.str.casefold().groupby(image).transform("nunique") > 1
    if torn.any():
        row = torn.idxmax()
        raise InputError(
            f"{manifest.source} has {what} about {manifest.rows['path'][row]!r} in the splits "
            f"{some(splits[image == image[row]].dropna().unique())}. Put each image in one split."
        )
    by_image = extra.mask(extra == "").groupby(image)
    kept = {name: by_image[name].first().fillna("") for name in extra}
    return replace(
        manifest,
        rows=manifest.rows[~image.duplicated()].reset_index(drop=True),
        extra=pd.DataFrame(kept, pd.RangeIndex(image.max() + 1), dtype=str),
    ).assign(split=splits.groupby(image).first().fillna(""))


def varying_columns(extra: pd.DataFrame, image: pd.Series) -> list[str]:
    """Those that differ between an image's lines. Blanks that are NaN do not count."""
    return [name for name in extra if (extra[name].groupby(image).nunique() > 1).any()]
