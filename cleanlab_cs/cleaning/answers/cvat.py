"""Reads the answers in an export of the format "CVAT for images 1.1"."""

from pathlib import Path

import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

from cleanlab_cs.cleaning.answers.answer import CHOICES, Answer, chosen
from cleanlab_cs.errors import InputError

GIVEN, SUGGESTION, CHECKED = "given_label", "suggestion", "checked"
ROW_DIGITS = 7


def image_name(row: int, digest: str) -> str:
    """A name that sorts in the report's order, and identifies the image in CVAT's export."""
    return f"{row:0{ROW_DIGITS}d}-{digest}.jpg"


def from_xml(file: Path, images: pd.DataFrame) -> list[Answer]:
    """`images` has the `digest` and the `given_label` of each row of the report.

    A tag that still has its given label is an answer only if `checked` is ticked, since CVAT cannot
    tell a confirmed tag from an untouched one.
    """
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise InputError(f"{file} is not valid XML ({error}). Export it again.") from error
    if root.tag != "annotations" or root.find("image") is None:
        raise InputError(f"{file} has no CVAT images. Export as 'CVAT for images 1.1'.")
    answers, given, digests = [], dict[str, set[str]](), images["digest"].tolist()
    for digest, label in zip(digests, images["given_label"], strict=True):
        given.setdefault(digest, set()).add(label)
    for image in root.iter("image"):
        name = image.get("name", "")
        number, _, digest = Path(name).stem.partition("-")
        # The name's row number counts only if that row of this run still has that file.
        row = int(number) if number.isdecimal() and int(number) < len(digests) else None
        row = row if row is not None and digests[row] == digest else None
        tags = image.findall("tag")
        for tag in tags:
            label = tag.get("label", "")
            attributes = {a.get("name"): a.text or "" for a in tag.findall("attribute")}
            before = {attributes[GIVEN]} if attributes.get(GIVEN) else given.get(digest, set())
            touched = label in CHOICES or label not in before or len(tags) > 1
            if touched or attributes.get(CHECKED, "").lower() == "true":
                origin = f"{file.name}, CVAT {name}"
                answers.append(chosen(name, label, origin, digest=digest, row=row))
    return answers
