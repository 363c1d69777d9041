"""Images inside a Parquet file, as `datasets` embeds them. A member's name is `ROW/NAME`."""

import io
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cleanlab_cs import atomic
from cleanlab_cs.dataset.storage.archives import damaged

_SMALL_GROUP = 8 << 20  # bytes; a row group is the least that can be read from the middle
_BATCH = 16


def open_parquet(file: Path, shown: str) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except pa.ArrowException as error:
        raise damaged(shown, error) from error


def image_columns(schema: pa.Schema) -> list[str]:
    def holds_bytes(kind: pa.DataType) -> bool:
        if pa.types.is_struct(kind):
            return kind.get_field_index("bytes") >= 0
        return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)

    return [field.name for field in schema if holds_bytes(field.type)]


def contents(file: pq.ParquetFile, column: str) -> Iterator[bytes | None]:
    """Each row's bytes, in order, in bounded memory."""
    for batch in file.iter_batches(_BATCH, columns=[column], use_threads=False):
        yield from map(_bytes, batch.column(0).to_pylist())


class ParquetImages:
    """The file's first image column. If its row groups are large, it is copied once to `spool`."""

    def __init__(self, file: Path, shown: str, spool: Path) -> None:
        self.file, self.spool = open_parquet(file, shown), spool
        self.column = next(iter(image_columns(self.file.schema_arrow)), "")
        groups = [self.file.metadata.row_group(n) for n in range(self.file.num_row_groups)]
        self.starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self.in_place = all(group.total_byte_size <= _SMALL_GROUP for group in groups)
        self._lock, self._group = threading.Lock(), lru_cache(2)(self._read_group)
        self._ends: np.ndarray | None = None

    def __contains__(self, name: str) -> bool:
        return bool(self.column) and 0 <= self.position(name) < self.starts[-1]

    def position(self, name: str) -> int:
        row = name.partition("/")[0]
        return int(row) if row.isdecimal() else -1

    def open(self, name: str) -> BinaryIO:
        if name not in self:
            raise FileNotFoundError(2, "no such row in the Parquet file")
        row = self.position(name)
        with self._lock:
            try:
                return io.BytesIO(self._from_group(row) if self.in_place else self._from_spool(row))
            except pa.ArrowException as error:
                raise OSError(0, f"the Parquet file is damaged: {error}") from error

    def _from_group(self, row: int) -> bytes:
        group = int(np.searchsorted(self.starts, row, "right")) - 1
        return _bytes(self._group(group)[row - int(self.starts[group])].as_py()) or b""

    def _read_group(self, group: int) -> pa.ChunkedArray:
        return self.file.read_row_group(group, [self.column], use_threads=False).column(0)

    def _from_spool(self, row: int) -> bytes:
        """The spool file holds all the images, followed by the offset at which each one ends."""
        if not self.spool.exists():
            with atomic.writing(self.spool) as scratch, scratch.open("wb") as out:
                sizes = [out.write(data or b"") for data in contents(self.file, self.column)]
                out.write(np.cumsum([0, *sizes], dtype="<i8").tobytes())
        with self.spool.open("rb") as stream:
            if self._ends is None:
                stream.seek(-8 * (int(self.starts[-1]) + 1), io.SEEK_END)
                self._ends = np.frombuffer(stream.read(), "<i8")
            stream.seek(self._ends[row])
            return stream.read(self._ends[row + 1] - self._ends[row])


def _bytes(cell: Any) -> bytes | None:
    return cell["bytes"] if isinstance(cell, dict) else cell
