"""`review`, `handoff` and `explain`."""

import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import MovedRoot, RunFolder
from cleanlab_cs.commands.terminal import Terminal, command, say
from cleanlab_cs.errors import count


def review(
    run: RunFolder = None,
    root: MovedRoot = None,
    port: Annotated[int, Option(help="0 chooses one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    needs_review: Annotated[
        bool, Option("--needs-review", help="Leave out what clean and apply --auto settle.")
    ] = False,
) -> None:
    """Decide on labels, junk, copies and defects in your browser."""

    def ready(url: str) -> None:
        say(f"Reviewing at {url} (Ctrl-C stops; every decision is already saved).")
        if not no_browser:
            webbrowser.open(url)

    from cleanlab_cs.cleaning import advice  # with pandas, which --help does not wait for

    opened = cleanlab_cs.open_run(run, root=root, observer=Terminal())
    cleanlab_cs.serve_review(
        run=opened, port=port, needs_review=needs_review, on_ready=ready, observer=Terminal()
    )
    which = ["--run", opened.folder, *(["--root", root] if root else [])]
    unattended = needs_review or advice.flags_of_clean(opened.folder)
    flags = advice.auto_flags(opened.folder) if unattended else ["--out", "fixed.csv"]
    say(f"\nNext: {command('apply', *flags, *which)}")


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


def explain(
    images: Annotated[list[str], Argument(help="Image files, or paths as the report has them.")],
    out: Annotated[Path, Option(help="A new folder for the pictures.")],
    run: RunFolder = None,
    root: MovedRoot = None,
) -> None:
    """Draw where the classifier sees the given and the suggested class."""
    written = cleanlab_cs.explain(images, out=out, run=run, root=root, observer=Terminal())
    say(f"Wrote {count(len(written), 'picture')} to {out}.")
