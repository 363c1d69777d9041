"""The columns of a manifest that is written."""

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers.columns import is_unnamed
from cleanlab_cs.dataset.tables import names_beside


def table_of(manifest: Manifest, paths: list[str]) -> pd.DataFrame:
    """The path, the label, the split and the other columns. Tags keep the source's form."""
    rows = manifest.rows
    table = pd.DataFrame({path_header(manifest): paths, "label": rows["label"]}, rows.index)
    if (rows["split"] != "").any():
        table = table.join(_split_column(manifest))
    others, ours = manifest.extra, list(table)
    if (rows["label"] == "").all():
        table = table.drop(columns="label")
    if manifest.tags:
        others, ours = manifest.tags.written.join(others, how="inner"), list(table)
    table = table.join(others.rename(columns=names_beside(others, ours)), how="inner")
    place = {name: at for at, name in enumerate(manifest.reading.header)}
    return table[sorted(table, key=lambda name: place.get(name, len(place) * (name != ours[0])))]


def _split_column(manifest: Manifest) -> pd.Series:
    """A column such as `is_valid` gives way to `split` if it cannot name every split."""
    splits, name, spelt = (
        manifest.rows["split"],
        manifest.reading.split_column,
        manifest.reading.split_cells,
    )
    if name and splits.isin(list(spelt)).all():
        return splits.map(spelt).rename(name)
    has_names = all(split == cell for split, cell in spelt.items())
    return splits.rename(name if name and has_names else "split")


def path_header(manifest: Manifest) -> str:
    name = manifest.reading.path_column
    return name if name and not is_unnamed(name) else "path"
