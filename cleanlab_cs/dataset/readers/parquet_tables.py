"""Parquet files: plain tables, or the Hub's, with embedded images and numbered classes."""

import io
import json
import posixpath
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.manifest import path_key, words_of
from cleanlab_cs.dataset.readers import columns
from cleanlab_cs.dataset.readers.layout import is_named_like_masks
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.scientific import tiff
from cleanlab_cs.dataset.storage import parquet
from cleanlab_cs.dataset.storage.places import joined
from cleanlab_cs.errors import InputError, some

_SNIFFED = 16  # cells of a column


def features_of(schema: pa.Schema) -> dict[str, Any]:
    """What `datasets` says of each column."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return dict(described.get("info", {}).get("features") or {})


def read_parquet(name: str, above: Locator, of_paths: Locator, asked: str | None) -> Table:
    """The file is `name` under `above`. `asked` is `--path-column`."""
    location = joined(above.root, name)
    file = parquet.open_parquet(above.files.whole(location), location)
    with parquet.refusing_damage(location):
        table = _without_bytes(file, location, of_paths)
        if not (image := _image_column(file, location, table.cells, asked)):
            return table
        members = pd.Series(_members(file, name, image))
    return replace(
        table,
        locator=above,
        layout="parquet",
        members=columns.Column(members, [image], f"column {image!r}"),
    )


def _without_bytes(file: pq.ParquetFile, location: str, locator: Locator) -> Table:
    schema, rows = file.schema_arrow, file.metadata.num_rows
    plain = [name for name in schema.names if name not in parquet.byte_columns(schema)]
    values = _read(file, plain).to_pydict() if plain else {}
    features = features_of(schema)
    names = {k: features[k]["names"] for k in values if _is_class_label(features.get(k))}
    for key, classes in names.items():
        values[key] = [classes[n] if n in range(len(classes)) else "" for n in values[key]]
    if not values and not parquet.byte_columns(schema):
        raise ValueError("it has no columns")
    cells = pd.DataFrame(values, range(rows), dtype=object)
    return Table(
        location=location,
        cells=tables.as_text(cells) if values else cells,
        locator=locator,
        label_column=next(iter(names)) if len(names) == 1 else None,
        class_names=names,
    )


def _image_column(
    file: pq.ParquetFile, location: str, plain: pd.DataFrame, asked: str | None
) -> str | None:
    """The column of embedded images. None if the images are named by their paths instead."""
    of_bytes = parquet.byte_columns(file.schema_arrow)
    if asked:
        every = pd.DataFrame(columns=[*of_bytes, *plain])
        chosen = columns.named(location, every, asked, "--path-column")
        return chosen if chosen in of_bytes else None
    found = [name for name in of_bytes if _holds_images(file, name)]
    # Even where they do not decode, so that each row can say so.
    usual = [name for name in of_bytes if tables.column_key(name) in columns.PATH_HEADERS[:-2]]
    pictures = [name for name in found if not any(map(is_named_like_masks, words_of(name)))]
    best = [name for name in found if name in usual] or pictures or usual or found
    if len(best) > 1:
        raise InputError(
            f"Columns {some(best)} of {location} all hold images. Choose with --path-column."
        )
    return best[0] if best else None


def _holds_images(file: pq.ParquetFile, column: str) -> bool:
    """A struct without bytes has the paths of images."""
    cells = list(islice(filter(None, parquet.contents(file, column)), _SNIFFED))
    if not cells:
        return bool(pa.types.is_struct(file.schema_arrow.field(column).type))
    return any(
        c.startswith(tiff.STARTS) or decoding.starts_like_image(io.BytesIO(c)) for c in cells
    )


def _members(file: pq.ParquetFile, name: str, column: str) -> list[str]:
    own_names: list[str | None] = [None] * file.metadata.num_rows
    kind = file.schema_arrow.field(column).type
    if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
        own_names = [c and c["path"] for c in _read(file, [f"{column}.path"])[0].to_pylist()]
    suffix = decoding.suffix_of(io.BytesIO(next(filter(None, parquet.contents(file, column)), b"")))
    at = parquet.byte_columns(file.schema_arrow).index(column)

    def member(row: int, own: str | None) -> str:
        last = posixpath.basename(path_key(own)) if own else f"{row}{suffix}"
        return f"{name}/{parquet.member_name(row, at, last)}"

    pairs = enumerate(zip(own_names, _embedded(file, column), strict=True))
    return [member(row, own) if embedded else own or "" for row, (own, embedded) in pairs]


def _read(file: pq.ParquetFile, names: list[str]) -> pa.Table:
    table = file.read(names)
    table.validate(full=True)
    parquet.require_rows(len(table), file.metadata.num_rows)
    return table


def _is_class_label(feature: Any) -> bool:
    return isinstance(feature, dict) and bool(feature.get("names"))


def _embedded(file: pq.ParquetFile, column: str) -> list[bool]:
    """Whether each row holds its image, and not only a path. The statistics nearly always say."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    parts = [group.column(at) for group in groups for at in range(group.num_columns)]
    stats = [p.statistics for p in parts if p.path_in_schema in (column, f"{column}.bytes")]
    if all(each is not None and each.has_null_count and not each.null_count for each in stats):
        return [True] * file.metadata.num_rows
    return [data is not None for data in parquet.contents(file, column)]
