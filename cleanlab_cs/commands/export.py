"""`export` and `predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cleanlab_cs
from cleanlab_cs.commands.options import Bands, CacheDir, PathColumn, Root, RunFolder
from cleanlab_cs.commands.terminal import Terminal, command, say
from cleanlab_cs.errors import count


def export(
    model: Annotated[Path, Argument(help="The .onnx file to write.")], run: RunFolder = None
) -> None:
    """Write a run's classifier as one ONNX file."""
    file = cleanlab_cs.export(model, run=run, observer=Terminal())
    say(f"Wrote {file} ({file.stat().st_size / 1e6:.0f} MB), and checked it against torch.")
    say(f"Next: {command('predict', file, 'IMAGES', '--out', 'predictions.csv')}")


def predict(
    model: Annotated[Path, Argument(help="A file from nlclean export, or from --model.")],
    source: Annotated[str, Argument(help="An image, or any source that audit takes.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    root: Root = None,
    path_column: PathColumn = None,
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
        bands=bands,
        cache_dir=cache_dir,
        observer=Terminal(),
    )
    say(f"Wrote labels for {count(table['probability'].count(), 'image')} to {out}.")
