"""Flags that several commands share, and the sections that `--help` sorts flags into."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from cleanlab_cs.settings import DEFAULT_BACKBONE

# A flag with no section stands under "Options", which is for the few that a newcomer needs.
CHANGING = "Further changes"
WRITING = "How the dataset is written"
FINDING = "What the audit looks for, and what it may use"
GATE = "A gate for CI, which exits with 3 if it fails"
READING = "How the source is read (needed only if nlclean guesses wrongly)"
BACKBONE = "The backbone, a pretrained network that turns each image into features"
TRAINING = "Training (the defaults need no tuning)"


class SectionedCommand(TyperCommand):
    """Typer shows sections only in Rich's boxes, which leave little room for the text."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        titles = (
            "Arguments",
            "Options",
            CHANGING,
            WRITING,
            FINDING,
            GATE,
            READING,
            BACKBONE,
            TRAINING,
        )
        sections: dict[str, list[Any]] = {title: [] for title in titles}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            title = getattr(parameter, "rich_help_panel", None) or usual
            sections[title].append(parameter.get_help_record(ctx))
        for title in filter(sections.get, titles):
            with formatter.section(title):
                formatter.write_dl(sections[title])


def flag(section: str, text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=section)


# A source is text, because a Path would fold the two slashes of a URL into one.
SOURCE = (
    "The dataset. It can be a folder that has one folder for each class, a manifest (a table of "
    "paths and labels), an archive, Parquet files, WebDataset shards or a URL."
)
Sources = Annotated[
    list[str], Argument(help=f"{SOURCE} You can also give one file for each split.")
]
RunFolder = Annotated[
    Path | None,
    Option("--run", help="The folder of the audit to use. Default: the newest in ./nlclean-runs."),
]
MovedRoot = Annotated[
    str | None, Option(help="Where the images are now, if they have moved since the audit.")
]
CacheDir = Annotated[
    Path | None,
    Option(help="Keep computed features and downloaded images here. Default: your cache folder."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, in which shares run from 0 to 1.")]
Seed = Annotated[int, Option(help="The seed of every random choice.")]

Root = Annotated[
    str | None,
    flag(
        READING,
        "The folder, archive or URL that a manifest's paths start from. Default: the manifest's "
        "own folder.",
    ),
]
PathColumn = Annotated[str | None, flag(READING, "The manifest's column of image paths or ids.")]
LabelColumn = Annotated[
    str | None,
    flag(
        READING,
        "The manifest's column of labels. With --tags it can name several, with commas between.",
    ),
]
LabelLevel = Annotated[
    int | None, flag(READING, "Which folder in a path names the class. In site/cat/1.jpg it is 2.")
]
LabelPattern = Annotated[
    str | None,
    flag(
        READING,
        "Where a file's name has its class, with * for any text and # for a number. For "
        "cat_12.jpg it is '{label}_#'.",
    ),
]
ArchiveEncoding = Annotated[
    str | None,
    flag(READING, "The code page of the names in a zip or tar that is not UTF-8, such as gbk."),
]
Annotators = Annotated[
    str | None,
    flag(
        FINDING,
        "Weigh several people's answers. Name the manifest's column that says who answered, or "
        "the columns that each hold one person's labels, with commas between. For a Label Studio "
        "export, give completed_by.",
    ),
]
Tags = Annotated[
    bool,
    flag(
        FINDING,
        "An image may have several labels, or none. Find those that were forgotten or do not "
        "belong. The manifest has a list in a cell, a column for each tag, or a row for each tag.",
        "--tags",
    ),
]
Boxes = Annotated[
    bool,
    flag(
        FINDING,
        "SOURCE is a detection dataset: a COCO .json file, a YOLO data.yaml, or a folder that "
        "holds those or Pascal VOC. Find boxes that are of the wrong class, around nothing, loose "
        "or missing.",
        "--boxes",
    ),
]
TagSeparator = Annotated[
    str | None,
    flag(READING, "What parts the tags in a cell: space, comma, semicolon, bar or none."),
]
Bands = Annotated[
    str | None, flag(READING, "Which bands of a TIFF to use as red, green and blue, such as 4,3,2.")
]

Backbone = Annotated[
    str | None, flag(BACKBONE, f"The name of any timm model. Default: {DEFAULT_BACKBONE}.")
]
Weights = Annotated[
    Path | None, flag(BACKBONE, "Read its weights from this file instead of downloading them.")
]
ImageSize = Annotated[int | None, flag(BACKBONE, "Resize each image to this many pixels a side.")]
Device = Annotated[str, flag(BACKBONE, "Where to compute: auto, cpu, cuda, cuda:N or mps.")]
