"""The types that a JSON or Parquet source gave its columns, since a manifest holds only text."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers import json_tables
from cleanlab_cs.dataset.readers.parquet_tables import features_of
from cleanlab_cs.dataset.storage import parquet
from cleanlab_cs.dataset.storage.places import PARQUET, has_suffix

ABSENT = object()  # stands for a key that a record lacks


def source_schema(manifest: Manifest) -> pa.Schema:
    """That of the first Parquet file, or else an empty one."""
    return next((file.schema_arrow for file in _parquet_files(manifest)), pa.schema([]))


def numbered_names(manifest: Manifest, column: str) -> list[str]:
    """The names that `datasets` has for the numbers in a column of lists."""
    feature = features_of(source_schema(manifest)).get(column) or {}
    inner = feature[0] if isinstance(feature, list) else feature.get("feature", {})
    return list(inner.get("names") or ())


def typed(manifest: Manifest, table: pd.DataFrame) -> dict[str, list[Any]]:
    """Each cell as the value that had that text in the source. A CSV file's cells stay text.

    `table` is indexed by the manifest's rows.
    """
    source, places = _source_columns(manifest, list(table)), dict(enumerate(manifest.source_rows))
    rows = [places.get(row, -1) for row in table.index.tolist()]
    columns = {name: _values(table[name].tolist(), rows, source[name]) for name in table}
    if (tags := manifest.tags) and tags.style.brackets and (name := tags.columns[0]) in table:
        kind = int if tags.style.are_numbers else str
        columns[name] = [
            list(map(kind, tags.style.items(value))) if value and isinstance(value, str) else value
            for value in columns[name]
        ]
    return columns


def arrays(manifest: Manifest, table: pd.DataFrame) -> dict[str, pa.Array]:
    schema, found = source_schema(manifest), {}
    for name, values in typed(manifest, table).items():
        kind = schema.field(name).type if name in schema.names else None
        try:
            found[name] = pa.array([None if v is ABSENT else v for v in values], kind)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # JSON may mix types in one column
            found[name] = pa.array(table[name].tolist(), pa.string())
    return found


def _values(cells: list[str], rows: list[int], source: list[Any]) -> list[Any]:
    """A cell takes its own row's value if that reads the same, and else any that does."""
    texts = ["" if value is ABSENT else tables.cell_text(value) for value in source]
    known = dict(zip(texts, source, strict=True))
    if any(texts) and not any(isinstance(value, str | list) for value in source):
        for cell in set(cells) - known.keys():  # a new state, in a column of numbers or booleans
            with suppress(ValueError):
                known[cell] = json.loads(cell.lower() or "null")
    return [
        source[row] if texts[row : row + 1] == [cell] else known.get(cell, cell)
        for cell, row in zip(cells, rows, strict=True)
    ]


def _source_columns(manifest: Manifest, names: list[str]) -> dict[str, list[Any]]:
    records: list[dict[str, Any]] = []
    for file in _parquet_files(manifest):
        plain = set(file.schema_arrow.names) - set(parquet.byte_columns(file.schema_arrow))
        records += file.read([name for name in names if name in plain]).to_pylist()
    for place in _still_there(manifest, json_tables.SUFFIXES):
        text = tables.read_text(manifest.files.whole(place), "UTF-8", one_line_allowed=True)
        records += [each for each in json_tables.values_in(place, text) if isinstance(each, dict)]
    return {name: [record.get(name, ABSENT) for record in records] for name in names}


def _parquet_files(manifest: Manifest) -> Iterator[pq.ParquetFile]:
    for place in _still_there(manifest, (PARQUET,)):
        yield parquet.open_parquet(manifest.files.whole(place), place)


def _still_there(manifest: Manifest, suffixes: tuple[str, ...]) -> Iterator[str]:
    places = (place for place in manifest.reading.tables if has_suffix(place, suffixes))
    return filter(manifest.files.exists, places)
