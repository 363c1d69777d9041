"""The types that a JSON or Parquet source gave its columns, since a manifest holds only text."""

import json
from collections.abc import Collection, Iterator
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


def source_schema(manifest: Manifest) -> pa.Schema:
    """That of the first Parquet file, or else an empty one."""
    return next((file.schema_arrow for file in _parquet_files(manifest)), pa.schema([]))


def numbered_names(manifest: Manifest, column: str) -> list[str]:
    """The names that `datasets` has for the numbers in a column of lists."""
    feature = features_of(source_schema(manifest)).get(column) or {}
    inner = feature[0] if isinstance(feature, list) else feature.get("feature", {})
    return list(inner.get("names") or ())


def typed(manifest: Manifest, table: pd.DataFrame) -> dict[str, list[Any]]:
    """Each cell as the value that had that text in the source. A CSV file's cells stay text."""
    known = {name: dict[str, Any]() for name in table}
    for name, values in _source_columns(manifest, known):
        known[name].update(zip(map(tables.cell_text, values), values, strict=True))
    if (tags := manifest.tags) and tags.style.brackets and (name := tags.columns[0]) in table:
        kind, new = int if tags.style.are_numbers else str, set(table[name]) - {*known[name], ""}
        known[name] |= {cell: list(map(kind, tags.style.items(cell))) for cell in new}
    return {name: _values(table[name].tolist(), known[name]) for name in table}


def arrays(manifest: Manifest, table: pd.DataFrame) -> dict[str, pa.Array]:
    schema, found = source_schema(manifest), {}
    for name, values in typed(manifest, table).items():
        try:
            found[name] = pa.array(
                values, schema.field(name).type if name in schema.names else None
            )
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # JSON may mix types in one column
            found[name] = pa.array(table[name].tolist(), pa.string())
    return found


def _values(cells: list[str], known: dict[str, Any]) -> list[Any]:
    """A new cell in a column of numbers or booleans is one too, if it can be."""
    if known and not any(isinstance(value, str) for value in known.values()):
        for cell in set(cells) - known.keys():
            with suppress(ValueError):
                known[cell] = json.loads(cell.lower() or "null")
    return [known.get(cell, cell) for cell in cells]


def _source_columns(manifest: Manifest, names: Collection[str]) -> Iterator[tuple[str, list[Any]]]:
    for file in _parquet_files(manifest):
        schema = file.schema_arrow
        for name in (set(schema.names) - set(parquet.byte_columns(schema))).intersection(names):
            yield name, file.read([name])[0].to_pylist()
    for place in _still_there(manifest, json_tables.SUFFIXES):
        text = tables.read_text(manifest.files.whole(place), "UTF-8", one_line_allowed=True)
        records = [each for each in json_tables.values_in(place, text) if isinstance(each, dict)]
        for name in names:
            yield name, [record[name] for record in records if name in record]


def _parquet_files(manifest: Manifest) -> Iterator[pq.ParquetFile]:
    for place in _still_there(manifest, (PARQUET,)):
        yield parquet.open_parquet(manifest.files.whole(place), place)


def _still_there(manifest: Manifest, suffixes: tuple[str, ...]) -> Iterator[str]:
    places = (place for place in manifest.reading.tables if has_suffix(place, suffixes))
    return filter(manifest.files.exists, places)
