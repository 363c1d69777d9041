"""Parquet files: plain tables, or the Hub's, with embedded images and numbered classes."""

import io
import json
import posixpath
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.manifest import path_key
from cleanlab_cs.dataset.readers.columns import Column
from cleanlab_cs.dataset.storage import parquet
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, joined


class ParquetTable(NamedTuple):
    table: pd.DataFrame  # of text, with classes by name
    members: Column | None  # if it embeds images
    class_names: dict[str, list[str]]  # by column


def features_of(schema: pa.Schema) -> dict[str, Any]:
    """What `datasets` says of each column."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return dict(described.get("info", {}).get("features") or {})


def read_parquet(root: Place, name: str, files: Files) -> ParquetTable:
    location = joined(root, name)
    file = parquet.open_parquet(files.whole(location), location)
    schema = file.schema_arrow
    images = parquet.image_columns(schema)
    values = file.read([column for column in schema.names if column not in images]).to_pydict()
    features = features_of(schema)
    names = {k: features[k]["names"] for k in values if _is_class_label(features.get(k))}
    for key, classes in names.items():
        values[key] = [classes[n] if n in range(len(classes)) else "" for n in values[key]]
    rows = range(file.metadata.num_rows)
    table = pd.DataFrame(values, rows, dtype=object)
    table = tables.as_text(table) if values else table
    if not images:
        return ParquetTable(table, None, names)

    own_names: list[str | None] = [None] * len(rows)
    kind = schema.field(images[0]).type
    if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
        own_names = [
            c and c["path"] for c in file.read([f"{images[0]}.path"]).column(0).to_pylist()
        ]
    first = next(filter(None, parquet.contents(file, images[0])), b"")
    suffix = decoding.suffix_of(io.BytesIO(first))
    members = [
        f"{name}/{row}/{posixpath.basename(path_key(own)) if own else f'{row}{suffix}'}"
        if embedded
        else own or ""
        for row, own, embedded in zip(rows, own_names, _embedded(file, images[0]), strict=True)
    ]
    return ParquetTable(
        table, Column(pd.Series(members), images[:1], f"column {images[0]!r}"), names
    )


def _is_class_label(feature: Any) -> bool:
    return isinstance(feature, dict) and bool(feature.get("names"))


def _embedded(file: Any, column: str) -> list[bool]:
    """Whether each row holds its image, and not only a path. The statistics nearly always say."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    parts = [group.column(at) for group in groups for at in range(group.num_columns)]
    stats = [p.statistics for p in parts if p.path_in_schema in (column, f"{column}.bytes")]
    if all(each is not None and each.has_null_count and not each.null_count for each in stats):
        return [True] * file.metadata.num_rows
    return [data is not None for data in parquet.contents(file, column)]
