"""`clean` and `apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.audit import NewClasses, audit, resumable
from cleanlab_cs.commands.options import MovedRoot, RunFolder, Seed, Sources
from cleanlab_cs.commands.terminal import Terminal, command, say
from cleanlab_cs.errors import count
from cleanlab_cs.signatures import with_parameters_of

if TYPE_CHECKING:
    from cleanlab_cs.api.apply import Applied

_SHOWN = 10

Out = Annotated[Path, Option(help="A new folder for a tree, a .csv manifest or a .parquet file.")]
Split = Annotated[str | None, Option(help="Make splits, such as val=0.2,test=0.1.")]
GroupColumn = Annotated[
    str | None, Option(help="A column, such as patient, whose images stay in one split.")
]
Model = Annotated[
    Path | None, Option(help="Also export a classifier of the training split to this .onnx file.")
]
Link = Annotated[bool, Option("--link", help="Fill the tree with links, not copies.")]
Convert = Annotated[
    bool, Option("--convert", help="Write files that common loaders skip as .jpg or .png.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a result that nlclean wrote and nobody has changed.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the changes, and write no dataset.")]


@with_parameters_of(audit)
def clean(
    source: Sources,
    out: Out,
    split: Split = None,
    group_column: GroupColumn = None,
    model: Model = None,
    link: Link = False,
    convert: Convert = False,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    thorough: Annotated[
        bool | None,
        Option(
            "--thorough/--no-thorough",
            help="Show doubtful images to a larger network. Default: if many labels look wrong.",
        ),
    ] = None,
    run_dir: Annotated[
        Path | None, Option(help="The run's folder. Default: in ./nlclean-runs.")
    ] = None,
    **flags: Any,
) -> None:
    """Audit, fix what is sure, and write the dataset. The originals are never touched."""
    with resumable():
        done = cleanlab_cs.clean(
            source,
            out=out,
            split=split,
            group_column=group_column,
            model=model,
            link=link,
            convert=convert,
            overwrite=overwrite,
            dry_run=dry_run,
            thorough=thorough,
            run_dir=run_dir,
            observer=Terminal(),
            **flags,
        )
    say()
    _print_result(done, auto=True, listed=dry_run, root=None)


def apply(
    out: Out,
    answers: Annotated[
        list[Path] | None,
        Argument(help="Exports or an edited report, beside the review page's own decisions."),
    ] = None,
    run: RunFolder = None,
    root: MovedRoot = None,
    auto: Annotated[
        bool, Option("--auto", help="Also act on what the audit is sure of, as clean does.")
    ] = False,
    accept_above: Annotated[
        float | None, Option(help="Also take suggestions whose probability is above this.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(help="Also drop all flagged, sure or not, of copies,leaks,off-topic,defects."),
    ] = None,
    split: Split = None,
    group_column: GroupColumn = None,
    seed: Seed = 0,
    model: Model = None,
    link: Link = False,
    convert: Convert = False,
    overwrite: Overwrite = False,
    new_classes: NewClasses = False,
    dry_run: DryRun = False,
) -> None:
    """Write the corrected dataset from a run and its answers. The originals are never touched."""
    done = cleanlab_cs.apply(
        answers,
        out=out,
        run=run,
        root=root,
        auto=auto,
        accept_above=accept_above,
        drop=drop,
        split=split,
        group_column=group_column,
        seed=seed,
        model=model,
        link=link,
        convert=convert,
        overwrite=overwrite,
        new_classes=new_classes,
        dry_run=dry_run,
        observer=Terminal(),
    )
    _print_result(done, auto, listed=dry_run or not auto, root=root)


def _print_result(done: "Applied", auto: bool, listed: bool, root: str | None) -> None:
    # With pandas, which --help does not wait for.
    from cleanlab_cs.cleaning.advice import DOUBTED_AS, DROPPED_AS, tally
    from cleanlab_cs.evaluation.model_scores import lines

    dropped = int((done.changes["action"] == "drop").sum())
    confirmed = f", {done.confirmed:,} confirmed" * bool(done.confirmed or not auto)
    say(
        f"{len(done.changes) - dropped:,} relabelled, {dropped:,} dropped{confirmed}. "
        f"The result has {count(sum(done.splits.values()), 'image')}."
    )
    if dropped:
        say(f"Dropped: {tally(done.changes['reason'], DROPPED_AS)}.")
    if set(done.splits) - {""}:
        say("Splits: " + ", ".join(f"{k or 'none'} ({n:,})" for k, n in done.splits.items()) + ".")
    if listed:
        _print_changes(done)
    if len(done.conflicts):
        disputed = count(done.conflicts["path"].nunique(), "image")
        say(f"Answers conflict, so nothing changes, for {disputed}:")
        for row in done.conflicts.head(_SHOWN).itertuples():
            say(f"  {row.path}: {row.new_label or 'drop'} ({row.origin})")
    for line in lines(done.model) if done.model else ():
        say(line)
    written = ", ".join(str(f) for f in done.written if not (done.model and f == done.model.file))
    say(f"Wrote {written}." if written else "A dry run: no dataset was written.")

    if done.needs_review.empty:
        say("Nothing is left for a person to review.")
        return
    doubts = done.needs_review["doubt"]
    left = f"{count(len(doubts), 'image')} ({tally(doubts, DOUBTED_AS)})"
    which = ["--run", done.run.folder, *(["--root", root] if root else [])]
    if auto:
        say(f"Left for a person: {left}. To look at them:")
    else:
        say(f"Flagged, and left unchanged: {left}. --auto fixes the sure ones. To look at them:")
    say(f"  {command('review', *['--needs-review'] * auto, *which)}")


def _print_changes(done: "Applied") -> None:
    for row in done.changes.head(_SHOWN).itertuples():
        say(f"  {row.path}: {row.old_label} -> {row.new_label or 'dropped'} ({row.origin})")
    if len(done.changes) > _SHOWN:
        say(f"  and {len(done.changes) - _SHOWN:,} more")
