"""Images inside a Parquet file, as `datasets` embeds them.

A member's name is `ROW/NAME` in the first column of bytes, and `ROW.2/NAME` in the second.
"""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cleanlab_cs import atomic
from cleanlab_cs.dataset.storage.archives import damaged
from cleanlab_cs.errors import InputError

_SMALL_GROUP = 8 << 20  # bytes; a row group is the least that can be read from the middle
_BATCH = 16
_CELL = re.compile(r"(\d+)(?:\.([1-9]\d*))?(?:/|$)")


@contextmanager
def refusing_damage(shown: str) -> Iterator[None]:
    """PyArrow fails on damaged bytes with errors of many types."""
    try:
        yield
    except (pa.ArrowException, ValueError, LookupError, OverflowError, OSError) as error:
        if getattr(error, "errno", None):  # the disk's, not the file's
            raise
        raise damaged(shown, error) from error


def open_parquet(file: Path, shown: str) -> pq.ParquetFile:
    with refusing_damage(shown):
        opened = pq.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        groups = map(opened.metadata.row_group, range(opened.num_row_groups))
        require_rows(sum(group.num_rows for group in groups), opened.metadata.num_rows)
        return opened


def require_rows(found: int, stated: int) -> None:
    """PyArrow stops without an error where a column's pages run out."""
    if found != stated:
        raise ValueError(f"it has {found:,} rows where it should have {stated:,}")


def byte_columns(schema: pa.Schema) -> list[str]:
    def holds_bytes(kind: pa.DataType) -> bool:
        if pa.types.is_struct(kind):
            return kind.get_field_index("bytes") >= 0
        return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)

    return [field.name for field in schema if holds_bytes(field.type)]


def member_name(row: int, column: int, name: str) -> str:
    """`column` counts the columns of bytes, from 0."""
    return f"{row}.{column + 1}/{name}" if column else f"{row}/{name}"


def cell_of(member: str) -> tuple[int, int]:
    """The row and the column of `member_name`. The row is -1 for any other name."""
    found = _CELL.match(member)
    return (int(found[1]), int(found[2] or 1) - 1) if found else (-1, 0)


def contents(file: pq.ParquetFile, column: str) -> Iterator[bytes | None]:
    """Each row's bytes, in order, in bounded memory."""
    rows = 0
    for batch in file.iter_batches(_BATCH, columns=[column], use_threads=False):
        rows += len(batch)
        yield from map(_bytes, batch.column(0).to_pylist())
    require_rows(rows, file.metadata.num_rows)


class ParquetImages:
    """If the file's row groups are large, a column of images is copied once to `spool`."""

    def __init__(self, file: Path, shown: str, spool: Path) -> None:
        self.file, self.shown, self.spool = open_parquet(file, shown), shown, spool
        self.columns = byte_columns(self.file.schema_arrow)
        groups = [self.file.metadata.row_group(n) for n in range(self.file.num_row_groups)]
        self.starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self.in_place = all(group.total_byte_size <= _SMALL_GROUP for group in groups)
        self._bytes = sum(group.total_byte_size for group in groups)
        self._lock, self._group = threading.Lock(), lru_cache(2)(self._read_group)
        self._ends = dict[int, np.ndarray]()

    def __contains__(self, name: str) -> bool:
        row, column = cell_of(name)
        return column < len(self.columns) and 0 <= row < self.starts[-1]

    def position(self, name: str) -> int:
        return cell_of(name)[0]

    def size(self, name: str) -> int:
        """The mean of all rows, since one row's is not known before it is read."""
        return self._bytes // max(1, int(self.starts[-1]))

    def open(self, name: str) -> BinaryIO:
        if name not in self:
            raise FileNotFoundError(2, "no such row in the Parquet file")
        with self._lock:
            read = self._from_group if self.in_place else self._from_spool
            return io.BytesIO(read(*cell_of(name)))

    def _from_group(self, row: int, column: int) -> bytes:
        """Damage costs only the images of one row group."""
        group = int(np.searchsorted(self.starts, row, "right")) - 1
        try:
            with refusing_damage(self.shown):
                cell = self._group(group, column)[row - int(self.starts[group])]
                return _bytes(cell.as_py()) or b""
        except InputError as error:
            reason = " ".join(str(error.__cause__).split())
            raise OSError(0, f"the Parquet file is damaged: {reason}") from error

    def _read_group(self, group: int, column: int) -> pa.ChunkedArray:
        table = self.file.read_row_group(group, [self.columns[column]], use_threads=False)
        require_rows(len(table), int(self.starts[group + 1] - self.starts[group]))
        return table.column(0)

    def _from_spool(self, row: int, column: int) -> bytes:
        """The spool file holds all the images, followed by the offset at which each one ends."""
        spool = self.spool.with_name(f"{self.spool.name}-{column}") if column else self.spool
        if not spool.exists():
            with (
                atomic.writing(spool) as scratch,
                scratch.open("wb") as out,
                refusing_damage(self.shown),
            ):
                sizes = [out.write(d or b"") for d in contents(self.file, self.columns[column])]
                out.write(np.cumsum([0, *sizes], dtype="<i8").tobytes())
        with spool.open("rb") as stream:
            if column not in self._ends:
                stream.seek(-8 * (int(self.starts[-1]) + 1), io.SEEK_END)
                self._ends[column] = np.frombuffer(stream.read(), "<i8")
            start, end = self._ends[column][row : row + 2]
            stream.seek(start)
            return stream.read(end - start)


def _bytes(cell: Any) -> bytes | None:
    return cell["bytes"] if isinstance(cell, dict) else cell
