"""Reads a file of answers, and tells its format from its content."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cleanlab_cs import run
from cleanlab_cs.cleaning.answers import cvat, label_studio, spreadsheet
from cleanlab_cs.cleaning.answers.answer import Answer
from cleanlab_cs.cleaning.answers.journal import Journal, as_answer
from cleanlab_cs.cleaning.answers.matching import Matcher
from cleanlab_cs.dataset import tables
from cleanlab_cs.errors import InputError, some

AnswerFiles = str | Path | Sequence[str | Path] | None


def as_paths(files: AnswerFiles) -> list[Path]:
    return [
        Path(f).expanduser() for f in ([files] if isinstance(files, str | Path) else files or [])
    ]


def read_answers(file: Path, matcher: Matcher) -> list[Answer]:
    """The answers in one file. `decided.py` reads those that belong to a whole run."""
    if file.is_dir():
        if not (file / run.DECISIONS).is_file():
            raise InputError(f"{file} has no {run.DECISIONS}. Review that run, or name a file.")
        file = file / run.DECISIONS
    if not file.is_file():
        raise InputError(f"{file} does not exist. Give a file of answers, or a reviewed run.")
    if file.suffix.lower() == ".xml":
        return cvat.from_xml(file, matcher.images)
    text = tables.read_text(file, "CSV UTF-8", one_line_allowed=True).lstrip()
    if file.suffix.lower() == ".jsonl" or text.startswith('{"decisions"'):
        return [as_answer(e) for e in Journal(file).standing() if e["action"] != "skip"]
    if file.suffix.lower() == ".json" or text.startswith(("[", "{")):
        return label_studio.from_json(file, text)
    return cvat.from_xml(file, matcher.images) if text.startswith("<") else _table(file, matcher)


def frame_answers(report: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """The answers in a report that was edited in pandas. Removing a row is not an answer."""
    table = tables.as_text(report.reset_index() if report.index.name == "path" else report)
    if "path" not in table:
        raise InputError(f"The DataFrame has no path column: {some(table)}. Keep the report's.")
    return spreadsheet.from_table(Path("the DataFrame"), table, matcher)


def _table(file: Path, matcher: Matcher) -> list[Answer]:
    rows = tables.read_rows(file)
    for at, row in enumerate(rows[:50]):
        keys = {tables.column_key(cell) for cell in row.cells if cell}
        if len(keys) > 1 and keys & {"nlpath", "nlkey", "path"}:
            table = tables.to_frame(file, row.cells, rows[at + 1 :])
            if keys & {"nlpath", "nlkey"}:
                return label_studio.from_table(file, table)
            return spreadsheet.from_table(file, table, matcher)
    raise InputError(
        f"{file} has no path column; it starts with {some(rows[0].cells)}. Give the edited "
        "report.csv with its header, or an export from Label Studio or CVAT."
    )
