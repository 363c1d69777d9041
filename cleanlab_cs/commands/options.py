"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cleanlab_cs.settings import DEFAULT_BACKBONE

Source = Annotated[Path, Argument(help="A folder with one folder a class, or a CSV manifest.")]
RunFolder = Annotated[
    Path | None, Option("--run", help="A run's folder. Default: the newest in ./nlclean-runs.")
]
Root = Annotated[
    Path | None, Option(help="The folder that a manifest's paths start from. Default: its own.")
]
MovedRoot = Annotated[Path | None, Option(help="Where the run's images are, if they have moved.")]
PathColumn = Annotated[str | None, Option(help="The manifest's column of image paths or ids.")]
LabelColumn = Annotated[str | None, Option(help="The manifest's column of labels.")]
CacheDir = Annotated[Path | None, Option(help="The embedding cache. Default: the user's cache.")]
Backbone = Annotated[str | None, Option(help=f"Any timm model. Default: {DEFAULT_BACKBONE}.")]
ImageSize = Annotated[int | None, Option(help="Pixels a side for the backbone.")]
Weights = Annotated[Path | None, Option(help="A local file of the backbone's weights.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, with shares from 0 to 1.")]
Seed = Annotated[int, Option(help="The seed of every random choice.")]
