"""Pascal VOC: an XML file for each image, and perhaps the splits' lists under `ImageSets`."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring

from defusedxml import DefusedXmlException, ElementTree

from cleanlab_cs.dataset.boxes.annotations import Annotated, Boxes, Listed, Parsed
from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.dataset.boxes.coco import stated
from cleanlab_cs.dataset.boxes.tree import Tree, is_of_annotations, stem_of
from cleanlab_cs.dataset.manifest import path_key, split_role
from cleanlab_cs.dataset.storage.places import Place, has_suffix
from cleanlab_cs.errors import InputError, some

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_OUTLINES = ("polygon", "part", "point", "keypoints")
_SETS = "imagesets"
_TOPS = (_SETS, "jpegimages", "images")


def parse(location: Place, content: bytes) -> Element:
    """Entities are refused, so a file can neither read another nor swell."""
    parser = ElementTree.XMLParser(target=TreeBuilder(insert_comments=True, insert_pis=True))
    try:
        parser.feed(content)
        return parser.close()
    except DefusedXmlException as error:
        raise InputError(
            f"{location} defines XML entities, which are not read, for safety. Remove its DOCTYPE."
        ) from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{location} is not valid XML ({error}). Correct it, and save it as UTF-8."
        ) from error


def read(locations: Sequence[Place], tree: Tree) -> Parsed:
    found, by_stem = Parsed(format="voc"), dict[str, list[str]]()
    for image in tree.images:
        if "segmentation" not in posixpath.dirname(image).casefold():  # A mask has the same stem.
            by_stem.setdefault(_stem(image), []).append(image)
    splits = _read_lists(tree, {_place(tree.document_name(e))[0] for e in locations}, found)

    def listed(name: str, image: str, document: str) -> Listed:
        base, key = _place(name)
        key = key if (base, key) in splits else _stem(name)
        split = splits.get((base, key)) or _split_of(name) or _split_of(image)
        return Listed(image, True, split, document, 0, base, key)

    for location in locations:
        content, name = tree.content(location), tree.document_name(location)
        if (root := parse(location, content)).tag != "annotation":
            continue
        # The name inside goes stale when files are renamed, so the file's own comes first.
        inside = _text(root, "filename")
        file = _nearest(name, inside, by_stem.get(_stem(name)) or by_stem.get(_stem(inside), []))
        width, height = (stated(_text(root, f"size/{side}")) for side in ("width", "height"))
        entry = listed(name, file or inside or _stem(name), name)
        found.documents[name] = content
        found.boxes += _objects(location, root, len(found.images))
        found.images.append(
            entry._replace(exists=bool(file), stated_width=width, stated_height=height)
        )
    # labelImg writes no file for a background, but nor has a test image one, so both just stay.
    taken = {each.path for each in found.images if each.exists}
    folders = set(map(posixpath.dirname, taken))
    others = (e for e in tree.images if e not in taken and posixpath.dirname(e) in folders)
    found.images += [listed(image, image, "") for image in others]
    return found


def _stem(name: str) -> str:
    return stem_of(posixpath.basename(path_key(name)))


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _split_of(name: str) -> str:
    return next(filter(split_role, reversed(name.split("/")[:-1])), "")


def _place(name: str) -> tuple[str, str]:
    """The folder above `Annotations` or the like, such as `VOC2012`, and the id below that."""
    *folders, file = stem_of(name).split("/")
    marks = [
        at for at, each in enumerate(folders) if is_of_annotations(each) or each.lower() in _TOPS
    ]
    at = marks[-1] if marks else len(folders)
    return "/".join(folders[:at]), "/".join([*folders[at + 1 :], file])


def _nearest(name: str, stated_name: str, candidates: list[str]) -> str | None:
    """Of the images with one stem, the one whose folders are most like the annotation's."""
    folders, role = set(name.split("/")[:-1]), split_role(_split_of(name))
    ranks = {
        image: (
            len(folders.intersection(image.split("/")[:-1])),
            posixpath.basename(image) == posixpath.basename(path_key(stated_name)),
        )
        for image in candidates
        if None in (role, theirs := split_role(_split_of(image))) or role == theirs
    }
    best = [image for image in ranks if ranks[image] == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"{name} could be about any of {some(best)}. Give the images' folder as --root."
        )
    return next(iter(best), None)


def _read_lists(tree: Tree, bases: set[str], found: Parsed) -> dict[tuple[str, str], str]:
    """The split of each base folder and id. `trainval` counts only where no other list does."""
    splits = dict[tuple[str, str], str]()
    names = [n for n in tree.others if _SETS in n.lower().split("/") and has_suffix(n, ".txt")]
    for name in sorted(
        (n for n in names if _place(n)[0] in bases), key=lambda name: "trainval" not in name
    ):
        found.documents[name] = (text := tree.text(tree.location(name))).encode()
        folder = posixpath.basename(posixpath.dirname(name)).lower()
        if folder in ("main", _SETS) and split_role(split := _stem(name)):
            splits |= {(_place(name)[0], line.strip()): split for line in text.splitlines()}
    return splits


def _objects(location: Place, root: Element, row: int) -> Iterator[Annotated]:
    for at, each in enumerate(root.findall("object")):
        label, cells = _text(each, "name"), [_text(each, f"bndbox/{side}") for side in _SIDES]
        corners = [n for n in map(stated, cells) if n is not None and abs(n) < 1e9]
        if len(corners) < len(_SIDES):
            raise InputError(
                f"{location}: object {at + 1} has the bndbox {some(cells)}. Give a number for "
                f"each of {', '.join(_SIDES)}."
            )
        x0, y0, x1, y1 = corners
        others = (child for child in each if child.tag not in ("name", "bndbox"))
        yield Annotated(
            row,
            at,
            str(at + 1),
            label or "(none)",
            *(x0, y0, x1, y1),
            known=bool(label),
            ignored=_text(each, "difficult").lower() in ("1", "true"),
            outlined=any(each.find(tag) is not None for tag in _OUTLINES),
            rest=hash(
                tuple(word for child in others for word in "".join(child.itertext()).split())
            ),
        )


def write(boxes: Boxes, gone: Collection[int]) -> Iterator[tuple[str, bytes]]:
    """The documents that change, and the lists without the rows that are `gone`."""
    edited = dict[str, tuple[Element, list[Element]]]()
    for name, row, at, before, box in boxes.changes():
        if not name:
            path = boxes.images["path"].iat[row]
            raise InputError(f"{path} has no XML file to add a box to. Make one in the source.")
        if name not in edited:
            edited[name] = (root := parse(name, boxes.documents[name])), root.findall("object")
        root, objects = edited[name]
        each = _new_object(root) if at is None else objects[at]
        if box is None:
            root.remove(each)
            continue
        _child(each, "name").text = box.label
        if before is None or before.corners != box.corners:
            _set_corners(_child(each, "bndbox"), box)
    for name, (root, _) in edited.items():
        yield name, tostring(root, "unicode").encode() + b"\n"
    lost = set(
        boxes.images[["listed_in", "id"]].iloc[list(gone)].itertuples(index=False, name=None)
    )
    for name in (n for n in boxes.documents if lost and _SETS in n.lower().split("/")):
        lines, base = boxes.documents[name].decode().splitlines(keepends=True), _place(name)[0]
        # A class's own list has a number after each id.
        ids = ({line.strip(), *line.split()[:1]} for line in lines)
        stays = (lost.isdisjoint((base, key) for key in own) for own in ids)
        yield name, "".join(line for line, kept in zip(lines, stays, strict=True) if kept).encode()


def _new_object(root: Element) -> Element:
    made = SubElement(root, "object")
    for tag, text in {
        "name": "",
        "pose": "Unspecified",
        "truncated": "0",
        "difficult": "0",
    }.items():
        SubElement(made, tag).text = text
    return made


def _child(element: Element, tag: str) -> Element:
    return SubElement(element, tag) if (found := element.find(tag)) is None else found


def _set_corners(element: Element, box: Box) -> None:
    """In whole pixels that count from 1, as VOC's loaders expect."""
    x0, y0 = (max(1, round(each)) for each in box.corners[:2])
    x1, y1 = max(x0 + 1, round(box.corners[2])), max(y0 + 1, round(box.corners[3]))
    for side, value in zip(_SIDES, (x0, y0, x1, y1), strict=True):
        _child(element, side).text = str(value)
