"""Reads the answers in an export of the format "CVAT for images 1.1"."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from cleanlab_cs.cleaning.answers import redrawn
from cleanlab_cs.cleaning.answers.answer import AS_DRAWN, CHOICES, Answer, chosen
from cleanlab_cs.cleaning.answers.matching import Matcher
from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.errors import InputError

GIVEN, SUGGESTION, CHECKED = "given_label", "suggestion", "checked"
STAMP, SIDES = "nl_boxes", ("xtl", "ytl", "xbr", "ybr")
ROW_DIGITS = 7


def image_name(row: int, digest: str) -> str:
    """A name that sorts in the report's order, and identifies the image in CVAT's export."""
    return f"{row:0{ROW_DIGITS}d}-{digest}.jpg"


def from_xml(file: Path, matcher: Matcher) -> list[Answer]:
    """CVAT cannot tell what was confirmed from what nobody touched, so that needs `checked`."""
    images = matcher.images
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
        origin = f"{file.name}, CVAT {name}"
        tags = [tag for tag in image.findall("tag") if tag.get("label") != AS_DRAWN]
        if matcher.boxes or len(tags) < len(image.findall("tag")):
            answers += _about_boxes(
                image, Answer(name, "box", origin, "", digest, row=row), matcher
            )
        for tag in tags:
            label, attributes = tag.get("label", ""), _attributes(tag)
            before = {attributes[GIVEN]} if attributes.get(GIVEN) else given.get(digest, set())
            touched = label in CHOICES or label not in before or len(tags) > 1
            if touched or attributes.get(CHECKED, "").lower() == "true":
                answers.append(chosen(name, label, origin, digest=digest, row=row))
    return answers


def _attributes(element: Element) -> dict[str | None, str]:
    return {each.get("name"): each.text or "" for each in element.findall("attribute")}


def _about_boxes(image: Element, asked: Answer, matcher: Matcher) -> list[Answer]:
    tags = {tag.get("label"): _attributes(tag) for tag in image.findall("tag")}
    shapes = [each for each in image if each.tag != "tag"]
    if AS_DRAWN not in tags:
        if shapes and CHOICES.keys().isdisjoint(tags):
            raise InputError(
                f"{asked.origin} has boxes, but not the tag {AS_DRAWN!r}, so those of the dataset "
                "may never have been loaded. Upload annotations.xml before you draw."
            )
        return []
    try:
        size = [float(image.attrib[side]) for side in ("width", "height")] * 2
        if any(each.tag != "box" or float(each.get("rotation", 0)) % 180 for each in shapes):
            raise ValueError("not upright")
        boxes = [
            Box(
                each.attrib["label"],
                tuple(float(each.attrib[s]) / n for s, n in zip(SIDES, size, strict=True)),
            )
            for each in shapes
        ]
    except (KeyError, ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"{asked.origin} has a shape that is not an upright rectangle. Draw it as one."
        ) from error
    is_checked = tags[AS_DRAWN].get(CHECKED, "").lower() == "true"
    return list(
        redrawn.answers_in(boxes, tags[AS_DRAWN].get(STAMP, ""), is_checked, asked, matcher)
    )
