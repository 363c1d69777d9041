"""Turns a table of text into a manifest, and tells the user which columns were used."""

from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, SourceDetails, split_in_name, split_role
from cleanlab_cs.dataset.readers import columns, tag_columns, vote_columns
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.layout import split_of
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.storage.places import as_place, is_url, joined
from cleanlab_cs.dataset.storage.url_secrets import without_secrets
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import QUIET, Observer


def from_table(table: Table, asked: Asked, observer: Observer) -> Manifest:
    """If the table has no label column, every row is left without a label."""
    source, members, locator = table.location, table.members, table.locator
    if table.cells.empty and (members is None or members.values.empty):
        raise InputError(f"{source} has a header and no rows. Add one row for each image.")
    paths = members or columns.column(
        table.cells,
        columns.named(source, table.cells, asked.path_column or table.path_column, "--path-column")
        or columns.path_column(source, table.cells, locator),
    )
    others = table.cells.drop(columns=paths.used, errors="ignore")
    labels, splits, others = _labels_and_splits(table, paths.values, others, asked, observer)

    cells = locator.files.remote.secrets.names_of(paths.values.tolist())
    found = {c: [c] for c in cells} if members else locator.locate_all(dict.fromkeys(cells))
    found |= {c: _of_its_split(table, files) for c, files in found.items() if len(files) > 1}
    texts = [each.values.tolist() if each else [""] * len(cells) for each in (labels, splits)]
    rows = [
        _row(line, cell, found[cell] if cell else [], label, split)
        for line, cell, label, split in zip(table.cells.index, cells, *texts, strict=True)
    ]
    if asked.need_files and all(row[4] == "missing" for row in rows):
        fix = "Pass the images' folder as --root, or name another --path-column."
        if locator.files.doubts:
            fix = f"Add the --archive-encoding that spells the archive's names rightly. {fix}"
        raise InputError(
            f"No image in {paths.origin} of {source} was found. Tried "
            f"{joined(locator.root, rows[0][0])}: {rows[0][5]}. {fix}"
        )
    if asked.labelled and labels:
        observer.notice(_how_read(rows, paths, labels, splits))
    with_urls = [name for name in others if others[name].str.contains("://", regex=False).any()]
    extra = others.assign(**{name: others[name].map(without_secrets) for name in with_urls})
    label_column = labels.used[0] if labels and len(labels.used) == 1 else None
    order = list(table.class_names.get(label_column or "", []))
    reading = SourceDetails(label_column=label_column, class_order=order)
    if asked.tags:
        reading = _as_written(table.cells, paths, splits)
    return Manifest.listing(
        as_place(source),
        locator.root,
        rows,
        extra.reset_index(drop=True),
        layout=table.layout,
        files=locator.files,
        reading=reading,
        left_out=table.left_out,
    )


def _as_written(
    cells: pd.DataFrame, paths: columns.Column, splits: columns.Column | None
) -> SourceDetails:
    details = SourceDetails(path_column=paths.used[0], header=list(cells))
    if not splits:
        return details
    spelt = dict(zip(splits.values.tolist(), cells[splits.used[0]].tolist(), strict=True))
    return replace(details, split_column=splits.used[0], split_cells=spelt)


def _labels_and_splits(
    table: Table, paths: pd.Series, others: pd.DataFrame, asked: Asked, observer: Observer
) -> tuple[columns.Column | None, columns.Column | None, pd.DataFrame]:
    """Those two, and the columns that are left."""
    source, in_columns = table.location, asked.labelled and not asked.path_flag
    usual = [name for name in columns.with_label_headers(others) if (others[name] != "").any()]
    if asked.path_flag and usual:
        raise InputError(
            f"{asked.path_flag} takes the labels from the paths, but {source} has them in "
            f"{some(usual)}. Leave the flag out."
        )
    wanted = asked.label_column or (table.label_column if in_columns else None)
    name = columns.named(source, others, wanted, "--label-column")
    labels = columns.column(others, name) if name else None
    others = others.drop(columns=[name] * bool(name))
    of_tags = tag_columns.not_splits(others, asked.tag_columns) if asked.tags else []
    splits = columns.split_column(
        others.drop(columns=of_tags), observer if asked.labelled or asked.tags else QUIET
    )
    others = others.drop(columns=splits.used if splits else [])
    voting = list[str]()
    if asked.annotators and in_columns:
        voting = vote_columns.voting_columns(source, others, asked.annotators)
    if len(voting) > 1:
        return vote_columns.first_answers(others, voting), splits, others
    if in_columns and not labels:
        labels = _guessed_labels(source, paths, others.drop(columns=voting), asked, observer)
        others = others.drop(columns=labels.used if labels else [])
    if voting and not labels:
        raise InputError(
            f"--annotators {voting[0]!r} says who answered, and {source} has no column of labels. "
            "If each annotator has a column, name them all, with commas between."
        )
    if labels and not voting and (hint := vote_columns.hint(paths, others, labels.values)):
        observer.notice(hint)
    return labels, splits, others


def _guessed_labels(
    source: str, paths: pd.Series, others: pd.DataFrame, asked: Asked, observer: Observer
) -> columns.Column | None:
    try:
        return columns.label_column(source, others, observer)
    except InputError as error:
        if asked.annotators or not (hint := vote_columns.hint(paths, others, None)):
            raise
        raise InputError(f"{error} {hint}") from error


def _of_its_split(table: Table, files: list[str]) -> list[str]:
    """An id in `train.csv` means `train/7.jpg`, and not `test/7.jpg`."""
    role = split_role(split_in_name(table.name))
    own = [f for f in files if role and split_role(split_of(tuple(f.split("/")[:-1]))) == role]
    return own or files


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
