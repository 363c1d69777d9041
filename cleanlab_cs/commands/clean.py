"""`clean` and `apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.audit import audit, resumable
from cleanlab_cs.commands.options import (
    CHANGING,
    FINDING,
    WRITING,
    MovedRoot,
    RunFolder,
    Seed,
    Sources,
    flag,
)
from cleanlab_cs.commands.summary import (
    exit_by_gate,
    print_annotators,
    print_boxes,
    print_doubts,
    print_summary,
    print_tags,
)
from cleanlab_cs.commands.terminal import Terminal, command, say
from cleanlab_cs.errors import count
from cleanlab_cs.signatures import with_parameters_of

if TYPE_CHECKING:
    from cleanlab_cs.api.apply import Applied

_SHOWN = 10

Out = Annotated[
    Path,
    Option(
        help="Where to write the cleaned dataset. A name that ends in .csv or .jsonl gives a "
        "manifest, and .parquet gives one file that holds the images. Any other gives a new "
        "folder tree. With --boxes, give a folder, or for one COCO file a .json file."
    ),
]
Split = Annotated[
    str | None, Option(help="Set aside validation and test splits, such as val=0.2,test=0.1.")
]
Model = Annotated[
    Path | None,
    Option(help="Also train a classifier on the training split, and write it to this .onnx file."),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an earlier result, unless somebody has changed it.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the changes, but write no dataset.")]
GroupColumn = Annotated[
    str | None,
    flag(
        WRITING, "Keep images in one split if they share a value in this column, such as patient."
    ),
]
Link = Annotated[bool, flag(WRITING, "Link to the images instead of copying them.", "--link")]
Convert = Annotated[
    bool, flag(WRITING, "Convert files that common loaders skip to .jpg or .png.", "--convert")
]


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
        flag(
            FINDING,
            "Also show the doubtful images to a larger network, which takes about twice as long. "
            "By default this happens if many labels look wrong.",
            "--thorough/--no-thorough",
        ),
    ] = None,
    run_dir: Annotated[
        Path | None,
        Option(help="Keep the audit in this folder. Default: a new one in ./nlclean-runs."),
    ] = None,
    **flags: Any,
) -> None:
    """Find a dataset's problems, and write a cleaned copy of it.

    This audits the dataset, corrects the labels that it is sure are wrong, and drops spare copies
    and images that are surely of no use. Doubtful images stay, and nlclean review shows them to
    you. Your own files are never changed. Only SOURCE and --out are needed.
    """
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
    if (gate := done.run.gate) and not gate["passed"]:
        print_summary(done.run.summary, with_warnings=False)
        say(f"\nNo dataset was written. The report is {done.run.folder / 'report.html'}.")
        exit_by_gate(gate, done.run.folder)
    print_annotators(done.run.summary)
    print_tags(done.run.summary)
    print_boxes(done.run.summary)
    say()
    _print_result(done, auto=True, listed=dry_run, root=None)
    if not done.needs_review.empty:
        named_by = "--run-dir" if run_dir else None
        print_doubts(
            done.run.summary, done.run.folder, "clean", "--overwrite", folder_flag=named_by
        )
    exit_by_gate(gate, done.run.folder)


def apply(
    out: Out,
    answers: Annotated[
        list[Path] | None,
        Argument(
            help="Files of answers: a CSV file with the columns path and decision, an edited "
            "report, or an export from Label Studio or CVAT. Answers given in the review page "
            "always count, and need no file."
        ),
    ] = None,
    run: RunFolder = None,
    root: MovedRoot = None,
    auto: Annotated[
        bool, Option("--auto", help="Also fix what the audit is sure of, as clean does.")
    ] = False,
    accept_above: Annotated[
        float | None,
        flag(
            CHANGING, "Accept every suggested label whose probability is above this, such as 0.9."
        ),
    ] = None,
    drop: Annotated[
        list[str] | None,
        flag(
            CHANGING,
            "Drop every image that is flagged as one of these kinds, even if the audit is unsure. "
            "Give any of copies,leaks,off-topic,defects.",
        ),
    ] = None,
    split: Split = None,
    group_column: GroupColumn = None,
    seed: Seed = 0,
    model: Model = None,
    link: Link = False,
    convert: Convert = False,
    overwrite: Overwrite = False,
    new_classes: Annotated[
        bool, flag(CHANGING, "Allow answers that name a class the dataset lacks.", "--new-classes")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Write the cleaned dataset from an audit and your answers.

    Use this after a review. It does not audit again, and never changes your own files. With
    --auto it makes the same fixes as clean, and your answers override them.
    """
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
    # These import pandas, which would slow down --help.
    from cleanlab_cs.cleaning.advice import DOUBTED_AS, DROPPED_AS, tally, totals
    from cleanlab_cs.evaluation.model_scores import lines

    is_batch = bool(done.run.summary["reference"])
    say(
        f"{totals(done.changes, done.splits)}{', with those of the reference' * is_batch}."
        + (f" You kept {count(done.confirmed, 'label')} unchanged." if done.confirmed else "")
    )
    if (done.changes["action"] == "drop").any():
        say(f"Dropped: {tally(done.changes['reason'], DROPPED_AS)}.")
    if set(done.splits) - {""}:
        say("Splits: " + ", ".join(f"{k or 'none'} ({n:,})" for k, n in done.splits.items()) + ".")
    if listed:
        for row in done.changes.head(_SHOWN).itertuples():
            change = _of_a_part(row) or f"{row.old_label} -> {row.new_label or 'dropped'}"
            say(f"  {row.path}: {change} ({row.origin})")
        if len(done.changes) > _SHOWN:
            say(f"  and {len(done.changes) - _SHOWN:,} more")
    if len(done.conflicts):
        disputed = count(done.conflicts["path"].nunique(), "image")
        say(f"The answers about {disputed} disagree with each other, so they were not applied:")
        for row in done.conflicts.head(_SHOWN).itertuples():
            say(f"  {row.path}: {_of_a_part(row) or row.new_label or 'drop'} ({row.origin})")
    for line in lines(done.model) if done.model else ():
        say(line)
    written = ", ".join(str(f) for f in done.written if not (done.model and f == done.model.file))
    say(f"Wrote {written}." if written else "This was a dry run, so no dataset was written.")

    if done.needs_review.empty:
        say("Nothing is left for you to review.")
        return
    doubts = done.needs_review["doubt"]
    which = ["--run", done.run.folder, *(["--root", root] if root else [])]
    again = "--auto --overwrite" if done.written else "--auto"
    hint = "" if auto else f"Add {again} to fix those that the audit is sure of.\n"
    hint += "A later batch would take them as right, so settle them first.\n" * is_batch
    say(
        f"Left {count(len(doubts), 'flagged image')} unchanged: {tally(doubts, DOUBTED_AS)}.\n"
        f"{hint}To look at them and decide, run:\n"
        f"  {command('review', *['--needs-review'] * auto, *which)}"
    )


def _of_a_part(line: Any) -> str:
    """A change of a tag or a box, in words, or "" for any other."""
    if (verb := line.action.removesuffix("-box")) != line.action:
        names = " -> ".join(dict.fromkeys(filter(None, [line.old_label, line.new_label])))
        place = line.box.partition(":")[0] + f" to {line.new_box}" * (verb == "move")
        return f"{verb} the box at {place} ({names})".removesuffix(" ()")
    return f"{line.action} {line.new_label or line.old_label}" * (line.action in ("add", "remove"))
