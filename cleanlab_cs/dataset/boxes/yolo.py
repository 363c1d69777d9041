"""YOLO: a `data.yaml`, and for each image a text file with a line for each box."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from cleanlab_cs.dataset.boxes.annotations import Annotated, Boxes, Listed, Parsed
from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.dataset.boxes.tree import Tree, is_outside, stem_of
from cleanlab_cs.dataset.manifest import path_key, split_role
from cleanlab_cs.dataset.readers.table import distinct_names
from cleanlab_cs.dataset.storage.places import Place, has_suffix, joined, parent
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

_CLASS_LISTS = ("classes.txt", "labels.txt")  # which labelImg leaves among the labels


def parse(location: Place, text: str) -> dict[str, Any]:
    """Every value stays text, so that the classes `007` and `no` keep their names."""
    try:
        value = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{location} is not YAML: {reason}. Correct it at that place.") from error
    if not (isinstance(value, dict) and value.keys() & {"names", "nc"} and _splits(value)):
        raise InputError(
            f"{location} is not a YOLO dataset's data.yaml, which gives train, val and names. "
            "Give that file."
        )
    return value


def read(location: Place, tree: Tree, home: Place | None, observer: Observer) -> Parsed:
    """`home` is the dataset's folder, if the user has named it."""
    text, found = tree.text(location), Parsed(format="yolo")
    config = parse(location, text)
    found.numbers = _classes(location, config)
    places = _places(location, config, tree, home, observer)
    name, every = tree.document_name(location), [each for own in places.values() for each in own]
    found.documents[name] = _portable(text, config, name, places).encode()
    if any(map(is_outside, every)):
        tops = (posixpath.dirname(each) if has_suffix(each, ".txt") else each for each in every)
        found.elsewhere = [f"{folder}/".rsplit("/images/", 1)[0] for folder in tops]
        return found
    _list_images(places, tree, found, observer)
    files = {path_key(each): each for each in tree.others}
    points = _keypoint_numbers(location, config)
    found.details = {"keypoints": points, "outlines": False}
    for row, image in enumerate(found.images):
        if file := files.get(path_key(image.document)):
            found.images[row] = image._replace(document=file)
            found.documents[file] = (lines := tree.text(tree.location(file))).encode()
            _read_boxes(tree.location(file), lines, row, found)
        elif image.exists:
            detail = "it has no label file, and is taken as a background"
            found.problems.append((image.path, "no_annotations", detail))
    # A list may well leave out some of a folder's images, and so their labels too.
    folders = {posixpath.dirname(each.document) for each in found.images if not each.listed_in}
    found.problems += [
        (file, "no_image", "no image has this name")
        for file in tree.others
        if file not in found.documents and posixpath.dirname(file) in folders
        if is_of_boxes(file)
    ]
    return found


def is_of_boxes(file: str) -> bool:
    return has_suffix(file, ".txt") and posixpath.basename(file) not in _CLASS_LISTS


def lines_in(location: Place, text: str) -> Iterator[tuple[int, str, list[float]]]:
    """Each line's position, the number of its class, and its other numbers."""
    for at, line in enumerate(text.splitlines()):
        if words := line.split():
            try:
                number, *values = (float(word) for word in words)
                if not (number.is_integer() and all(abs(each) < 1e6 for each in values)):
                    raise ValueError(line)
            except ValueError as error:
                raise InputError(
                    f"{location}, line {at + 1}: {some([line])} is not a class's number and a "
                    "box. Write numbers with points and spaces, as in 0 0.5 0.5 0.2 0.1."
                ) from error
            yield at, str(int(number)), values


def corners_of(values: list[float]) -> tuple[float, float, float, float]:
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _splits(config: dict[str, Any]) -> dict[str, list[str]]:
    lists = {key: [own] if isinstance(own, str) else own for key, own in config.items()}
    return {
        key: entries
        for key, own in lists.items()
        if split_role(key) and isinstance(own, list)
        if (entries := [e for e in own if isinstance(e, str) and e not in ("", "null", "~")])
    }


def _classes(location: Place, config: dict[str, Any]) -> dict[str, str]:
    names, size = config.get("names"), str(config.get("nc"))
    if not names and re.fullmatch(r"\d{1,5}", size):
        names = list(map(str, range(int(size))))
    names = {str(at): name for at, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(
        key.isdecimal() and isinstance(name, str) for key, name in names.items()
    ):
        raise InputError(f"The names in {location} are not a list. Write names: [cat, dog].")
    return distinct_names({str(int(key)): name or key for key, name in names.items()})


def _keypoint_numbers(location: Place, config: dict[str, Any]) -> int:
    try:
        points, each = map(int, config.get("kpt_shape") or (0, 0))
    except (TypeError, ValueError) as error:
        raise InputError(f"The kpt_shape in {location} is not like [17, 3]. Correct it.") from error
    return points * each


def _places(
    location: Place, config: dict[str, Any], tree: Tree, home: Place | None, observer: Observer
) -> dict[str, list[str]]:
    """Each split's folders and lists. The file's own paths are often another machine's."""
    here, path = parent(location), str(config.get("path") or ".").replace("\\", "/")
    bases = [joined(here, path), here]
    if home:  # A copy's `path` still leads to the original.
        bases = [here if Path(here).is_relative_to(home) else home, home, *bases]

    def is_there(name: str) -> bool:
        place = tree.location(name)
        return (
            os.path.isdir(place) or any(tree.files.names(place) or ()) or tree.files.exists(place)
        )

    # Roboflow writes ../train/images for a folder beside the file.
    entries = (path_key(entry) for own in _splits(config).values() for entry in own)
    is_roboflows = any(is_there(tree.name(joined(here, e[3:]))) for e in entries if is_outside(e))

    def found(entry: str) -> str | None:
        parts = path_key(entry).split("/")
        tails = ["/".join(parts[at:]) for at in range(1, len(parts)) if parts[at] != ".."]
        moved = [tail for tail in tails if "/" in tail or tail not in ("images", "")]
        tries = tails[:1] if is_roboflows and parts[0] == ".." else [path_key(entry), *moved]
        tries.sort(key=lambda each: bool(home) and os.path.isabs(each))
        return next(filter(is_there, (tree.name(joined(b, t)) for t in tries for b in bases)), None)

    places = {}
    for split, own in _splits(config).items():
        names = dict(zip(own, map(found, own), strict=True))
        lost = [entry for entry, name in names.items() if name is None]
        if lost and split_role(split) == "train":
            raise InputError(
                f"{location} names {some(lost)} for {split}, which is not in {bases[0]}. Give the "
                "folder that holds it as --root."
            )
        if lost:
            observer.notice(f"{location} names {some(lost)} for {split}, which is not there.")
        places[split] = list(filter(None, names.values()))
    return places


def _portable(text: str, config: dict[str, Any], name: str, places: dict[str, list[str]]) -> str:
    """The YAML for a copy of the dataset, which must not lead back to the original's images."""
    folder, given = posixpath.dirname(name), _splits(config)
    wanted = {
        split: [posixpath.relpath(f"/{each}", f"/{folder}") for each in own]
        for split, own in places.items()
        if own
    }
    if "path" not in config and all(
        [path_key(entry).removeprefix("../") for entry in given[split]] == own
        for split, own in wanted.items()
    ):
        return text
    # Nodes keep each value's spelling, which a load and a dump would not.
    top, pairs = yaml.compose(text, yaml.SafeLoader), []
    for key, value in top.value:
        if own := wanted.get(key.value):
            value = yaml.SafeDumper(None).represent_data(own if len(own) > 1 else own[0])
        pairs += [(key, value)] * (key.value != "path")
    top.value = pairs
    return str(yaml.serialize(top, allow_unicode=True))


def _list_images(
    places: dict[str, list[str]], tree: Tree, found: Parsed, observer: Observer
) -> None:
    seen, again = set[tuple[str, str]](), set[str]()
    for split, place in ((split, place) for split, own in places.items() for place in own):
        if has_suffix(place, ".txt"):
            images = _from_list(place, split, tree, found)
        else:
            prefix = f"{place}/".removeprefix("./")
            names = (each for each in tree.images if each.startswith(prefix))
            images = [Listed(name, True, split, _label_file(name)) for name in names]
        again |= {each.path for each in images if (each.path, each.listed_in) in seen}
        found.images += [each for each in images if (each.path, each.listed_in) not in seen]
        seen |= {(each.path, each.listed_in) for each in images}
    if again:
        observer.notice(
            f"Several splits name the same place, so {count(len(again), 'image')} count for the "
            "first alone. A score on the others will be too high."
        )


def _from_list(name: str, split: str, tree: Tree, found: Parsed) -> list[Listed]:
    """The list is kept with each line leading from its own folder, as `./` tells Ultralytics."""
    cells = list(filter(None, map(str.strip, tree.text(tree.location(name)).splitlines())))
    files, folder = tree.locate(cells, tree.location(name), split), posixpath.dirname(name)
    lines = [
        f"./{posixpath.relpath(f'/{file}', f'/{folder}')}" if file else cell
        for cell, file in zip(cells, files, strict=True)
    ]
    found.documents[name] = "".join(f"{line}\n" for line in lines).encode()
    return [
        Listed(file or cell, bool(file), split, _label_file(file) if file else "", at, name)
        for at, (cell, file) in enumerate(zip(cells, files, strict=True))
    ]


def _label_file(image: str) -> str:
    """The last folder called `images` becomes `labels`. With none, it lies beside the image."""
    return stem_of("/labels/".join(f"/{image}".rsplit("/images/", 1))[1:]) + ".txt"


def _read_boxes(location: str, text: str, row: int, found: Parsed) -> None:
    """Their corners are shares of the image's size, which is not known yet."""
    points = found.details["keypoints"]
    for at, number, values in lines_in(location, text):
        if len(values) - points in (4, 5):  # A fifth is a confidence.
            corners, rest = corners_of(values), values[4:]
        elif not points and len(values) >= 6 and len(values) % 2 == 0:
            xs, ys, found.details["outlines"] = values[::2], values[1::2], True
            corners, rest = (min(xs), min(ys), max(xs), max(ys)), values
        else:
            raise InputError(
                f"{location}, line {at + 1}, has {count(len(values), 'number')} after the class. "
                f"Give {4 + points}, or an outline's x and y in pairs. Keypoints need kpt_shape in "
                "data.yaml."
            )
        label, known = found.numbers.get(number, f"({number})"), number in found.numbers
        more = known, False, len(rest) > 1, hash(tuple(rest))
        found.boxes.append(Annotated(row, at, str(at + 1), label, *corners, *more))


def write(boxes: Boxes, gone: Collection[int]) -> Iterator[tuple[str, bytes]]:
    """The documents that change, and the lists without the rows that are `gone`."""
    numbers, edited = {name: key for key, name in boxes.numbers.items()}, dict[str, list[str]]()
    sizes = boxes.sizes
    for name, row, at, before, box in boxes.changes():
        old = boxes.documents.get(name, b"").decode().splitlines()
        lines = edited.setdefault(name, list(old))
        if box is None:
            assert at is not None
            lines[at] = ""
            continue
        words = ["0"] * (5 + boxes.details["keypoints"]) if at is None else old[at].split()
        words[0] = numbers.get(box.label, words[0])  # An unknown class may stay.
        if before is None or before.corners != box.corners:
            words[1:5] = _relative(box, *sizes[row])
        if at is not None:
            lines[at] = " ".join(words)
        elif " ".join(words) not in lines:  # Two lists may name one image.
            lines.append(" ".join(words))
    lost = boxes.images.iloc[list(gone)]
    for name, entry in lost[["listed_in", "entry"]][lost["listed_in"] != ""].to_numpy():
        if name not in edited:
            edited[name] = boxes.documents[name].decode().splitlines()
        edited[name][entry] = ""
    for name, lines in edited.items():
        yield name, "".join(f"{line}\n" for line in lines if line.strip()).encode()


def _relative(box: Box, width: float, height: float) -> list[str]:
    x0, y0, x1, y1 = box.corners
    shares = (x0 + x1) / 2 / width, (y0 + y1) / 2 / height, (x1 - x0) / width, (y1 - y0) / height
    return [f"{share:.6f}" for share in shares]
