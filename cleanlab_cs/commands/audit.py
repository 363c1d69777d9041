"""`check`, `audit` and `cache`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import cleanlab_cs
from cleanlab_cs.commands.options import (
    Backbone,
    Bands,
    CacheDir,
    Device,
    ImageSize,
    LabelColumn,
    LabelLevel,
    PathColumn,
    Root,
    Seed,
    Sources,
    Weights,
)
from cleanlab_cs.commands.summary import PROBLEMS, print_next_steps, print_summary
from cleanlab_cs.commands.terminal import Terminal, say
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.methods.table import DEFAULT_METHOD, METHODS
from cleanlab_cs.progress import QUIET
from cleanlab_cs.settings import DEPTHS

if TYPE_CHECKING:
    import pandas as pd

_BARS, _EXAMPLES = 20, 3
_LAYOUTS = {
    "folders": "a class-per-folder tree",
    "manifest": "a manifest",
    "shards": "WebDataset shards",
    "parquet": "Parquet",
}
NewClasses = Annotated[
    bool, Option("--new-classes", help="Allow answers that name a class not yet in the data.")
]


def check(
    source: Sources,
    out: Annotated[Path | None, Option(help="Write every problem to this CSV file.")] = None,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    label_level: LabelLevel = None,
    bands: Bands = None,
    cache_dir: CacheDir = None,
) -> None:
    """Show what an audit would see, and what is wrong with the files."""
    found = cleanlab_cs.check(
        source,
        out=out,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        bands=bands,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    images = found.images
    sizes = images["label"][images["label"] != ""].value_counts()
    splits = [name for name in images["split"].unique() if name]
    within = f", in splits {', '.join(splits)}" if splits else ""
    say(
        f"{found.source}: {_LAYOUTS[found.layout]} of {count(len(images), 'image')} in "
        f"{count(len(sizes), 'class', 'classes')}{within}.\n"
    )
    _print_bars(sizes)
    if len(decoded := images.dropna(subset="width")):
        by_area = decoded.loc[(decoded["width"] * decoded["height"]).sort_values().index]
        shapes = [
            "{} x {}".format(*by_area[["width", "height"]].iloc[at])
            for at in (0, len(by_area) // 2, -1)
        ]
        say("\nImage sizes: smallest {}, median {}, largest {}.".format(*shapes))
    for problem, rows in found.problems.groupby("problem"):
        say(f"\n{len(rows):,} {PROBLEMS[str(problem)]}:")
        for row in rows.head(_EXAMPLES).itertuples():
            say(f"  {row.path or row.label}: {row.detail}")
    if found.problems.empty:
        say("No problems found.")
    else:
        say(f"\nAll are listed in {out}." if out else "\nTo list them all, add --out problems.csv.")
    if found.obstacle:
        raise InputError(found.obstacle)


def audit(
    source: Sources,
    method: Annotated[str, Option(help=f"{', '.join(METHODS)}.")] = DEFAULT_METHOD,
    backbone: Backbone = None,
    train: Annotated[str, Option(help=f"What learns: {', '.join(DEPTHS)}.")] = "auto",
    image_size: ImageSize = None,
    epochs: Annotated[int | None, Option(help="Passes after warm-up.")] = None,
    batch_size: Annotated[int | None, Option(help="Labelled images a step.")] = None,
    device: Device = "auto",
    seed: Seed = 0,
    weights: Weights = None,
    thorough: Annotated[
        bool, Option("--thorough", help="Show doubtful images to a larger network. Twice as slow.")
    ] = False,
    recipe: Annotated[
        str | None, Option(help="A paper's settings, such as cifar10, or a TOML file of your own.")
    ] = None,
    pretrain: Annotated[
        str | None, Option(help="dino: first train the backbone on the images, without labels.")
    ] = None,
    pretrain_epochs: Annotated[int | None, Option(help="Passes of --pretrain.")] = None,
    out: Annotated[
        Path | None, Option(help="The run's folder. Default: in ./nlclean-runs.")
    ] = None,
    cache_dir: CacheDir = None,
    test: Annotated[str | None, Option(help="A trusted set to report accuracy on.")] = None,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    decisions: Annotated[
        list[Path] | None, Option(help="Answers to trust: a reviewed run, or a file. Repeatable.")
    ] = None,
    new_classes: NewClasses = False,
    use_names: Annotated[
        bool, Option("--use-names", help="Also ask a vision-language model about the class names.")
    ] = False,
    names: Annotated[
        Path | None, Option(help="A CSV file of label,name[,description], to show classes by.")
    ] = None,
    no_labels: Annotated[
        bool, Option("--no-labels", help="Only find duplicates, defects and outliers.")
    ] = False,
    embeddings: Annotated[
        Path | None, Option(help="A .npy file of your own features, one row for each image.")
    ] = None,
    label_level: LabelLevel = None,
    bands: Bands = None,
) -> None:
    """Find wrong labels, off-topic pictures, duplicates and defects, and train a classifier."""
    speaks = "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"
    with resumable():
        run = cleanlab_cs.audit(
            source,
            method=method,
            backbone=backbone,
            train=train,
            image_size=image_size,
            epochs=epochs,
            batch_size=batch_size,
            device=device,
            seed=seed,
            weights=weights,
            thorough=thorough,
            recipe=recipe,
            pretrain=pretrain,
            pretrain_epochs=pretrain_epochs,
            out=out,
            cache_dir=cache_dir,
            test=test,
            root=root,
            path_column=path_column,
            label_column=label_column,
            decisions=decisions,
            new_classes=new_classes,
            use_names=use_names,
            names=names,
            no_labels=no_labels,
            embeddings=embeddings,
            label_level=label_level,
            bands=bands,
            observer=Terminal() if speaks else QUIET,
        )
    if not speaks:
        return
    print_summary(run.summary)
    print_next_steps(run.summary, run.folder, ["--run", run.folder] if out else [])


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete embeddings and downloads.")] = False,
    cache_dir: CacheDir = None,
) -> None:
    """Show the embedding cache's place and size, or clear it."""
    use = cleanlab_cs.cache(cache_dir=cache_dir, clear=clear)
    size = f"{use.bytes / 1e6:,.1f} MB"
    say(f"Cleared {size} from {use.folder}." if clear else f"{use.folder} holds {size}.")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Repeat the command to go on from here.", error=True)
        raise


def _print_bars(sizes: "pd.Series") -> None:
    width = min(30, max(map(len, sizes.index), default=0))
    for at, (name, size) in enumerate(sizes.items()):
        if at < _BARS // 2 or at >= len(sizes) - _BARS // 2:
            say(f"  {name:<{width}} {size:>9,} {'█' * max(1, round(30 * size / sizes.iloc[0]))}")
        elif at == _BARS // 2:
            say(f"  ... {len(sizes) - _BARS:,} more ...")
