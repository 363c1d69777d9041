"""`apply`: answers in, a corrected dataset out."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.source import refuse_to_overwrite
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.dataset.writing import tree_paths, write_manifest, write_tree
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.review import corrections
from cleanlab_cs.review.answers.journal import Journal
from cleanlab_cs.review.answers.matching import Matcher
from cleanlab_cs.review.answers.reading import Files, as_paths, read_answers
from cleanlab_cs.review.decided import carried_over
from cleanlab_cs.run import DECISIONS, REPORT_CSV, Run, open_run
from cleanlab_cs.settings import require_range


@dataclass(frozen=True, kw_only=True)
class Applied:
    changes: pd.DataFrame  # path, old_label, new_label, action, origin, digest
    conflicts: pd.DataFrame  # the same, for each answer about a disputed image
    confirmed: int  # answers that kept the label
    written: list[Path]


@checked
def apply(
    answers: Files = None,
    *,
    out: str | Path,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    accept_above: float | None = None,
    new_classes: bool = False,
    dry_run: bool = False,
    observer: Observer = LOG,
) -> Applied:
    """`out` is a manifest if it ends in .csv, and else a folder. The log is written beside it."""
    require_range("--accept-above", accept_above, 0, 1)
    run, files, target = (
        open_run(run, root=root, observer=observer),
        as_paths(answers),
        Path(out).expanduser(),
    )
    as_tree = target.suffix.lower() != ".csv"
    stem = target.resolve().name if as_tree else target.stem
    logs = [target.absolute().parent / f"{stem}.{kind}.csv" for kind in ("changes", "conflicts")]
    _check_destination(run, target, as_tree, logs, files)

    matcher = Matcher(run.report.assign(digest=run.files["digest"]), run.labels)
    given = Journal(run.folder / DECISIONS).answers()
    given += [answer for file in files for answer in read_answers(file, matcher)]
    settled, earlier = matcher.settle(given, new_classes, observer), carried_over(run)
    if not (given or earlier or files or accept_above is not None):
        raise InputError(
            f"{run.folder} has no decisions to apply. Run nlclean review, name a file of answers, "
            "or take the tool's own suggestions with --accept-above 0.9."
        )
    if files and not given:
        observer.notice(f"No answers in {some(files)}: nothing there was edited or answered.")
    suggested = corrections.suggestions(run, accept_above) if accept_above is not None else {}
    undisputed = {row: answer for row, answer in suggested.items() if row not in settled.conflicts}
    decided = undisputed | earlier | settled.agreed

    log = corrections.as_log(run, list(decided.items()))
    changes = log[log["action"] != "keep"].reset_index(drop=True)
    conflicts = corrections.as_log(
        run, [(r, a) for r, all_ in settled.conflicts.items() for a in all_]
    )
    manifest = corrections.corrected(run, decided)
    if as_tree:
        run.require_images()
        manifest = _copyable(manifest, observer)
        tree_paths(manifest)  # so that a dry run refuses what a real one would
    written = []
    if not dry_run:
        (write_tree if as_tree else write_manifest)(manifest, target, observer)
        write_for_people(changes, logs[0], observer)
        written = [target, logs[0]]
        if len(conflicts) or logs[1].exists():
            write_for_people(conflicts, logs[1], observer)
            written.append(logs[1])
    return Applied(
        changes=changes, conflicts=conflicts, confirmed=len(log) - len(changes), written=written
    )


def _check_destination(
    run: Run, target: Path, as_tree: bool, logs: list[Path], answers: list[Path]
) -> None:
    source = Path(run.summary["source"])
    for file in logs if as_tree else [target, *logs]:
        refuse_to_overwrite(file, source, run.root / source.name, run.folder / REPORT_CSV, *answers)
    if not as_tree:
        return
    if target.suffix.lower() in (".tsv", ".txt", ".json", ".xlsx", ".xls", ".parquet"):
        raise InputError(f"--out {target} is neither a .csv file nor a folder. Give one of those.")
    atomic.require_empty(target)
    if run.summary["layout"] == "folders" and target.resolve().is_relative_to(run.root):
        raise InputError(
            f"--out {target} is inside the dataset {run.root}. Give a folder outside it."
        )


def _copyable(manifest: Manifest, observer: Observer) -> Manifest:
    rows = manifest.rows
    there = pd.Series(map(manifest.images().exists, range(len(rows))), rows.index, bool)
    kept = there & manifest.present() & (rows["label"] != "")
    if not kept.all():
        observer.notice(
            f"Left out of the tree: {count(int((~kept).sum()), 'image')} missing, unreadable or "
            f"without a label ({some(rows['path'][~kept], 3)})."
        )
    return manifest.select(kept)
