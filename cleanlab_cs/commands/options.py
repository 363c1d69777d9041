"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cleanlab_cs.settings import DEFAULT_BACKBONE

# Text, since a Path would fold a URL's two slashes into one.
_SOURCE = "A folder with one folder a class, a manifest, an archive, Parquet, shards or a URL."
Source = Annotated[str, Argument(help=_SOURCE)]
Sources = Annotated[list[str], Argument(help=f"{_SOURCE} Or a file for each split.")]
LabelLevel = Annotated[int | None, Option(help="Which folder of a path is the class, from 1.")]
Bands = Annotated[str | None, Option(help="A TIFF's bands to show as red, green, blue: 4,3,2.")]
RunFolder = Annotated[
    Path | None, Option("--run", help="A run's folder. Default: the newest in ./nlclean-runs.")
]
Root = Annotated[
    str | None,
    Option(help="The folder, archive or URL that a manifest's paths start from. Default: its own."),
]
MovedRoot = Annotated[str | None, Option(help="Where the run's images are, if they have moved.")]
PathColumn = Annotated[str | None, Option(help="The manifest's column of image paths or ids.")]
LabelColumn = Annotated[str | None, Option(help="The manifest's column of labels.")]
CacheDir = Annotated[Path | None, Option(help="The embedding cache. Default: the user's cache.")]
Backbone = Annotated[str | None, Option(help=f"Any timm model. Default: {DEFAULT_BACKBONE}.")]
ImageSize = Annotated[int | None, Option(help="Pixels a side for the backbone.")]
Weights = Annotated[Path | None, Option(help="A local file of the backbone's weights.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, with shares from 0 to 1.")]
Seed = Annotated[int, Option(help="The seed of every random choice.")]
