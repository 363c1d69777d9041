"""`corrupt` and `score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import (
    SOURCE,
    ArchiveEncoding,
    AsJson,
    Bands,
    CacheDir,
    LabelColumn,
    LabelLevel,
    LabelPattern,
    PathColumn,
    Root,
    RunFolder,
    Seed,
)
from cleanlab_cs.commands.terminal import Terminal, command, say


def corrupt(
    source: Annotated[str, Argument(help=SOURCE)],
    noise: Annotated[
        str,
        Option(
            help="The kind of error. symmetric picks any other class, pair picks the next class, "
            "and idn picks a class that depends on the image. junk adds images from --junk."
        ),
    ],
    rate: Annotated[float, Option(help="The share of labels to make wrong, from 0 to 1.")],
    out: Annotated[Path, Option(help="Write the noisy labels to this CSV manifest.")],
    seed: Seed = 0,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    label_level: LabelLevel = None,
    label_pattern: LabelPattern = None,
    archive_encoding: ArchiveEncoding = None,
    bands: Bands = None,
    cache_dir: CacheDir = None,
    junk: Annotated[
        Path | None, Option(help="Images of none of the classes, which --noise junk adds.")
    ] = None,
) -> None:
    """Plant wrong labels in a dataset, to test nlclean on it.

    This writes a new manifest, and leaves the dataset as it is. Audit that manifest, and then run
    nlclean score to see how many of the planted errors were found.
    """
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
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        bands=bands,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    say(
        f"Wrote {out} with {result.changed:,} of {result.labelled:,} labels changed, "
        f"which is {result.realised_rate:.2%}."
    )
    reading = _words(
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
    )
    truth = [out.with_suffix(".truth.csv"), "--junk"] if junk else [source, *reading]
    audit = command(
        "audit", out, *_words(archive_encoding=archive_encoding, bands=bands, cache_dir=cache_dir)
    )
    say(f"To see how many an audit finds, run:\n  {audit}\n  {command('score', *truth)}")


def _words(**flags: object) -> list[object]:
    """The flags that have a value, as the words of a command line."""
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
    label_pattern: LabelPattern = None,
    archive_encoding: ArchiveEncoding = None,
    cache_dir: CacheDir = None,
    junk: Annotated[
        bool, Option("--junk", help="Read an empty true label as off topic, and score that too.")
    ] = False,
    ignore_label: Annotated[
        list[str] | None,
        Option(help="Leave out images with this true label. You can repeat the flag."),
    ] = None,
) -> None:
    """Score an audit against labels that you know to be true.

    Precision is the share of flagged labels that are really wrong. Recall is the share of wrong
    labels that were flagged.
    """
    scores = cleanlab_cs.score(
        truth,
        run=run,
        junk=junk,
        ignore_label=ignore_label,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    if as_json:
        say(json.dumps(asdict(scores), indent=1))
    else:
        for name, value in asdict(scores).items():
            shown = (
                "n/a" if value is None else format(value, "," if isinstance(value, int) else ".1%")
            )
            say(f"{name.replace('_', ' ').capitalize():<28}{shown:>9}")
