"""Gathers all of people's answers about a run, for `apply` and for `audit --decisions`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cleanlab_cs.cleaning.answers import cvat, label_studio, spreadsheet
from cleanlab_cs.cleaning.answers.answer import DROP_NOTES, DROP_REASONS, HAS_TAG, Answer
from cleanlab_cs.cleaning.answers.journal import Entry, Journal, answers_of
from cleanlab_cs.cleaning.answers.known_boxes import KnownBoxes
from cleanlab_cs.cleaning.answers.matching import Matcher
from cleanlab_cs.cleaning.answers.outcome import (
    Copies,
    Outcome,
    Placed,
    as_answers,
    from_journal,
    in_force,
    settle,
    with_carried,
)
from cleanlab_cs.cleaning.copies import last_copies
from cleanlab_cs.cleaning.image_tags import ImageTags
from cleanlab_cs.cleaning.rows import mask
from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.run import DECISIONS, SUMMARY, Run

AnswerFiles = str | Path | Sequence[str | Path] | None


def copies_of(run: Run) -> Copies:
    return Copies(run.files["digest"], run.report["duplicate_group"])


def has_answers(run: Run) -> bool:
    """Whether the run seems to have any answers. It does not check them against the images."""
    return (
        bool(_edited_sheets(run))
        or any(entry["action"] != "skip" for entry in Journal(run.folder / DECISIONS).standing())
        or bool(run.summary["counts"]["reviewed"])
        or any((run.summary[kind] or {}).get("answered") for kind in ("tags", "boxes"))
    )


def outcome_of(
    run: Run,
    files: list[Path],
    new_classes: bool,
    observer: Observer,
    edited: pd.DataFrame | None = None,
) -> Outcome:
    """The outcome of the answers on the review page, in report.csv, in `files` and in `edited`."""
    copies = copies_of(run)
    placed = from_journal(in_force(standing_entries(run, Journal(run.folder / DECISIONS)), copies))
    if edited is not None:
        matcher = Matcher.of_run(run)
        placed += matcher.place(_read_frame(edited, matcher), new_classes, observer)
    return with_carried(run.rows, placed + from_files(run, files, new_classes, observer), copies)


def standing_entries(run: Run, journal: Journal) -> list[Entry]:
    entries, digests = journal.standing(), run.files["digest"].to_numpy()
    for entry in entries:
        if not 0 <= entry["row"] < len(digests) or digests[entry["row"]] != entry["digest"]:
            raise InputError(
                f"{journal.file} was made for another run: {entry['path']!r} is not in its row. "
                "Move the file out of this run's folder, and name it in the command."
            )
    return entries


def from_files(run: Run, files: list[Path], new_classes: bool, observer: Observer) -> Placed:
    matcher, placed = Matcher.of_run(run), []
    own = [run.folder, run.folder / DECISIONS, *run.sheets]
    named = [file for file in files if file.resolve() not in map(Path.resolve, own)]
    for sheet in _edited_sheets(run):
        if typed := _read_file(sheet, matcher):
            observer.notice(f"Counting the answers typed into {sheet}.")
        placed += matcher.place(typed, new_classes, observer)
    for file in named:
        placed += matcher.place(_answers_in(file, matcher, run.folder), new_classes, observer)
    return placed


def with_decisions(
    manifest: Manifest,
    decisions: AnswerFiles,
    new_classes: bool,
    observer: Observer,
    other_labels: Collection[str] = (),
) -> Manifest:
    """`manifest` with the decided labels and drops, and those rows marked `reviewed`.

    An answer may also name one of `other_labels`, which are a reference's.
    """
    rows = manifest.rows
    if not (files := as_paths(decisions)):
        return manifest
    images = rows[["path", "digest", "original_label"]].assign(given_label=rows["label"])
    voted = () if manifest.votes is None else manifest.votes["label"].unique()
    classes, tags = sorted({*rows["label"], *other_labels, *voted} - {""}), manifest.tags
    of_images = list(map(ImageTags, tags.of_rows(rows.index))) if tags else []
    known = KnownBoxes.before_an_audit(boxes) if (boxes := manifest.boxes) else None
    matcher = Matcher(images, classes, manifest.tag_names(), of_images, known)
    answers = [answer for file in files for answer in _answers_in(file, matcher)]
    if not answers:
        raise InputError(
            f"--decisions {some(files)} holds no answer from a person. Review some images first, "
            "or fill the report's decision column."
        )
    # A corrected dataset no longer has the images that were dropped, so it is no mistake if
    # answers that drop them match nothing.
    answers = [
        a
        for a in answers
        if not (a.digest and a.action in DROP_REASONS) or matcher.rows(a.path, a.digest)
    ]
    outcome = settle(matcher.place(answers, new_classes, observer), Copies(rows["digest"]))
    present = manifest.present()
    dropped = {row: answer for row, answer in outcome.dropped.items() if present[row]}
    labels = {r: a.label for r, a in outcome.labels.items() if present[r] and r not in dropped}
    decided = {*dropped, *labels, *outcome.kept, *outcome.tags, *outcome.boxes}
    observer.notice(f"Trusting decisions on {count(len(decided), 'image')}.")
    if outcome.conflicts:
        paths = rows["path"][list(outcome.conflicts)]
        observer.notice(f"Answers conflict, and are not used, for {some(paths)}.")
    drops = {row: "off-topic" if a.action == "off-topic" else "drop" for row, a in dropped.items()}
    answered = {
        row: {tag: answer.action == HAS_TAG for tag, answer in own.items()}
        for row, own in outcome.tags.items()
    }
    tags = tags and replace(tags, answered=answered)
    edits = {r: {k: a.drawn for k, a in own.items()} for r, own in outcome.boxes.items()}
    boxes = boxes and replace(boxes, edits=edits)
    return (
        replace(manifest, answers=dict.fromkeys(labels, "label") | drops, tags=tags, boxes=boxes)
        .assign(
            label=rows["label"].mask(rows.index.isin(labels), pd.Series(labels, dtype=str)),
            reviewed=rows.index.isin([*labels, *dropped]),
            kept=[" ".join(sorted(outcome.kept.get(row, ()))) for row in rows.index],
        )
        .marked(list(labels), "ok", "")
        .marked(list(dropped), "dropped", [DROP_NOTES[action] for action in drops.values()])
    )


def _edited_sheets(run: Run) -> list[Path]:
    return [
        file for file, then in run.sheets.items() if file.is_file() and file_digest(file) != then
    ]


def _answers_in(file: Path, matcher: Matcher, own_run: Path | None = None) -> list[Answer]:
    """Another run's folder stands for all its answers, and a file in it is read against it."""
    folder = file if file.is_dir() else file.parent
    if not (folder / SUMMARY).is_file() or (own_run and folder.samefile(own_run)):
        return _read_file(file, matcher)
    earlier = Run(folder)
    outcome = outcome_of(earlier, [file], True, QUIET)
    rows, dropped = earlier.rows, outcome.dropped
    spare = mask(rows, [row for row, answer in dropped.items() if answer.action == "spare"])
    for row in last_copies(rows, outcome.group, spare, spare | ~mask(rows, dropped)):
        del dropped[row]
    return as_answers(outcome, rows)


def as_paths(files: AnswerFiles) -> list[Path]:
    return [
        Path(f).expanduser() for f in ([files] if isinstance(files, str | Path) else files or [])
    ]


def _read_file(file: Path, matcher: Matcher) -> list[Answer]:
    """The answers in one file, whose format is told from its name and its content."""
    if file.is_dir():
        if not (file / DECISIONS).is_file():
            raise InputError(f"{file} has no {DECISIONS}. Review that run, or name a file.")
        file = file / DECISIONS
    if not file.is_file():
        raise InputError(
            f"{file} does not exist. Check the path, or leave it out if you answered in the page."
        )
    if file.suffix.lower() == ".xml":
        return cvat.from_xml(file, matcher)
    text = tables.read_text(file, "CSV UTF-8", one_line_allowed=True).lstrip()
    if file.suffix.lower() == ".jsonl" or text.startswith('{"decisions"'):
        # Away from its run, a journal cannot say which files are copies.
        answers = answers_of([e for e in Journal(file).standing() if e["action"] != "skip"])
        return [answer for answer in answers if not answer.for_copies]
    if file.suffix.lower() == ".json" or text.startswith(("[", "{")):
        return label_studio.from_json(file, text, matcher)
    return cvat.from_xml(file, matcher) if text.startswith("<") else _read_table(file, matcher)


def _read_frame(report: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """The answers in a report that was edited in pandas. Removing a row is not an answer."""
    table = tables.as_text(report.reset_index() if report.index.name == "path" else report)
    if "path" not in table:
        raise InputError(f"The DataFrame has no path column: {some(table)}. Keep the report's.")
    return spreadsheet.from_table(Path("the DataFrame"), table, matcher)


def _read_table(file: Path, matcher: Matcher) -> list[Answer]:
    rows = tables.read_rows(file)
    for at, row in enumerate(rows[:50]):
        keys = {tables.column_key(cell) for cell in row.cells if cell}
        if len(keys) > 1 and keys & {"nlpath", "nlkey", "path"}:
            table = tables.to_frame(file, row.cells, rows[at + 1 :])
            if keys & {"nlpath", "nlkey"}:
                return label_studio.from_table(file, table, matcher)
            return spreadsheet.from_table(file, table, matcher)
    raise InputError(
        f"{file} has no path column; it starts with {some(rows[0].cells)}. Give the edited "
        "report.csv with its header, or an export from Label Studio or CVAT."
    )
