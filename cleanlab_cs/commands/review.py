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
    port: Annotated[int, Option(help="Serve the page on this port. 0 chooses a free one.")] = 0,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the page's address, but do not open it.")
    ] = False,
    needs_review: Annotated[
        bool, Option("--needs-review", help="Leave out the images that clean has fixed by itself.")
    ] = False,
) -> None:
    """Look at the flagged images in your browser, and decide.

    The page is served to this machine only. Each answer is saved in the run at once, and no
    dataset is written until you finish there, or run nlclean apply.
    """

    def ready(url: str) -> None:
        say(f"Reviewing at {url} (press Ctrl-C to stop). Each answer is saved at once.")
        if not no_browser:
            webbrowser.open(url)

    from cleanlab_cs.cleaning import advice  # imports pandas, which would slow down --help

    opened = cleanlab_cs.open_run(run, root=root, observer=Terminal())
    cleanlab_cs.serve_review(
        run=opened, port=port, needs_review=needs_review, on_ready=ready, observer=Terminal()
    )
    which = ["--run", opened.folder, *(["--root", root] if root else [])]
    flags = advice.auto_flags(opened.folder, advice.unused_output(opened.summary))
    say(
        f"\nTo write the dataset with your answers, run:\n  {command('apply', *flags, *which)}\n"
        "Leave out --auto to apply your answers alone, without the automatic changes."
    )


def handoff(
    tool: Annotated[str, Argument(help="The tool: label-studio, cvat or fiftyone.")],
    out: Annotated[Path, Option(help="Write the files for the tool to this new folder.")],
    run: RunFolder = None,
    top: Annotated[
        int | None, Option(help="Send this many of the most suspect images. Default: all flagged.")
    ] = None,
    kind: Annotated[
        str,
        Option(
            help="What to send. Give any of labels,doubts,off-topic,copies,leaks,defects,outliers."
        ),
    ] = "labels",
    root: MovedRoot = None,
    url: Annotated[
        str | None,
        Option(
            help="Create the project on the Label Studio server at this address. Put your token "
            "in the environment variable LABEL_STUDIO_API_KEY."
        ),
    ] = None,
) -> None:
    """Send the flagged images to Label Studio, CVAT or FiftyOne.

    This writes files that the tool can import, and prints the steps that bring the answers back.
    """
    done = cleanlab_cs.handoff(
        tool, out=out, run=run, top=top, kind=kind, root=root, url=url, observer=Terminal()
    )
    say(f"Wrote {count(done.images, 'image')} to {out}.\n")
    for number, step in enumerate(done.steps, 1):
        say(f"{number}. {step}")


def explain(
    images: Annotated[
        list[str], Argument(help="Image files, or paths from the path column of the report.")
    ],
    out: Annotated[Path, Option(help="Write the pictures to this new folder.")],
    run: RunFolder = None,
    root: MovedRoot = None,
) -> None:
    """Draw heat maps that show why an image was flagged.

    One map shows where the classifier sees the class that the image was labelled as. Another
    shows where it sees the class that it suggests.
    """
    written = cleanlab_cs.explain(images, out=out, run=run, root=root, observer=Terminal())
    say(f"Wrote {count(len(written), 'picture')} to {out}.")
