"""`compare`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands import options
from cleanlab_cs.commands.terminal import Terminal, say
from cleanlab_cs.errors import count

_LEFT_OUT = {
    "relabelled": "whose labels differ",
    "removed": "that are only in the first dataset",
    "added": "that are only in the second dataset",
    "of_no_class": "test pictures of no class",
    "training_copies_of_test": "training files that are copies or near relatives of test pictures",
}


def compare(
    before: Annotated[str, Argument(help="The dataset as it was.")],
    after: Annotated[str, Argument(help="The cleaned dataset.")],
    test: Annotated[
        str | None, Option(help="Score both on this dataset, whose labels you trust.")
    ] = None,
    as_json: options.AsJson = False,
    backbone: options.Backbone = None,
    image_size: options.ImageSize = None,
    weights: options.Weights = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    cache_dir: options.CacheDir = None,
    root: options.Root = None,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
    label_level: options.LabelLevel = None,
    label_pattern: options.LabelPattern = None,
    archive_encoding: options.ArchiveEncoding = None,
    bands: options.Bands = None,
) -> None:
    """Measure whether cleaning gave a better classifier.

    The same simple classifier is trained on each dataset, and both are scored on the same
    pictures, which neither has learnt from.
    """
    result = cleanlab_cs.compare(
        before,
        after,
        test=test,
        backbone=backbone,
        image_size=image_size,
        weights=weights,
        device=device,
        seed=seed,
        cache_dir=cache_dir,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        bands=bands,
        observer=Terminal(),
    )
    if as_json:
        say(json.dumps(asdict(result), indent=1))
        return
    say(f"{'':<8}{'images':>9}{'accuracy':>10}  95% interval")
    for name, side in (("Before", result.before), ("After", result.after)):
        say(f"{name:<8}{side.images:>9,}{side.accuracy:>10.1%}  {side.low:.1%} to {side.high:.1%}")
    which = "of --test" if test else "that have the same label in both, each held out in turn"
    say(f"\n{result.sentence}\n\nBoth were scored on {count(result.pictures, 'picture')} {which}.")
    if result.sample is not None:
        say(
            "There are too many images and classes to learn from all at once, so both sides were "
            f"limited to the same random sample of {count(result.sample, 'picture')}."
        )
    if result.split_groups:
        say(
            f"{count(result.split_groups, 'group')} of near relatives held over half of a class, "
            "and had to be split between learning and judging. Both accuracies may run high."
        )
    if left := [f"{n:,} {_LEFT_OUT[why]}" for why, n in result.left_out.items() if n]:
        say(f"That leaves out {', and '.join(left)}.")
    if left and not test:
        say(
            "Those are often the hard pictures, so both accuracies run high. To measure whether "
            "they were rightly changed, add --test with a dataset whose labels you trust."
        )
