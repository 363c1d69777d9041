"""Turns a table of text into a manifest, and tells the user which columns were used."""

from typing import NamedTuple

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, SourceDetails
from cleanlab_cs.dataset.readers import columns
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.storage.places import Place, is_url, joined, without_secrets
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import QUIET, Observer


class Asked(NamedTuple):
    """What the caller wants of a table."""

    path_column: str | None
    label_column: str | None
    labelled: bool
    need_files: bool


def from_table(
    source: Place,
    table: pd.DataFrame,
    locator: Locator,
    asked: Asked,
    observer: Observer,
    members: columns.Column | None = None,
) -> Manifest:
    """`members` are the rows' files, where a container has said what they are."""
    if table.empty and (members is None or members.values.empty):
        raise InputError(f"{source} has a header and no rows. Add one row for each image.")
    paths = members or columns.column(
        table,
        columns.named(source, table, asked.path_column, "--path-column")
        or columns.path_column(source, table, locator),
    )
    others = table.drop(columns=paths.used, errors="ignore")
    name = columns.named(source, others, asked.label_column, "--label-column")
    labels = columns.column(others, name) if name else None
    others = others.drop(columns=[name] * bool(name))
    splits = columns.split_column(others, observer if asked.labelled else QUIET)
    others = others.drop(columns=splits.used if splits else [])
    if asked.labelled and not labels:
        labels = columns.label_column(source, others, paths.used[0], observer)
        others = others.drop(columns=labels.used)

    cells = list(map(locator.files.remote.admit, paths.values))
    found = (
        {cell: [cell] for cell in cells} if members else locator.locate_all(dict.fromkeys(cells))
    )
    texts = [each.values.tolist() if each else [""] * len(table) for each in (labels, splits)]
    rows = [
        _row(line, cell, found[cell] if cell else [], label, split)
        for line, cell, label, split in zip(table.index, cells, *texts, strict=True)
    ]
    if asked.need_files and all(row[4] == "missing" for row in rows):
        raise InputError(
            f"No image in {paths.origin} of {source} was found. Tried "
            f"{joined(locator.root, rows[0][0])}: {rows[0][5]}. Pass the images' folder as --root, "
            "or name another --path-column."
        )
    if asked.labelled:
        observer.notice(_how_read(rows, paths, labels, splits))
    with_urls = [name for name in others if others[name].str.contains("://", regex=False).any()]
    extra = others.assign(**{name: others[name].map(without_secrets) for name in with_urls})
    reading = SourceDetails(
        label_column=labels.used[0] if labels and len(labels.used) == 1 else None
    )
    return Manifest.listing(
        source,
        locator.root,
        rows,
        extra.reset_index(drop=True),
        files=locator.files,
        reading=reading,
    )


def _row(line: int, cell: str, found: list[str], label: str, split: str) -> tuple[str, ...]:
    status = ("ok", "") if label else ("unlabeled", "the label is empty")
    if len(found) > 1:
        status = ("missing", f"{len(found)} files fit: {some(found[:4])}; give the full path")
    elif not found:
        status = ("missing", "no such file" if cell else f"line {line} has no path")
    path = cell if found == [cell] else cell.replace("\\", "/")
    return path, found[0] if len(found) == 1 else path, label, split, *status


def _how_read(
    rows: list[tuple[str, ...]],
    paths: columns.Column,
    labels: columns.Column | None,
    splits: columns.Column | None,
) -> str:
    parts = {"Paths": paths, "labels": labels, "splits": splits}
    origins = ", ".join(f"{what} from {each.origin}" for what, each in parts.items() if each)
    path, file, label, split, *_ = next((row for row in rows if row[4] == "ok"), rows[0])
    example = f"{some([path])}{f' (the file {some([file])})' * (file != path)} is {some([label])}"
    remote = sum(is_url(row[1]) for row in rows)
    return (
        f"{origins}: {example}{f', in the split {split!r}' * bool(split)}."
        + f" Read over the network: {count(remote, 'image')}." * bool(remote)
    )
