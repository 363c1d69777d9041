"""Reads CSV tables, and writes CSV files for people and for programs that read back exactly."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import webencodings

from cleanlab_cs import atomic
from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

MAX_LINE_BYTES = 1 << 20
MAX_CELL_CHARACTERS = csv.field_size_limit()

_SEPARATORS = "\t;|,"  # rarer ones first: they win a tie, since a label may hold commas
_END = "\0end of file\0"
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
# Headers of our files for people: only in these does a leading apostrophe mean an escape.
_OUR_HEADERS = (
    {"path", "given_label", "predicted_label"},
    {"path", "label", "probability"},
    {"path", "old_label", "new_label"},
    {"path", "label", "problem"},
    {"path", "tag", "given", "error_probability"},
    {"path", "label", "issue", "x0"},
)


class Row(NamedTuple):
    line: int
    cells: list[str]


def column_key(name: str) -> str:
    """`File Name`, `file_name` and `FILENAME` are one header."""
    return re.sub(r"[\W_]+", "", name.casefold())


def names_beside(theirs: Iterable[str], ours: Iterable[str]) -> dict[str, str]:
    """For each of the source's columns, a name that none of `ours` has."""
    names, taken, wanted = {}, {column_key(name) for name in ours}, dict.fromkeys(theirs)
    for name in wanted:
        free = name
        while column_key(free) in taken or (free != name and free in wanted):
            free = f"source_{free}"
        names[name] = free
    return names


def read_rows(file: Path, name: object = None) -> list[Row]:
    """Every row that holds something, as text, whatever the separator and line ends.

    `name` is for messages, where the file is a copy.
    """
    name = name or file
    text = read_text(file, "CSV UTF-8", one_line_allowed=False, name=name)
    separator = max(_SEPARATORS, key=lambda candidate: _regular_rows(text, candidate))
    rows: list[Row] = []
    try:
        rows.extend(row for row in _parse(text, separator) if any(row.cells))
    except csv.Error as error:
        raise InputError(
            f"{name}, after line {rows[-1].line if rows else 0}: a cell is longer than the limit "
            f"of {MAX_CELL_CHARACTERS:,} characters. Close its quotation mark, or shorten it."
        ) from error
    last = rows.pop()
    if last.cells != [_END]:
        raise InputError(
            f"{name}, line {last.line}: a quotation mark is never closed. Close or remove it."
        )
    if not rows:
        raise InputError(f"{name} is empty. It needs a header such as path,label and some rows.")
    return rows


def read_text(file: Path, save_as: str, *, one_line_allowed: bool, name: object = None) -> str:
    """The text of a UTF-8 file, or of a UTF-16 one with a byte-order mark."""
    name = name or file
    if not file.is_file():
        raise InputError(f"{name} is not a file. Check the path.")
    with file.open("rb") as stream:
        if stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"):
            raise InputError(
                f"{name} is a workbook, an archive or a Parquet file, not text. "
                f"Unpack it, or save it as {save_as}."
            )
        while not one_line_allowed and len(block := stream.read(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
            if b"\n" not in block and b"\r" not in block:
                raise InputError(
                    f"{name} has a line longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                    "A table needs one line for each image."
                )
    return decoded(file.read_bytes(), name, save_as)


def decoded(content: bytes, name: object, save_as: str) -> str:
    try:
        return str(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: byte {error.object[error.start]:#x} is not UTF-8, and a guess "
            f"at the encoding could garble names. Save the file as {save_as}."
        ) from error


def to_frame(file: object, header: list[str], rows: list[Row]) -> pd.DataFrame:
    """A table indexed by line number, without blank columns or repeats of the header."""
    rows = [row for row in rows if row.cells != header]
    width = len(header)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{file}, line {line}: {len(cells)} cells under a header of {width} "
                f"({some(cells)}). Put quotation marks round a cell that holds the separator."
            )
    padded = [cells[:width] + [""] * (width - len(cells)) for _, cells in rows]
    if any(ours <= {name.casefold() for name in header} for ours in _OUR_HEADERS):
        padded = [[_unescape(cell) for cell in cells] for cells in [header, *padded]]
        header = padded.pop(0)
    table = pd.DataFrame(padded, index=[row.line for row in rows], columns=range(width), dtype=str)
    names: dict[int, str] = {}
    seen: set[str] = set()
    for position, name in enumerate(header):
        if name or (table[position] != "").any():
            taken = name in seen
            names[position] = f"{name} {position + 1}" if taken else name or f"column{position + 1}"
            seen.add(names[position])
    return table[list(names)].rename(columns=names)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table of any values as a CSV file would give it, with its rows numbered from 1."""
    cells = [list(map(cell_text, column)) for _, column in table.astype(object).items()]
    rows = [Row(line, list(row)) for line, row in enumerate(zip(*cells, strict=True), 1)]
    return to_frame(None, [str(name).strip() for name in table.columns], rows)


def whole_number(cell: str) -> int | None:
    """However a spreadsheet has spelt it: 7, 007, 7.0 or 7E+00."""
    try:
        number = float(cell)
    except ValueError:
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else None


def id_key(cell: str) -> str:
    """One spelling for an id, since a spreadsheet may have respelt a number."""
    return cell if (number := whole_number(cell)) is None else str(number)


def cell_text(value: Any) -> str:
    if isinstance(value, dict) and "path" in value:  # an image, as `datasets` describes one
        value = value["path"]
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and abs(float(value)) < 2**53 and value == int(value):
        return str(int(value))  # a spreadsheet's number, or a column of them with a gap
    return str(getattr(value, "filename", value))  # Pillow's images know their files


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def write_for_people(table: pd.DataFrame, file: Path, observer: Observer) -> None:
    """A CSV that is safe in a spreadsheet: would-be formulas get a leading apostrophe."""
    # Without the mark, Excel on Windows garbles every name that is not ASCII.
    escaped = _write(table, file, "utf-8-sig", escape=True).total()
    if escaped:
        observer.notice(
            f"In {file.name}, {count(escaped, 'cell')} got a leading apostrophe so that "
            "spreadsheets show text and run no formula. nlclean removes it when it reads the file."
        )


def write_for_programs(
    table: pd.DataFrame, file: Path, observer: Observer, path_column: str = "path"
) -> None:
    """A CSV that loads exactly: a would-be formula gets `./` if a path, and else a warning."""
    paths = [name for name in (path_column, "filepath") if name in table][:1]
    safe = {name: [f"./{p}" if is_formula(p) else p for p in table[name]] for name in paths}
    if risky := sorted(_write(table.assign(**safe), file, "utf-8", escape=False)):
        observer.notice(
            f"{file.name} is meant for programs and keeps {some(risky)} exactly. "
            "A spreadsheet would run such a cell as a formula: do not open the file in one."
        )


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run the cell, or it is such a cell after escaping."""
    return bool(_FORMULA.match(cell)) and not _NUMBER.fullmatch(cell)


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def _parse(text: str, separator: str) -> Iterator[Row]:
    """Rows, ending with `_END` unless a quotation mark swallowed it."""
    raw: list[str] = []

    def lines() -> Iterator[str]:
        for line in itertools.chain(io.StringIO(text, newline=""), [_END]):
            raw.append(line)
            yield line

    def trimmed(cell: str) -> str:
        bare = cell.strip()
        # Spaces inside quotation marks are meant; that is how our writers keep them.
        quoted = bare != cell and '"{}"'.format(cell.replace('"', '""')) in "".join(raw)
        return cell if quoted else bare

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield Row(reader.line_num - len(raw) + 1, [trimmed(cell) for cell in cells])
        raw.clear()


def _regular_rows(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells."""
    try:
        rows = list(itertools.islice(_parse(text[: 4 * MAX_LINE_BYTES], separator), 200))
    except csv.Error:
        return 0
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    # A separator that cuts only a few rows is a character of their text.
    most = max(widths.values(), default=0)
    return most if 2 * most >= sum(map(any, (row.cells for row in rows))) - 1 else separator == ","


def _as_cells(column: pd.Series) -> list[str]:
    values = zip(column.tolist(), column.isna().tolist(), strict=True)
    if pd.api.types.is_bool_dtype(column):
        return ["" if empty else str(value).lower() for value, empty in values]
    if pd.api.types.is_float_dtype(column):
        return ["" if empty else f"{value:.6f}" for value, empty in values]
    return ["" if empty else str(value) for value, empty in values]


def _may_hold_words(column: pd.Series) -> bool:
    """To a spreadsheet, `-inf` is a formula."""
    return not pd.api.types.is_numeric_dtype(column) or bool(column.eq(float("-inf")).any())


def _write(table: pd.DataFrame, file: Path, encoding: str, escape: bool) -> Counter[str]:
    """It writes a part at a time, and counts the cells that a spreadsheet would run."""
    formulas, is_fragile = Counter[str](), re.compile(r"^\s|\s$|[\t;|\r]").search
    worded = [at for at, (_, column) in enumerate(table.items()) if _may_hold_words(column)]
    with (
        atomic.writing(file) as scratch,
        scratch.open("w", encoding=encoding, newline="") as stream,
    ):
        plain = csv.writer(stream, lineterminator="\n")
        quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)

        def write(columns: list[list[str]], of_text: Iterable[int]) -> None:
            fragile = set[str]()
            for at in of_text:
                if risky := set(filter(is_formula, set(columns[at]))):
                    formulas.update(cell for cell in columns[at] if cell in risky)
                    columns[at] = ["'" * (escape and cell in risky) + cell for cell in columns[at]]
                fragile.update(filter(is_fragile, set(columns[at])))
            for row in zip(*columns, strict=True):
                (quoting if fragile and not fragile.isdisjoint(row) else plain).writerow(row)

        write([[str(name)] for name in table], range(table.shape[1]))
        for part in chunks(len(table)):
            write([_as_cells(column) for _, column in table.iloc[part].items()], worded)
    return formulas
