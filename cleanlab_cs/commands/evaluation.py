"""`corrupt` and `score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import (
    AsJson,
    Bands,
    CacheDir,
    LabelColumn,
    LabelLevel,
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
    label_level: LabelLevel = None,
    bands: Bands = None,
    cache_dir: CacheDir = None,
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
        label_level=label_level,
        bands=bands,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    say(
        f"Wrote {out}: {result.changed:,} of {result.labelled:,} labels changed, "
        f"a realised rate of {result.realised_rate:.2%}."
    )
    reading = _words(
        root=root, path_column=path_column, label_column=label_column, label_level=label_level
    )
    truth = [out.with_suffix(".truth.csv"), "--junk"] if junk else [source, *reading]
    audit = command("audit", out, *_words(bands=bands, cache_dir=cache_dir))
    say(f"Next: {audit}\n      {command('score', *truth)}")


def _words(**flags: object) -> list[object]:
    """Those that were given, as they would be typed."""
    given = {f"--{name.replace('_', '-')}": value for name, value in flags.items() if value}
    return [word for pair in given.items() for word in pair]


def score(
    truth: Annotated[str, Argument(help="A folder or a manifest with the true labels.")],
    run: RunFolder = None,
    as_json: AsJson = False,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    label_level: LabelLevel = None,
    cache_dir: CacheDir = None,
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
        label_level=label_level,
        cache_dir=cache_dir,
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
