"""`check`, `audit` and `cache`."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

import cleanlab_cs
from cleanlab_cs.commands.options import (
    BACKBONE,
    FINDING,
    GATE,
    TRAINING,
    Annotators,
    ArchiveEncoding,
    Backbone,
    Bands,
    Boxes,
    CacheDir,
    Device,
    ImageSize,
    LabelColumn,
    LabelLevel,
    LabelPattern,
    PathColumn,
    Root,
    Seed,
    Sources,
    Tags,
    TagSeparator,
    Weights,
    flag,
)
from cleanlab_cs.commands.summary import PROBLEMS, exit_by_gate, print_next_steps, print_summary
from cleanlab_cs.commands.terminal import Terminal, say
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.methods.table import DEFAULT_METHOD, METHODS
from cleanlab_cs.progress import QUIET

_BARS, _EXAMPLES = 20, 3
_LAYOUTS = {
    "folders": "a folder tree",
    "manifest": "a manifest",
    "shards": "a set of WebDataset shards",
    "parquet": "Parquet data",
    "coco": "a COCO dataset",
    "yolo": "a YOLO dataset",
    "voc": "a Pascal VOC dataset",
}


def check(
    source: Sources,
    out: Annotated[Path | None, Option(help="Write every problem to this CSV file.")] = None,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    label_level: LabelLevel = None,
    label_pattern: LabelPattern = None,
    archive_encoding: ArchiveEncoding = None,
    bands: Bands = None,
    annotators: Annotators = None,
    tags: Tags = False,
    tag_separator: TagSeparator = None,
    boxes: Boxes = False,
    cache_dir: CacheDir = None,
) -> None:
    """Show how a dataset is read, and which files are broken.

    This needs no model, so it is a quick first look. It counts the images of each class, and
    lists unreadable files, identical files, tiny classes and class names that look alike. With
    --boxes it also lists malformed boxes, and images that their annotations do not fit.
    """
    found = cleanlab_cs.check(
        source,
        out=out,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        bands=bands,
        annotators=annotators,
        tags=tags,
        tag_separator=tag_separator,
        boxes=boxes,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    images = found.images
    sizes = images["label"][images["label"] != ""].value_counts().to_dict()
    sizes |= dict(Counter(found.tags | found.boxes).most_common())
    kinds = (
        f"and {count(len(sizes), 'tag')}" if tags else f"in {count(len(sizes), 'class', 'classes')}"
    )
    kinds = f"and {count(sum(sizes.values()), 'box', 'boxes')} " * boxes + kinds
    splits = [name for name in images["split"].unique() if name]
    within = f". Its splits are {', '.join(splits)}" if splits else ""
    say(
        f"The source is {_LAYOUTS[found.layout]} with {count(len(images), 'image')} "
        f"{kinds}{within}.\n"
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
        say("No problems were found in the files.")
    else:
        say(f"\nAll are listed in {out}." if out else "\nTo list them all, add --out problems.csv.")
    if found.obstacle:
        raise InputError(found.obstacle)


def audit(
    source: Sources,
    out: Annotated[
        Path | None,
        Option(help="Write the run to this folder. Default: a new one in ./nlclean-runs."),
    ] = None,
    seed: Seed = 0,
    cache_dir: CacheDir = None,
    against: Annotated[
        list[str] | None,
        flag(
            FINDING,
            "Take SOURCE as a new batch, and judge only its images, by this dataset that you "
            "trust. If that has one file for each split, repeat the flag.",
        ),
    ] = None,
    annotators: Annotators = None,
    tags: Tags = False,
    boxes: Boxes = False,
    predictions: Annotated[
        Path | None,
        flag(
            FINDING,
            "With --boxes, also weigh a detector's predictions: COCO results in a .json file, or a "
            "folder of YOLO files with confidences.",
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        flag(
            GATE,
            "Fail if images are flagged as any of these kinds: labels,off-topic,copies,leaks,"
            "defects,new-classes,unlike,doubts,outliers.",
        ),
    ] = None,
    fail_above: Annotated[
        str | None,
        flag(GATE, "Fail only if more than this share of the images is, such as 2%. Default: 0."),
    ] = None,
    thorough: Annotated[
        bool,
        flag(
            FINDING,
            "Also show the doubtful images to a larger network. This finds wrong labels better, "
            "and takes about twice as long.",
            "--thorough",
        ),
    ] = False,
    use_names: Annotated[
        bool,
        flag(
            FINDING,
            "Also ask a vision-language model whether each image fits its class's name. This "
            "finds off-topic pictures better.",
            "--use-names",
        ),
    ] = False,
    names: Annotated[
        Path | None,
        flag(
            FINDING,
            "A CSV file that gives each label a readable name. Its columns are label, name and "
            "optionally description.",
        ),
    ] = None,
    no_labels: Annotated[
        bool,
        flag(FINDING, "Ignore labels, and find only copies, defects and outliers.", "--no-labels"),
    ] = False,
    decisions: Annotated[
        list[Path] | None,
        flag(FINDING, "Trust the answers in this reviewed run or file. You can repeat the flag."),
    ] = None,
    new_classes: Annotated[
        bool, flag(FINDING, "Allow answers that name a class the dataset lacks.", "--new-classes")
    ] = False,
    test: Annotated[
        str | None,
        flag(FINDING, "Report the classifier's accuracy on this dataset, whose labels you trust."),
    ] = None,
    root: Root = None,
    path_column: PathColumn = None,
    label_column: LabelColumn = None,
    label_level: LabelLevel = None,
    label_pattern: LabelPattern = None,
    archive_encoding: ArchiveEncoding = None,
    bands: Bands = None,
    tag_separator: TagSeparator = None,
    backbone: Backbone = None,
    weights: Weights = None,
    image_size: ImageSize = None,
    device: Device = "auto",
    embeddings: Annotated[
        Path | None,
        flag(
            BACKBONE,
            "Use your own features instead: an .npz file of paths and features, or a .npy file "
            "with a row for each image.",
        ),
    ] = None,
    method: Annotated[
        str, flag(TRAINING, f"How to learn from noisy labels. Choose from {', '.join(METHODS)}.")
    ] = DEFAULT_METHOD,
    train: Annotated[
        str,
        flag(
            TRAINING,
            "Whether the backbone learns. frozen leaves it as it is, finetune adapts it to your "
            "images, and scratch starts from random weights. auto is frozen, but may fine-tune "
            "on a CUDA GPU.",
        ),
    ] = "auto",
    epochs: Annotated[
        int | None, flag(TRAINING, "Make this many full passes over the data after the warm-up.")
    ] = None,
    batch_size: Annotated[
        int | None, flag(TRAINING, "Use this many labelled images in each training step.")
    ] = None,
    recipe: Annotated[
        str | None,
        flag(TRAINING, "Use a paper's settings, such as cifar10, or your own from a TOML file."),
    ] = None,
    pretrain: Annotated[
        str | None,
        flag(TRAINING, "Give dino to train the backbone on your images first, without labels."),
    ] = None,
    pretrain_epochs: Annotated[
        int | None, flag(TRAINING, "Make this many passes over the data in --pretrain.")
    ] = None,
) -> None:
    """Find a dataset's problems and report them, but fix nothing.

    An audit looks for wrong labels, off-topic pictures, copies and defects, and trains a
    classifier. It saves all this in a folder called a run, which review, apply and export read.
    """
    # Under torchrun every process runs this command, and only the first should print.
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
            label_pattern=label_pattern,
            archive_encoding=archive_encoding,
            bands=bands,
            annotators=annotators,
            tags=tags,
            tag_separator=tag_separator,
            boxes=boxes,
            predictions=predictions,
            against=against or None,
            fail_on=fail_on or None,
            fail_above=fail_above,
            observer=Terminal() if speaks else QUIET,
        )
    if speaks:
        print_summary(run.summary)
        print_next_steps(run.summary, run.folder, ["--run", run.folder] if out else [])
        exit_by_gate(run.gate, run.folder)


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete what the cache holds.")] = False,
    cache_dir: CacheDir = None,
) -> None:
    """Show where the cache is and how large it is, or clear it.

    The cache holds the features computed from your images, and copies of remote images. It makes
    a second audit of the same images much faster.
    """
    use = cleanlab_cs.cache(cache_dir=cache_dir, clear=clear)
    size = f"{use.bytes / 1e6:,.1f} MB"
    say(f"Cleared {size} from {use.folder}." if clear else f"{use.folder} holds {size}.")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Repeat the command to continue from here.", error=True)
        raise


def _print_bars(sizes: dict[str, int]) -> None:
    width, largest = min(30, max(map(len, sizes), default=0)), max([1, *sizes.values()])
    for at, (name, size) in enumerate(sizes.items()):
        if at < _BARS // 2 or at >= len(sizes) - _BARS // 2:
            say(f"  {name:<{width}} {size:>9,} {'█' * max(1, round(30 * size / largest))}")
        elif at == _BARS // 2:
            say(f"  ... {len(sizes) - _BARS:,} more ...")
