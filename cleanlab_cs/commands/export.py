"""`export` and `predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import (
    ArchiveEncoding,
    Bands,
    CacheDir,
    PathColumn,
    Root,
    RunFolder,
)
from cleanlab_cs.commands.terminal import Terminal, command, say
from cleanlab_cs.errors import count


def export(
    model: Annotated[Path, Argument(help="The .onnx file to write.")], run: RunFolder = None
) -> None:
    """Write an audit's classifier as one ONNX file.

    It has learnt from every image outside the source's own validation and test splits. For a
    classifier that a new split can test, use clean or apply with --split and --model.
    """
    file = cleanlab_cs.export(model, run=run, observer=Terminal())
    say(
        f"Wrote {file} ({file.stat().st_size / 1e6:.0f} MB), and checked that it gives the same "
        "answers as the PyTorch model.\nTo classify images with it, run:\n"
        f"  {command('predict', file, 'IMAGES', '--out', 'predictions.csv')}"
    )


def predict(
    model: Annotated[Path, Argument(help="An .onnx file that export or --model wrote.")],
    source: Annotated[str, Argument(help="One image, a folder of images, or any other dataset.")],
    out: Annotated[
        Path, Option(help="Write each image's path, label and probability to this CSV file.")
    ],
    root: Root = None,
    path_column: PathColumn = None,
    archive_encoding: ArchiveEncoding = None,
    bands: Bands = None,
    cache_dir: CacheDir = None,
) -> None:
    """Classify images with an exported model."""
    table = cleanlab_cs.predict(
        model,
        source,
        out=out,
        root=root,
        path_column=path_column,
        archive_encoding=archive_encoding,
        bands=bands,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    read = table.iloc[:, -1].count()
    if read == len(table) == 1 and "tags" in table:
        say(f"Its tags are: {table['tags'].iat[0] or 'none'}.")
    elif read == len(table) == 1:
        say(f"It is {table['label'].iat[0]!r}, with probability {table['probability'].iat[0]:.1%}.")
    say(f"Wrote labels for {count(read, 'image')} to {out}.")
