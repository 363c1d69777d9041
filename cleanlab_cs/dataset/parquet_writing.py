"""Writes a dataset as one Parquet file with its images inside, as `datasets` would."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cleanlab_cs import atomic
from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers.parquet_tables import features_of
from cleanlab_cs.dataset.source_values import arrays, source_schema
from cleanlab_cs.dataset.storage import parquet
from cleanlab_cs.dataset.storage.places import PARQUET, has_suffix, name_of
from cleanlab_cs.dataset.tables import cell_text, names_beside
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer

_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_GROUP_BYTES = 4 << 20  # small enough to be read in place


def write_parquet(manifest: Manifest, file: Path, observer: Observer) -> None:
    """A Parquet source keeps its columns' names and types, and its classes' numbers.

    A dataset with no labels gets no column for them.
    """
    rows, images = manifest.rows, manifest.images()
    others, features, image = _other_columns(manifest)
    columns, features = {}, features | {image: {"_type": "Image"}}
    if (rows["label"] != "").any():
        own_name = manifest.reading.label_column if manifest.layout == "parquet" else None
        label = own_name or "label"
        columns[label], classes = _label_column(manifest, observer)
        features.pop(label, None)
        features |= {label: {"names": classes, "_type": "ClassLabel"}} if classes else {}
    columns |= _tag_columns(manifest)
    if (rows["split"] != "").any():
        columns["split"] = pa.array(rows["split"].tolist(), pa.string())
    names = names_beside(others, [image, *columns])
    table = pa.table(columns | {names[name]: values for name, values in others.items()})
    schema = _described(table.schema.insert(0, pa.field(image, _IMAGE)), features)

    with (
        atomic.writing(file) as scratch,
        pq.ParquetWriter(scratch, schema, write_page_checksum=True) as writer,
        observer.task("Copying", len(rows)) as advance,
    ):
        group, size = [], 0
        for row in range(len(rows)):
            try:
                data = images.content(row)
            except UnreadableImage as error:
                raise InputError(f"{images.location(row)}: {error}. Repeat the command.") from error
            group.append({"bytes": data, "path": name_of(images.location(row))})
            if (size := size + len(data)) >= _GROUP_BYTES or row == len(rows) - 1:
                part = table.slice(row + 1 - len(group), len(group))
                writer.write_table(
                    pa.table([pa.array(group, _IMAGE), *part.columns], schema=schema)
                )
                advance(len(group))
                group, size = [], 0


def write_plain_parquet(
    manifest: Manifest, cells: pd.DataFrame, file: Path, observer: Observer
) -> None:
    """A table of paths, with the types that the source gave its columns."""
    table, of_source = pa.table(arrays(manifest, cells)), source_schema(manifest)
    if lost := parquet.byte_columns(of_source):
        observer.notice(f"Not carried over, since they hold bytes: columns {some(lost)}.")
    schema = _described(table.schema, features_of(of_source))
    with atomic.writing(file) as scratch:
        pq.write_table(table.cast(schema), scratch)


def _described(schema: pa.Schema, features: dict[str, Any]) -> pa.Schema:
    own = {name: features[name] for name in schema.names if name in features}
    return schema.with_metadata({"huggingface": json.dumps({"info": {"features": own}})})


def _tag_columns(manifest: Manifest) -> dict[str, pa.Array]:
    """An image is held once, so the cells of its lines become lists."""
    if not (tags := manifest.tags):
        return {}
    if tags.shape != "rows":
        return arrays(manifest, tags.written)
    lines = tags.written[tags.written[tags.columns[0]] != ""].groupby(level=0).agg(list)
    return {
        name: pa.array([lists.get(row, []) for row in manifest.rows.index], pa.list_(pa.string()))
        for name, lists in lines.to_dict().items()
    }


def _label_column(manifest: Manifest, observer: Observer) -> tuple[pa.Array, list[str]]:
    """The column's values, and the class names if the values are indices into them."""
    labels, order = manifest.rows["label"], list(manifest.reading.class_order)
    names = set(labels.unique()) - {*order, ""}
    if not order and (kind := _plain_type(manifest)):
        texts = pa.array([label or None for label in labels], pa.string())
        if not (unfit := sorted(name for name in names if not _fits(name, kind))):
            return texts.cast(kind), []
        observer.notice(
            f"The labels are written as text, since the source's type, {kind}, cannot hold "
            f"{some(unfit)}."
        )
        return texts, []
    # By value, so that classes named 0 to 11 get those very numbers.
    by_value = all(name.isdecimal() for name in names)
    order += sorted(sorted(names), key=int) if by_value else sorted(names)
    return pa.array(class_indices(labels, order), "int64"), order


def _plain_type(manifest: Manifest) -> pa.DataType | None:
    """The type of a Parquet source's label column, if it holds numbers or booleans."""
    files, name = manifest.files, manifest.reading.label_column
    within = manifest.layout == "parquet" and files.within(str(manifest.images().location(0)))
    for table in [*(within or ())[:1], *manifest.reading.tables]:
        if has_suffix(table, PARQUET) and files.exists(table):
            schema = parquet.open_parquet(files.whole(table), table).schema_arrow
            if name in schema.names:
                kind = schema.field(name).type
                tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
                return kind if any(test(kind) for test in tests) else None
    return None


def _fits(label: str, kind: pa.DataType) -> bool:
    """Whether it would be read back as the same label."""
    try:
        return cell_text(pa.scalar(label).cast(kind).as_py()) == label
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False


def _other_columns(manifest: Manifest) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The other columns' values, their `datasets` features, and the image column's name."""
    files, images, extra = manifest.files, manifest.images(), manifest.extra
    members = [files.within(str(images.location(row))) for row in range(len(images))]
    if manifest.layout != "parquet" or not all(members):
        return {name: pa.array(extra[name].tolist(), pa.string()) for name in extra}, {}, "image"
    rows_of: dict[str, list[tuple[int, int]]] = {}
    image_at: dict[str, int] = {}
    for row, (container, name) in enumerate(filter(None, members)):
        rows_of.setdefault(container, []).append((row, parquet.cell_of(name)[0]))
        image_at[container] = parquet.cell_of(name)[1]
    parts = []
    for container, pairs in rows_of.items():
        source = parquet.open_parquet(files.whole(container), container)
        schema = source.schema_arrow
        more_bytes = parquet.byte_columns(schema)
        image = more_bytes.pop(image_at[container])
        kept = [name for name in schema.names if name in extra or name in more_bytes]
        with parquet.refusing_damage(container):
            parts += [source.read(kept).take([row for _, row in pairs])] if kept else []
    if not parts:
        return {}, features_of(schema), image
    order = np.argsort([row for pairs in rows_of.values() for row, _ in pairs])
    table = pa.concat_tables(parts, promote_options="default").take(order)
    return {name: table[name] for name in table.column_names}, features_of(schema), image
