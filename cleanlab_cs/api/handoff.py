"""`handoff` prepares the suspect images for review in a labeling tool."""

from pathlib import Path
from typing import NamedTuple

from cleanlab_cs import atomic, shell
from cleanlab_cs.arguments import checked
from cleanlab_cs.cleaning.advice import flags_after_review
from cleanlab_cs.errors import InputError, require_choice, require_range
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.reports.gate import KINDS, kinds_in
from cleanlab_cs.review.handoff import cvat, fiftyone, label_studio, selection
from cleanlab_cs.review.handoff.label_studio_server import push
from cleanlab_cs.review.handoff.pictures import files_for
from cleanlab_cs.run import Run, open_run

_WRITERS = {"label-studio": label_studio.write, "cvat": cvat.write, "fiftyone": fiftyone.write}
_BOX_WRITERS = {"label-studio": label_studio.write_boxes, "cvat": cvat.write_boxes}


class HandedOff(NamedTuple):
    images: int
    steps: list[str]  # what to do next
    project_url: str | None


@checked
def handoff(
    tool: str,
    *,
    out: str | Path,
    run: Run | str | Path | None = None,
    top: int | None = None,
    kind: str = "labels",
    root: str | Path | None = None,
    url: str | None = None,
    observer: Observer = LOG,
) -> HandedOff:
    """Write what a labeling tool needs to import into the new folder `out`.

    tool       label-studio, cvat or fiftyone.
    run, root  The run (by default the newest), and where its images are if they have moved.
    kind       One or more of labels, doubts, off-topic, copies, leaks, defects and outliers.
    top        Take this many of the most suspect images of each kind, not all flagged ones.
    url        A Label Studio server on which to create the project.

    The result has the number of `images`, the `steps` to take next, and any `project_url`.
    """
    tool, folder = tool.lower(), Path(out).expanduser()
    require_choice("The tool", tool, tuple(_WRITERS))
    require_range("--top", top, 1, 10**9)
    if url and tool != "label-studio":
        raise InputError(f"--url is for label-studio only. Leave it out for {tool}.")
    run = open_run(run, root=root, observer=observer)
    run.require_images()
    if run.tag_names and "labels" in kinds_in(kind, "--kind", KINDS):
        raise InputError(
            f"{run.folder} was audited with --tags, and the projects that handoff sets up allow "
            "one label for each image. Answer in nlclean review or in the run's tags.csv. --kind "
            "copies, leaks, defects and outliers can be handed off."
        )
    of_boxes = bool(run.box_names) and "labels" in kinds_in(kind, "--kind", KINDS)
    if of_boxes and tool not in _BOX_WRITERS:
        raise InputError(
            f"{run.folder} was audited with --boxes, and handoff has no way to draw them in "
            "FiftyOne. Choose cvat or label-studio, or answer in nlclean review."
        )
    rows = selection.select(run, kind, top)
    if rows.empty:
        raise InputError(f"{run.folder} has no flagged {kind}. {_what_to_try(run, kind)}")

    project = None
    with atomic.writing_folder(folder) as scratch:
        steps = (_BOX_WRITERS if of_boxes else _WRITERS)[tool](run, rows, scratch, folder, observer)
        if url:
            title, files = f"nlclean {run.folder.resolve().name}", files_for(run, rows, folder)
            storage = label_studio.storage_folder(run, files)
            configuration, tasks = label_studio.project(run, rows, files, of_boxes)
            project = push(url, title, configuration, storage, tasks)
            steps = [f"Open {project}", steps[-1]]
    answers = {"label-studio": "export.json", "cvat": "annotations.xml"}.get(
        tool, folder / "answers.csv"
    )
    flags = flags_after_review(run.folder, "fixed" if run.box_names else "fixed.csv")
    words = ["nlclean", "apply", answers, "--run", run.folder, *flags]
    words += ["--root", root] if root else []
    return HandedOff(len(rows), [*steps, f"Run: {shell.line(words)}"], project)


def _what_to_try(run: Run, kind: str) -> str:
    """Only what would send something: `--top` adds nothing to a kind that has no ranking."""
    others = [each for each in KINDS if not selection.select(run, each, None).empty]
    tries = ["--top 100"] * (not selection.select(run, kind, 100).empty)
    tries += [f"--kind {','.join(others)}"] * bool(others)
    return f"Try {', or '.join(tries)}." if tries else "No other kind is flagged either."
