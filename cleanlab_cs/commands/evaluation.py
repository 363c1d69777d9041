"""`corrupt` and `score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import (
    AsJson,
    LabelColumn,
    PathColumn,
    Root,
    RunFolder,
    Seed,
    Source,
)
from cleanlab_cs.commands.terminal import Terminal, command, say


def corrupt(
    source: Source,
    noise: Annotated[str, Option(help="idn (instance-dependent), symmetric, pair or junk.")],
    rate: Annotated[float, Option(help="The share of labels to make wrong, from 0 to 1.")],
    out: Annotated[Path, Option(help="The manifest to write.")],
    seed: Seed = 0,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    junk: Annotated[Path | None, Option(help="Images of other things, for --noise junk.")] = None,
) -> None:
    """Write a manifest with planted errors, to measure the tool."""
    result = cleanlab_cs.corrupt(
        source,
        noise=noise,
        rate=rate,
        out=out,
        seed=seed,
        junk=junk,
        root=root,
        path_column=path_column,
        label_column=label_column,
        observer=Terminal(),
    )
    say(
        f"Wrote {out}: {result.changed:,} of {result.labelled:,} labels changed, "
        f"a realised rate of {result.realised_rate:.2%}."
    )
    given = {"--root": root, "--path-column": path_column, "--label-column": label_column}
    flags = [word for flag, value in given.items() if value for word in (flag, value)]
    truth = [out.with_suffix(".truth.csv"), "--junk"] if junk else [source, *flags]
    say(f"Next: {command('audit', out)}\n      {command('score', *truth)}")


def score(
    truth: Annotated[str, Argument(help="A folder or a manifest with the true labels.")],
    run: RunFolder = None,
    as_json: AsJson = False,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    junk: Annotated[bool, Option("--junk", help="An empty true label means off topic.")] = False,
    ignore_label: Annotated[
        list[str] | None, Option(help="Leave out images with this true label. Repeatable.")
    ] = None,
) -> None:
    """Measure a run against the true labels."""
    scores = cleanlab_cs.score(
        truth,
        run=run,
        junk=junk,
        ignore_label=ignore_label,
        root=root,
        path_column=path_column,
        label_column=label_column,
        observer=Terminal(),
    )
    if as_json:
        return say(json.dumps(asdict(scores), indent=1))
    for name, value in asdict(scores).items():
        shown = (
            "n/a" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.1%}"
        )
        say(f"{name.replace('_', ' ').capitalize():<28}{shown:>9}")
    return None
