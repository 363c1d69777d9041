"""An export in the format "CVAT for images 1.1"."""

from pathlib import Path

from defusedxml import DefusedXmlException, ElementTree

from cleanlab_cs.cleaning.answers.answer import CHOICES, Answer, chosen
from cleanlab_cs.errors import InputError

GIVEN, SUGGESTION, CHECKED = "given_label", "suggestion", "checked"
ROW_DIGITS = 7


def image_name(row: int, digest: str) -> str:
    """Names sort in the report's order, and say which picture they are whatever CVAT drops."""
    return f"{row:0{ROW_DIGITS}d}-{digest}.jpg"


def from_xml(file: Path, digests: list[str], labels: list[str]) -> list[Answer]:
    """`digests` and `labels` are those of the report's rows.

    A tag that still has its given label is an answer only if `checked` is ticked, since CVAT
    cannot tell a confirmed tag from an untouched one.
    """
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise InputError(f"{file} is not valid XML ({error}). Export it again.") from error
    if root.tag != "annotations" or root.find("image") is None:
        raise InputError(f"{file} has no CVAT images. Export as 'CVAT for images 1.1'.")
    answers, given = [], dict[str, set[str]]()
    for digest, label in zip(digests, labels, strict=True):
        given.setdefault(digest, set()).add(label)
    for image in root.iter("image"):
        name = image.get("name", "")
        digest = Path(name).stem.partition("-")[2]
        tags = image.findall("tag")
        for tag in tags:
            label = tag.get("label", "")
            attributes = {a.get("name"): a.text or "" for a in tag.findall("attribute")}
            before = {attributes[GIVEN]} if attributes.get(GIVEN) else given.get(digest, set())
            touched = label in CHOICES or label not in before or len(tags) > 1
            if touched or attributes.get(CHECKED, "").lower() == "true":
                answer = chosen(name, label, f"{file.name}, CVAT {name}", digest=digest)
                answers.append(answer._replace(row=_row_of(name, digests)))
    return answers


def _row_of(name: str, digests: list[str]) -> int | None:
    """The row that `image_name` was given, if this is still the same run."""
    number, _, digest = Path(name).stem.partition("-")
    return (
        int(number)
        if number.isdecimal() and digests[int(number) : int(number) + 1] == [digest]
        else None
    )
