"""`apply` writes a corrected dataset from a finished run and people's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cleanlab_cs.arguments import checked
from cleanlab_cs.cleaning import box_output, merging, result, splits
from cleanlab_cs.cleaning.answers.decided import AnswerFiles, as_paths, outcome_of
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.changed_files import with_changed_files
from cleanlab_cs.cleaning.choices import Choices, parse_drops
from cleanlab_cs.cleaning.destination import Destination
from cleanlab_cs.cleaning.output import prepare, write_dataset
from cleanlab_cs.cleaning.plan import make_plan
from cleanlab_cs.dataset.storage.places import Place, joined, name_of, stored_place
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.embedding.thumbnails import Thumbnails
from cleanlab_cs.errors import InputError, require_range, some
from cleanlab_cs.evaluation.model_scores import ModelResult
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.reports.changes_page import write_changes_page
from cleanlab_cs.run import FORMAT_VERSION, Run, open_run


@dataclass(frozen=True, kw_only=True)
class Applied:
    changes: pd.DataFrame  # the log: path, old_label, new_label, action, origin, reason and more
    conflicts: pd.DataFrame  # the same columns, for answers that contradict each other
    confirmed: int  # how many images had their label confirmed by a person
    written: list[Path]
    splits: dict[str, int]  # the number of images in each split, with "" for those in none
    needs_review: pd.DataFrame  # path, label, split and doubt of each flagged image left as it was
    model: ModelResult | None
    run: Run


@checked
def apply(
    answers: AnswerFiles | pd.DataFrame = None,
    *,
    out: str | Path,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    auto: bool = False,
    accept_above: float | None = None,
    drop: str | Sequence[str] | None = None,
    split: str | Mapping[str, float] | None = None,
    group_column: str | None = None,
    seed: int = 0,
    model: str | Path | None = None,
    link: bool = False,
    convert: bool = False,
    overwrite: bool = False,
    new_classes: bool = False,
    dry_run: bool = False,
    observer: Observer = LOG,
) -> Applied:
    """Write the corrected dataset, with a log of its changes beside it.

    answers       Files of answers (an edited report.csv, a labeling tool's export, another
                  run), or the report as an edited DataFrame. The review page's always count.
    out           A .csv or .jsonl manifest, a .parquet file, COCO's .json, or else a folder.
    run, root     The run (by default the newest), and where its images are if they have moved.
    auto          Also act on the verdicts that the audit is sure of. Answers override them.
    accept_above  Relabel each flagged image whose suggestion has a higher probability.
    drop          Kinds of flagged image to drop: copies, leaks, off-topic and defects.
    split         The shares to hold out, such as {"val": 0.2}, drawn with `seed`.
    group_column  A column, such as a patient's id, whose groups must stay in one split.
    model         An .onnx file, for a classifier trained on the result's training split.

    A run with `--against` is written together with its reference.
    The other arguments are the flags of `nlclean apply`. The result is an `Applied`.
    """
    require_range("--accept-above", accept_above, 0, 1)
    require_range("--seed", seed, 0, 2**32 - 1)
    destination = Destination.of(out, link, convert, overwrite)
    choices = Choices(
        auto=auto,
        accept_above=accept_above,
        drops=parse_drops(drop),
        shares=splits.parse_shares(split) if split else {},
        seed=seed,
        copies_files=destination.is_tree or destination.is_parquet,
        as_tree=destination.is_tree,
    )
    run = open_run(run, root=root, observer=observer)
    if run.box_names:
        box_output.refuse_flags(split, group_column, convert, model)
    if reference := run.reference:
        merging.refuse_new_splits(split)
        choices = replace(choices, reference=merging.old_rows(reference, group_column))
    if group_column:
        given = (reference or run).rows["split"]
        values = splits.group_values(run.source_columns, group_column, given, choices.shares)
        choices = replace(choices, group_column=group_column, column_values=values)
    edited = answers if isinstance(answers, pd.DataFrame) else None
    files = [] if isinstance(answers, pd.DataFrame) else as_paths(answers)
    images = map(run.image, range(len(run.store)))
    destination.check([*_sources(run), *filter(Path.is_file, files)], images, auto, observer)
    if reference:
        destination.check_apart(reference)
        digest = run.summary["reference"]["source_digest"]
        merging.require_unchanged(reference, digest, choices.copies_files)

    outcome = outcome_of(run, files, new_classes, observer, edited)
    named = some(files) or "the DataFrame" * (edited is not None)
    _require_something_to_do(
        run, outcome, named, choices, bool(model or convert or reference), observer
    )
    _mention_the_format(run, choices, observer)
    plan = make_plan(with_changed_files(run, choices.copies_files, observer), outcome, choices)
    dataset, report_rows = result.dataset_of(run, plan)
    if reference:
        dataset, report_rows = merging.with_reference(
            dataset, report_rows, reference, choices, observer
        )
    changes, conflicts = result.changes_of(run, plan), result.conflicts_of(run, outcome)
    for notice in plan.notices:
        observer.notice(notice)
    converted = prepare(dataset, destination, observer)
    if model_file := Path(model).expanduser() if model else None:
        from cleanlab_cs.pipeline import dataset_model, tag_model  # slow to import

        maker = tag_model if dataset.tags else dataset_model
        destination.check_outside(model_file, "The model", "--model")
        maker.check_model(run, dataset, report_rows, model_file, observer)

    written, trained = [], None
    if not dry_run:
        # The dataset is written last, so that an interrupted command can simply be repeated.
        if model_file:
            trained = maker.write_model(run, dataset, report_rows, model_file, observer)
        log, disputes, page = map(
            destination.beside, ("changes.csv", "conflicts.csv", "report.html")
        )
        tables = {log: changes} | (
            {disputes: conflicts} if len(conflicts) or disputes.exists() else {}
        )
        for file, table in tables.items():
            write_for_people(table, file, observer)
        keys = run.store.item_keys(run.files["digest"])
        thumbnails = Thumbnails(run.store, keys, run.store.files.cache)
        write_changes_page(page, run, plan, destination.path, thumbnails)
        write_dataset(dataset, destination, converted, observer)
        written = [destination.path, *tables, page, *filter(None, [model_file])]
    doubts = plan.rows.assign(path=run.report["path"])[plan.needs_review]
    return Applied(
        changes=changes,
        conflicts=conflicts,
        confirmed=int(((plan.rows["action"] == "keep") & (plan.rows["why"] != "")).sum()),
        written=written,
        splits=dataset.rows["split"].value_counts().to_dict(),
        needs_review=doubts[["path", "label", "split", "doubt"]].reset_index(drop=True),
        model=trained,
        run=run,
    )


def _sources(run: Run) -> list[Place]:
    sources = [stored_place(each) for each in (run.summary["source"], *run.reading.tables)]
    if run.box_names:  # Their root may be the user's whole project.
        return sources
    if run.summary["layout"] == "folders" or (isinstance(sources[0], Path) and sources[0].is_dir()):
        return [run.root]
    return [*sources, *(stored_place(joined(run.root, name_of(each))) for each in sources)]


def _require_something_to_do(
    run: Run, outcome: Outcome, named: str, choices: Choices, more: bool, observer: Observer
) -> None:
    """`named` describes the answers that the caller gave. `more` is set if other work is asked."""
    if outcome.decides_anything or outcome.conflicts:
        return
    if named:
        observer.notice(f"No answers in {named}: nothing there was edited or answered.")
    elif not (more or choices.auto or choices.drops or choices.shares) and (
        choices.accept_above is None
    ):
        raise InputError(
            f"{run.folder} has no decisions to apply. Run nlclean review, name a file of answers, "
            "or add --auto to act on what the audit is sure of."
        )


def _mention_the_format(run: Run, choices: Choices, observer: Observer) -> None:
    if run.missing_verdicts and {"off-topic", "defects"} & choices.drops:
        observer.notice(f"{run.folder} has no verdict on topics or defects. Audit again for those.")
    if run.summary["format_version"] < FORMAT_VERSION and choices.auto:
        observer.notice(
            f"{run.folder} is from an earlier nlclean, which flagged some good pictures. On this "
            "run, --auto relabels but drops only byte-identical copies. Audit again to have it "
            "drop other copies, off-topic images and defects too."
        )
