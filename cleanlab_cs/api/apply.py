"""`apply`: answers in, a corrected dataset out."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.arguments import checked
from cleanlab_cs.cleaning import splits as splitting
from cleanlab_cs.cleaning.answers.decided import outcome_of
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.answers.reading import Files, as_paths
from cleanlab_cs.cleaning.drift import drift_of
from cleanlab_cs.dataset.manifest import Manifest, split_role
from cleanlab_cs.dataset.readers import table_files
from cleanlab_cs.dataset.storage.places import (
    ARCHIVES,
    PARQUET,
    has_suffix,
    joined,
    name_of,
    stored_place,
)
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.dataset.writing import tree_paths, write_manifest, write_tree
from cleanlab_cs.destinations import check_output
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.review import corrections
from cleanlab_cs.run import Run, open_run
from cleanlab_cs.settings import require_choice, require_range


@dataclass(frozen=True, kw_only=True)
class Applied:
    changes: pd.DataFrame  # path, old_label, new_label, action, origin, digest, reason, copies_left
    conflicts: pd.DataFrame  # the same, for each answer about a disputed image
    confirmed: int  # answers that kept the label
    written: list[Path]
    splits: dict[str, int]  # the result's images, by split; "" for none


@checked
def apply(
    answers: Files | pd.DataFrame = None,
    *,
    out: str | Path,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    accept_above: float | None = None,
    drop: str | Sequence[str] | None = None,
    split: str | Mapping[str, float] | None = None,
    group_column: str | None = None,
    seed: int = 0,
    link: bool = False,
    new_classes: bool = False,
    dry_run: bool = False,
    observer: Observer = LOG,
) -> Applied:
    """`out` is a .csv manifest, a .parquet file or else a folder. The log is written beside it.

    `answers` may be the report as an edited DataFrame.
    """
    require_range("--accept-above", accept_above, 0, 1)
    require_range("--seed", seed, 0, 2**32 - 1)
    drops, shares = _drops(drop), splitting.parse_shares(split) if split else {}
    if group_column and not shares:
        raise InputError("--group-column has no effect alone. Add --split val=0.2.")
    run, edited = open_run(run, root=root, observer=observer), None
    if isinstance(answers, pd.DataFrame):
        edited, answers = answers, None
    files = as_paths(answers)
    if re.match(r"\w{2,}:/", str(out)):
        raise InputError(f"--out {out} is remote. Write to this disk, and upload the result.")
    target = Path(out).expanduser()
    as_tree, as_parquet = (
        target.suffix.lower() not in (".csv", PARQUET),
        has_suffix(target, PARQUET),
    )
    stem = target.resolve().name if as_tree else target.stem
    logs = [target.absolute().parent / f"{stem}.{kind}.csv" for kind in ("changes", "conflicts")]
    _check_destination(run, target, as_tree, logs, files, link, observer)

    outcome = outcome_of(run, files, new_classes, observer, edited)
    answered = any((outcome.labels, outcome.dropped, outcome.kept, outcome.conflicts))
    if not (answered or files or edited is not None or drops or shares or accept_above is not None):
        raise InputError(
            f"{run.folder} has no decisions to apply. Run nlclean review, name a file of answers, "
            "or take the tool's own suggestions with --accept-above 0.9 or --drop."
        )
    if (files or edited is not None) and not answered:
        observer.notice(
            f"No answers in {some(files) or 'the DataFrame'}: nothing there was edited or answered."
        )
    if run.summary["format_version"] == 1 and {"off-topic", "defects"} & drops:
        observer.notice(f"{run.folder} has no verdict on topics or defects. Audit again for those.")
    plan = corrections.plan(run, outcome, drift_of(run, observer), accept_above, drops)
    manifest, rows = corrections.corrected(run, plan)
    _mention_copies(outcome, manifest, rows, observer)
    if as_tree or as_parquet:
        manifest = _copyable(manifest, as_tree and bool(run.classes), observer)
    if link and not all(map(manifest.images().is_plain, range(len(manifest.rows)))):
        raise InputError(
            f"--link needs files on this disk, and {manifest.source} has others. Leave it out."
        )
    if shares:
        ties = [outcome.picture[rows[manifest.rows.index]]]
        ties += (
            [splitting.group_values(manifest, group_column).to_numpy(object)]
            if group_column
            else []
        )
        manifest = splitting.with_splits(manifest, shares, ties, seed, observer)
    if as_tree:
        manifest = _all_in_splits(manifest, observer)
        tree_paths(manifest)  # it may refuse: do so in a dry run too, and before any log is written

    log = corrections.as_log(run, [*plan.labels.items(), *plan.dropped.items()], plan.dropped)
    changes = log[log["action"] != "keep"].reset_index(drop=True)
    conflicts = corrections.as_log(
        run, [(r, a) for r, all_ in outcome.conflicts.items() for a in all_]
    )
    tables = {logs[0]: changes} | (
        {logs[1]: conflicts} if len(conflicts) or logs[1].exists() else {}
    )
    if not dry_run:
        # The dataset comes last: until it is there, the command can simply be repeated.
        for file, table in tables.items():
            write_for_people(table, file, observer)
        if as_tree:
            write_tree(manifest, target, observer, link)
        elif as_parquet:
            from cleanlab_cs.dataset.parquet_writing import write_parquet

            write_parquet(manifest, target, observer)
        else:
            write_manifest(manifest, target, observer)
    return Applied(
        changes=changes,
        conflicts=conflicts,
        confirmed=len(log) - len(changes),
        written=[] if dry_run else [target, *tables],
        splits=manifest.rows["split"].value_counts().to_dict(),
    )


def _drops(drop: str | Sequence[str] | None) -> set[str]:
    text = drop if isinstance(drop, str) else ",".join(drop or ())
    words = set(re.split(r"[,;\s]+", re.sub(r"off[ _]?topic", "off-topic", text.lower()))) - {""}
    for word in sorted(words):
        require_choice("--drop", word, corrections.DROPS)
    return words


def _check_destination(
    run: Run,
    target: Path,
    as_tree: bool,
    logs: list[Path],
    answers: list[Path],
    link: bool,
    observer: Observer,
) -> None:
    sources = [stored_place(each) for each in (run.summary["source"], *run.reading.tables)]
    is_tree = run.summary["layout"] == "folders" or os.path.isdir(sources[0])
    moved = [stored_place(joined(run.root, name_of(each))) for each in sources]
    inputs = [run.root] if is_tree else [*sources, *moved]
    if as_tree:
        if target.suffix.lower() in (*table_files.SUFFIXES, *ARCHIVES):
            raise InputError(
                f"--out {target} is of a kind that is not written. Give .csv, .parquet or a folder."
            )
        atomic.require_empty(target)
        if is_tree and target.resolve().is_relative_to(run.root):
            raise InputError(
                f"--out {target} is inside the dataset {run.root}. Give a folder outside it."
            )
    elif link:
        raise InputError("--link is for a folder, not for one file. Leave it out.")
    for file in logs if as_tree else [target, *logs]:
        check_output(file, [*inputs, *(file for file in answers if file.is_file())], observer)


def _mention_copies(
    outcome: Outcome, manifest: Manifest, rows: np.ndarray, observer: Observer
) -> None:
    left = manifest.rows.assign(picture=outcome.picture[rows])
    by_hand = [outcome.picture[row] for row, a in outcome.dropped.items() if a.action == "drop"]
    if len(twins := left["path"][left["picture"].isin(by_hand)]):
        observer.notice(
            f"Copies of dropped images remain: {some(twins)}. The answer off-topic drops them all."
        )
    labelled = left[left["label"] != ""]
    if len(torn := labelled["path"][labelled.groupby("picture")["label"].transform("nunique") > 1]):
        observer.notice(
            f"Copies stay under different labels: {some(torn)}. Review them, or add --drop copies."
        )


def _copyable(manifest: Manifest, labelled: bool, observer: Observer) -> Manifest:
    rows = manifest.rows
    there = pd.Series(map(manifest.images().exists, range(len(rows))), rows.index, bool)
    kept = there & manifest.present() & ((rows["label"] != "") | (not labelled))
    if not kept.all():
        observer.notice(
            f"Left out of the result: {count(int((~kept).sum()), 'image')} missing, unreadable or "
            f"without a label ({some(rows['path'][~kept], 3)})."
        )
    return manifest.select(kept)


def _all_in_splits(manifest: Manifest, observer: Observer) -> Manifest:
    """A tree with class folders beside split folders would read back wrongly."""
    splits = manifest.rows["split"]
    if (splits == "").all() or (splits != "").all():
        return manifest
    train = next((name for name in splits.unique() if split_role(name) == "train"), "train")
    observer.notice(f"{count(int((splits == '').sum()), 'image')} in no split went into {train!r}.")
    return manifest.assign(split=splits.replace("", train))
