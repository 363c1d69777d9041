"""`review`, `handoff`, `apply` and `explain`."""

import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import MovedRoot, RunFolder, Seed
from cleanlab_cs.commands.terminal import Terminal, command, say
from cleanlab_cs.errors import count

_SHOWN = 10


def review(
    run: RunFolder = None,
    root: MovedRoot = None,
    port: Annotated[int, Option(help="0 chooses one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Decide on labels, junk, copies and defects in your browser."""

    def ready(url: str) -> None:
        say(f"Reviewing at {url} (Ctrl-C stops; every decision is already saved).")
        if not no_browser:
            webbrowser.open(url)

    cleanlab_cs.serve_review(run=run, root=root, port=port, on_ready=ready, observer=Terminal())
    flags = [word for pair in (("--run", run), ("--root", root)) if pair[1] for word in pair]
    say(f"\nNext: {command('apply', '--out', 'fixed.csv', *flags)}")


def handoff(
    tool: Annotated[str, Argument(help="label-studio, cvat or fiftyone.")],
    out: Annotated[Path, Option(help="A new folder for what the tool imports.")],
    run: RunFolder = None,
    top: Annotated[int | None, Option(help="How many suspects. Default: all flagged.")] = None,
    kind: Annotated[
        str, Option(help="Any of labels,off-topic,copies,leaks,defects,outliers.")
    ] = "labels",
    root: MovedRoot = None,
    url: Annotated[
        str | None,
        Option(help="A Label Studio server to create the project on, with LABEL_STUDIO_API_KEY."),
    ] = None,
) -> None:
    """Hand the suspects to a labeling tool."""
    done = cleanlab_cs.handoff(
        tool, out=out, run=run, top=top, kind=kind, root=root, url=url, observer=Terminal()
    )
    say(f"Wrote {count(done.images, 'image')} to {out}.\n")
    for number, step in enumerate(done.steps, 1):
        say(f"{number}. {step}")


def apply(
    out: Annotated[
        Path, Option(help="A .csv manifest, a .parquet file, or a new folder for a tree.")
    ],
    answers: Annotated[
        list[Path] | None,
        Argument(help="Exports or an edited report, beside the review page's own decisions."),
    ] = None,
    run: RunFolder = None,
    root: MovedRoot = None,
    accept_above: Annotated[
        float | None, Option(help="Also take suggestions whose probability is above this.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(help="Also drop any of copies,leaks,off-topic,defects.")
    ] = None,
    split: Annotated[str | None, Option(help="Make splits, such as val=0.2,test=0.1.")] = None,
    group_column: Annotated[
        str | None, Option(help="A column, such as patient, whose images stay in one split.")
    ] = None,
    seed: Seed = 0,
    link: Annotated[bool, Option("--link", help="Fill the tree with links, not copies.")] = False,
    new_classes: Annotated[
        bool, Option("--new-classes", help="Allow answers that name a class not yet in the data.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the changes, and write nothing.")
    ] = False,
) -> None:
    """Write the corrected dataset. The originals are never touched."""
    done = cleanlab_cs.apply(
        answers,
        out=out,
        run=run,
        root=root,
        accept_above=accept_above,
        drop=drop,
        split=split,
        group_column=group_column,
        seed=seed,
        link=link,
        new_classes=new_classes,
        dry_run=dry_run,
        observer=Terminal(),
    )
    dropped = int((done.changes["action"] == "drop").sum())
    say(
        f"{len(done.changes) - dropped:,} relabelled, {dropped:,} dropped, "
        f"{done.confirmed:,} confirmed."
    )
    if dropped:
        reasons = done.changes["reason"][done.changes["action"] == "drop"].value_counts()
        say("Dropped as: " + ", ".join(f"{reason} ({n:,})" for reason, n in reasons.items()) + ".")
    if set(done.splits) - {""}:
        say("Splits: " + ", ".join(f"{k or 'none'} ({n:,})" for k, n in done.splits.items()) + ".")
    for row in done.changes.head(_SHOWN).itertuples():
        say(f"  {row.path}: {row.old_label} -> {row.new_label or 'dropped'} ({row.origin})")
    if len(done.changes) > _SHOWN:
        say(f"  and {len(done.changes) - _SHOWN:,} more")
    if len(done.conflicts):
        say(
            "Answers conflict, so nothing changes, for "
            f"{count(done.conflicts['path'].nunique(), 'image')}:"
        )
        for row in done.conflicts.head(_SHOWN).itertuples():
            say(f"  {row.path}: {row.new_label or 'drop'} ({row.origin})")
    say(
        f"Wrote {', '.join(map(str, done.written))}."
        if done.written
        else "A dry run: nothing was written."
    )


def explain(
    images: Annotated[list[str], Argument(help="Image files, or paths as the report has them.")],
    out: Annotated[Path, Option(help="A new folder for the pictures.")],
    run: RunFolder = None,
    root: MovedRoot = None,
) -> None:
    """Draw where the classifier sees the given and the suggested class."""
    written = cleanlab_cs.explain(images, out=out, run=run, root=root, observer=Terminal())
    say(f"Wrote {count(len(written), 'picture')} to {out}.")
