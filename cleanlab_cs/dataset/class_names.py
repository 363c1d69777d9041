"""Reads the CSV file of `--names`, which says in words what each label means."""

import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from cleanlab_cs.dataset import tables
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer


class ClassNames(NamedTuple):
    """By label, for each class that the file lists."""

    shown: dict[str, str]
    texts: dict[str, str]  # for `--use-names`: the description, or else the name


def read_names(file: Path, classes: list[str], observer: Observer) -> ClassNames:
    rows = tables.read_rows(file)
    keys = [{tables.column_key(cell) for cell in row.cells} for row in rows[:50]]
    start = next(
        (i for i, k in enumerate(keys) if "label" in k and k & {"name", "description"}), None
    )
    if start is None:
        raise InputError(
            f"--names {file} starts with {some(rows[0].cells)}. Give it the header label,name or "
            "label,name,description."
        )
    table = tables.to_frame(file, rows[start].cells, rows[start + 1 :]).rename(
        columns=tables.column_key
    )
    if table.empty:
        raise InputError(f"--names {file} has a header and no rows. Add one row for each class.")
    names, texts = dict[str, str](), dict[str, str]()
    for row in table.to_dict("records"):
        label, text = _class_of(row["label"], classes), row.get("description") or row.get("name")
        text = " ".join((text or "").split())
        name = " ".join(row.get("name", "").split()) or label or ""
        if (
            label
            and text
            and (texts.setdefault(label, text), names.setdefault(label, name)) != (text, name)
        ):
            raise InputError(f"--names {file} names {label!r} twice, differently. Keep one row.")
    if not texts:
        raise InputError(
            f"--names {file} has the labels {some(table['label'])}, and the dataset "
            f"{some(classes)}. Write each label as the dataset does."
        )
    if absent := [label for label in classes if label not in texts]:
        observer.notice(f"--names has no row for {some(absent)}, so the label itself is used.")
    uses = Counter(names.get(label, label) for label in classes)
    shown = {k: v if uses[v] == 1 else f"{v} ({k})" for k, v in names.items() if v != k}
    return ClassNames(shown, texts)


def _class_of(cell: str, classes: list[str]) -> str | None:
    """A spreadsheet may have changed a label's case, or respelt its number."""
    if cell in classes:
        return cell

    def loose(text: str) -> str:
        number = tables.whole_number(text)
        return unicodedata.normalize("NFC", text).casefold() if number is None else str(number)

    alike = [label for label in classes if loose(label) == loose(cell)]
    return alike[0] if cell and len(alike) == 1 else None
