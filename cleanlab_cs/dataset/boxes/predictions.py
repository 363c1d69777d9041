"""Reads a detector's predictions: COCO results, or a folder of YOLO files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset.boxes import coco, yolo
from cleanlab_cs.dataset.boxes.annotations import Boxes
from cleanlab_cs.dataset.boxes.geometry import CORNERS, areas, by_corner, iou
from cleanlab_cs.dataset.boxes.tree import Tree, stem_of
from cleanlab_cs.dataset.readers.locating import by_tails
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import has_suffix
from cleanlab_cs.dataset.tables import cell_text
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

_SAMPLED = 1000
_MOST_AN_IMAGE = 300  # the surest, as detectors' own limits have it
# The image as the file names it, the rows that this could mean, its class or that class's number,
# a score and the corners.
_Line = tuple[str, list[int], str, float, float, float, float, float]


def read_predictions(place: Path, boxes: Boxes, files: Files, observer: Observer) -> pd.DataFrame:
    """Each detection's `row`, `label`, `score` and corners. An unknown class is ""."""
    if not place.exists():
        raise InputError(f"--predictions {place} does not exist. Check the path.")
    tree, is_json = Tree(place.resolve(), files), has_suffix(place, ".json")
    lines = list((_from_coco if is_json else _from_yolo)(place, tree, boxes))
    table = pd.DataFrame(lines, columns=["image", "rows", "label", "score", *CORNERS])
    paths = boxes.images["path"].to_numpy()
    if unclear := [line for line in lines if len(set(paths[line[1]])) > 1]:
        raise InputError(
            f"--predictions {place}: the image {unclear[0][0]!r} could be any of "
            f"{some(paths[unclear[0][1]])}. Give each result a file_name with its folder, or "
            "audit one split at a time."
        )
    strangers = list(dict.fromkeys(line[0] for line in lines if not line[1]))
    table = table.explode("rows").dropna(subset="rows").rename(columns={"rows": "row"})
    if table.empty:
        example = f": it has {some(strangers, 2)}" * bool(strangers)
        raise InputError(
            f"--predictions {place} has no detection on this dataset's images{example}. Give COCO "
            "results as a .json file, or a folder of YOLO .txt files."
        )
    if not table["score"].between(0, 1).all():
        raise InputError(
            f"--predictions {place} has scores from {table['score'].min():g} to "
            f"{table['score'].max():g}. Give scores from 0 to 1."
        )
    if strangers:
        observer.notice(
            f"--predictions: left out {count(len(strangers), 'image')} that the dataset lacks: "
            f"{some(strangers, 3)}."
        )
    table = table.astype({"row": int}).drop(columns="image")
    size = by_corner(boxes.sizes[table["row"]])
    table[CORNERS] = (table[CORNERS].to_numpy() * (1 if is_json else size)).clip(0, size)
    table["label"] = _likeliest_names(table, boxes)
    table = table[areas(table[CORNERS].to_numpy()) > 0]
    surest = table.sort_values(["row", "score"], ascending=[True, False]).groupby("row")
    return surest.head(_MOST_AN_IMAGE).reset_index(drop=True)


def _likeliest_names(table: pd.DataFrame, boxes: Boxes) -> pd.Series:
    """A detector may use the dataset's ids, or count from 0 or from 1. The boxes show which."""
    in_order = list(boxes.numbers.values() or boxes.names)
    ways = [
        boxes.numbers,
        *({str(at): n for at, n in enumerate(in_order, first)} for first in (0, 1)),
    ]
    ways.append({name: name for name in boxes.names})
    sample = table[table["row"].isin(table["row"].unique()[:_SAMPLED])].nlargest(_SAMPLED, "score")
    pairs = sample.merge(boxes.table, on="row", suffixes=("", "_given"))
    given = pairs[[f"{corner}_given" for corner in CORNERS]].to_numpy()
    pairs = pairs[iou(pairs[CORNERS].to_numpy(), given) > 0.5]
    names = max(ways, key=lambda way: (pairs["label"].map(dict(way)) == pairs["label_given"]).sum())
    return table["label"].map(dict(names)).fillna("")


def _rows_by_name(boxes: Boxes) -> dict[str, list[int]]:
    """By every end of each path, with and without its suffix."""
    paths = boxes.images["path"].tolist()
    return by_tails((name, row) for row, path in enumerate(paths) for name in {path, stem_of(path)})


def _named(name: str, rows: dict[str, list[int]]) -> list[int]:
    parts = name.replace("\\", "/").split("/")
    tails = ("/".join(parts[at:]) for at in range(len(parts)))
    return next(filter(None, map(rows.get, tails)), [])


def _from_coco(file: Path, tree: Tree, boxes: Boxes) -> Iterator[_Line]:
    value, names, classes = coco.parse(file, tree.text(file)), dict[str, str](), dict[str, str]()
    try:
        if isinstance(value, dict):  # a whole dataset, whose annotations have scores
            names = {cell_text(each["id"]): each["file_name"] for each in value.get("images", ())}
            classes = {cell_text(each["id"]): each["name"] for each in value.get("categories", ())}
            value = value["annotations"]
        by_name, by_id = _rows_by_name(boxes), dict[str, list[int]]()
        for row, key in boxes.images["id"].items() if boxes.format == "coco" else ():
            by_id.setdefault(key, []).append(row)
        # Ultralytics gives a file's stem as its id, as a number where it can.
        keys = {cell_text(each["image_id"]) for each in value}
        by_stem = by_name | {k.lstrip("0") or "0": v for k, v in by_name.items() if k.isdecimal()}
        lookup = max(by_id, by_stem, key=lambda rows: len(keys & rows.keys()))
        for each in value:
            key, score = cell_text(each["image_id"]), float(each["score"])
            name = cell_text(each.get("file_name")) or names.get(key)
            rows = _named(name, by_name) if name else lookup.get(key, [])
            label = classes.get(number := cell_text(each.get("category_id")), number)
            yield name or key, rows, label, score, *coco.corners_of(file, each)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"--predictions {file} is not COCO results. Give a list of records, each with an "
            "image_id, a category_id, a bbox and a score."
        ) from error


def _from_yolo(place: Path, tree: Tree, boxes: Boxes) -> Iterator[_Line]:
    by_name = _rows_by_name(boxes)
    for name in (each for each in tree.others if yolo.is_of_boxes(each)):
        folders = [part for part in stem_of(name).split("/") if part != "labels"]
        tries = ["/".join([*folders[:-1], *more, folders[-1]]) for more in ([], ["images"])]
        rows = min((_named(each, by_name) for each in tries), key=len)
        for at, number, values in yolo.lines_in(place / name, tree.text(tree.location(name))):
            if len(values) != 5:
                raise InputError(
                    f"--predictions {place / name}, line {at + 1}, has {len(values) + 1} numbers. "
                    "Give six: the class, the box and a confidence, as save_conf=True writes them."
                )
            yield name, rows, number, values[4], *yolo.corners_of(values)
