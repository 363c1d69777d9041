"""Detection sets for the benchmarks: parts of one, repeats of one, and made-up detections."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance

from cleanlab_cs.dataset.boxes.geometry import CORNERS, by_corner, shifted, sides


def table_of(file: Path) -> tuple[pd.DataFrame, dict]:
    """A COCO file's boxes, and the file itself."""
    value = json.loads(file.read_text())
    table = pd.DataFrame(value["annotations"])
    corners = np.array(table["bbox"].tolist())
    table[CORNERS] = np.c_[corners[:, :2], corners[:, :2] + corners[:, 2:]]
    table["path"] = table["image_id"].map(
        {each["id"]: each["file_name"] for each in value["images"]}
    )
    return table, value


def part(file: Path, images: slice, out: Path) -> Path:
    """Those of its images, for use with `--root`."""
    value = json.loads(file.read_text())
    ids = {each["id"] for each in value["images"][images]}
    boxes = [each for each in value["annotations"] if each["image_id"] in ids]
    out.write_text(json.dumps(value | {"images": value["images"][images], "annotations": boxes}))
    return out


def repeated(file: Path, times: int, folder: Path) -> Path:
    """So many times the images and boxes. Each file differs, so that none comes from a cache."""
    value, images, boxes = json.loads(file.read_text()), [], []
    (folder / "images").mkdir(parents=True)
    for turn in range(times):
        offset = turn * 10**6
        for each in value["images"]:
            name = f"images/{offset + each['id']}.jpg"
            picture = Image.open(file.parent / each["file_name"])
            ImageEnhance.Color(picture).enhance(1 - turn / 25).save(
                folder / name, quality=85 - turn
            )
            images.append(each | {"id": offset + each["id"], "file_name": name})
        for each in value["annotations"]:
            boxes.append(each | {key: offset + each[key] for key in ("id", "image_id")})
    (out := folder / "boxes.json").write_text(
        json.dumps(value | {"images": images, "annotations": boxes})
    )
    return out


def detections(truth: Path, weakness: float, seed: int) -> list[dict]:
    """COCO results of a made-up detector, which sees the true boxes through noise.

    It misses a share `weakness` of the objects, small ones first. It misnames half that share, and
    imagines twice that share, with scores that overlap the right ones'.
    """
    table, rng = table_of(truth)[0], np.random.default_rng(seed)
    table = table[(sides(table[CORNERS].to_numpy()) > 0).all(1)]
    size = np.log(sides(table[CORNERS].to_numpy()).prod(1))
    ease = pd.Series((size - size.mean()) / size.std() + rng.normal(0, 1.5, len(size)), table.index)
    seen = table.assign(score=ease.rank(pct=True) ** 0.35)[ease.rank(pct=True) > weakness].copy()
    is_misnamed = rng.random(len(seen)) < weakness / 2
    seen.loc[is_misnamed, "category_id"] = rng.choice(table["category_id"], is_misnamed.sum())
    seen.loc[is_misnamed, "score"] *= rng.uniform(0.5, 1, is_misnamed.sum())
    seen[CORNERS] = shifted(
        seen[CORNERS].to_numpy(), rng.normal(0, 0.03 + weakness / 5, (len(seen), 4))
    )
    imagined = table.sample(frac=2 * weakness, random_state=rng).copy()
    moves = by_corner(rng.normal(0, 1.5, (len(imagined), 2)))
    imagined[CORNERS] = abs(shifted(imagined[CORNERS].to_numpy(), moves))
    imagined = imagined.assign(score=rng.beta(1.2, 2.5, len(imagined)))
    both = pd.concat([seen, imagined])
    both = both[(sides(both[CORNERS].to_numpy()) > 1).all(1)]
    both["bbox"] = np.c_[both[CORNERS[:2]], sides(both[CORNERS].to_numpy())].tolist()
    return both[["image_id", "category_id", "bbox", "score"]].to_dict("records")
