"""A small detection dataset with known errors, in each format."""

import json
from xml.sax.saxutils import escape

import numpy as np
import yaml
from making import COLOURS, save
from PIL import Image, ImageDraw

RED, GREEN, BLUE = CLASSES = ("<b>red</b>", "=green", "007")
WIDTH, HEIGHT, SIZE = 160, 120, 200
# The first object of each of these images has that error. The last ten images are held out.
WRONG, SPURIOUS, LOOSE, MISSING = (range(at, at + 24) for at in range(0, 96, 24))
REPEATED, EMPTY, BACKGROUND, CROWDED, HELD = 100, 101, 102, 103, range(SIZE - 10, SIZE)


def truth(number):
    """Its objects' classes and corners. They leave one quarter of the image empty, the last."""
    rng, objects = np.random.default_rng(number), []
    for quarter in rng.permutation(4):
        size = rng.integers([26, 22], [44, 36])
        corner = np.array([80 * (quarter % 2), 60 * (quarter // 2)]) + rng.integers(
            10, [74, 54] - size
        )
        objects.append((CLASSES[rng.integers(3)], (*corner.tolist(), *(corner + size).tolist())))
    return objects


def given(number):
    *objects, nothing = truth(number)
    (label, (x0, y0, x1, y1)), others = objects[0], objects[1:]
    if number in WRONG or number == HELD[0]:
        return [(CLASSES[CLASSES.index(label) - 1], (x0, y0, x1, y1)), *others]
    if number in LOOSE:
        return [(label, (x0 - 9, y0 - 8, x1 - 7, y1 - 4)), *others]
    if number in MISSING or number == CROWDED:
        return others
    more = {REPEATED: [objects[0]], EMPTY: [(RED, (5, 5, 5, 30))]}.get(number, [])
    return [] if number == BACKGROUND else objects + more + [nothing] * (number in SPURIOUS)


def picture(number):
    ground = np.random.default_rng([1, number]).integers(60, 150, (9, 12, 1)).repeat(3, 2)
    image = Image.fromarray(ground.astype(np.uint8)).resize((WIDTH, HEIGHT), Image.BICUBIC)
    for label, corners in truth(number)[: 0 if number == BACKGROUND else 3]:
        ImageDraw.Draw(image).ellipse(corners, COLOURS[CLASSES.index(label)])
    return image


def split_of(number):
    return "val" if number in HELD else "train"


def coco(folder, numbers=range(SIZE), name="instances.json", images="images"):
    value = {"info": {"year": 2020}, "images": [], "annotations": []}
    value["categories"] = [
        {"id": 10 * n + 1, "name": c, "colour": n} for n, c in enumerate(CLASSES)
    ]
    for number in numbers:
        save(picture(number), folder / images / f"{number}.png")
        size = {"width": WIDTH, "height": HEIGHT}
        value["images"].append({"id": number + 1, "file_name": f"{number}.png", **size, "by": "é"})
        crowd = [(RED, truth(number)[0][1])] * (number == CROWDED)
        for at, (label, (x0, y0, x1, y1)) in enumerate(given(number) + crowd):
            is_crowd = at == len(given(number))
            outline = [[x0, y0, x1, y0, x1, y1]] if x1 > x0 else []
            value["annotations"].append(
                {
                    "id": 10 * number + at + 1,
                    "image_id": number + 1,
                    "category_id": 10 * CLASSES.index(label) + 1,
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": 12.5,
                    "iscrowd": int(is_crowd),
                    "segmentation": {"counts": [1], "size": [1, 1]} if is_crowd else outline,
                    "attributes": {"occluded": False},
                }
            )
    (file := folder / name).parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(value, indent=1))
    return file


def yolo_line(label, corners):
    x0, y0, x1, y1 = np.divide(corners, [WIDTH, HEIGHT] * 2)
    shares = (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0
    return " ".join([str(CLASSES.index(label)), *(f"{share:.7f}" for share in shares)])


def yolo(folder, numbers=range(SIZE), layout="{kind}/{split}", prefix=""):
    for number in numbers:
        images, labels = (
            folder / layout.format(kind=k, split=split_of(number)) for k in ("images", "labels")
        )
        save(picture(number), images / f"{number}.png")
        labels.mkdir(parents=True, exist_ok=True)
        if number != BACKGROUND:
            lines = [yolo_line(*each) for each in given(number)]
            (labels / f"{number}.txt").write_text("\n".join(lines) + "\n")
    splits = {s: prefix + layout.format(kind="images", split=s) for s in ("train", "val")}
    (folder / "data.yaml").write_text(yaml.safe_dump(splits | {"names": list(CLASSES)}))
    return folder / "data.yaml"


def voc_object(label, corners, more=""):
    sides = "".join(
        f"<{s}>{n}</{s}>" for s, n in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    )
    return f"<object><name>{escape(label)}</name>{more}<bndbox>{sides}</bndbox></object>"


def voc(folder, numbers=range(SIZE)):
    for name in ("Annotations", "ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    part = f"<pose>Left</pose><part>{voc_object('hand', (1, 2, 3, 4))[8:-9]}</part>"
    for number in numbers:
        save(picture(number), folder / f"JPEGImages/{number}.png")
        objects = [voc_object(*each, part * (number != EMPTY)) for each in given(number)]
        if number == CROWDED:
            objects.append(voc_object(*truth(number)[0], "<difficult>1</difficult>"))
        (folder / f"Annotations/{number}.xml").write_text(
            f'<annotation verified="yes"><!-- a note --><filename>{number}.png</filename><size>'
            f"<width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>"
            f"{''.join(objects)}</annotation>"
        )
        with (folder / f"ImageSets/Main/{split_of(number)}.txt").open("a") as stream:
            print(number, file=stream)
    return folder


FORMS = {"coco": coco, "yolo": yolo, "voc": voc}


def boxes_in(kind, folder):
    """By image number, as independent readers see them, with whole pixels and without crowds."""
    import globox
    from pycocotools.coco import COCO

    if kind == "coco":
        data = COCO(folder / "instances.json" if folder.is_dir() else folder)
        found = {
            image["file_name"]: [
                (
                    data.cats[a["category_id"]]["name"],
                    np.r_[a["bbox"][:2], np.add(a["bbox"][:2], a["bbox"][2:])],
                )
                for a in data.imgToAnns[key]
            ]
            for key, image in data.imgs.items()
        }
    elif kind == "yolo":
        files = {f"{file.stem}.png": file for file in folder.glob("labels/*/*.txt")}
        read = {
            n: globox.Annotation.from_yolo_v5(f, image_size=(WIDTH, HEIGHT))
            for n, f in files.items()
        }
        found = {file.name: [] for file in folder.glob("images/*/*")}
        found |= {n: [(CLASSES[int(b.label)], b.ltrb) for b in a.boxes] for n, a in read.items()}
    else:
        read = globox.AnnotationSet.from_pascal_voc(folder / "Annotations")
        found = {each.image_id: [(b.label, b.ltrb) for b in each.boxes] for each in read}
    return {
        int(name[:-4]): [(label, tuple(map(round, corners))) for label, corners in boxes][
            : 2 if name == f"{CROWDED}.png" else None
        ]
        for name, boxes in found.items()
    }


def line(run, number, issue):
    """The one line of the run's table with that issue in that image."""
    own = run.boxes[run.boxes["path"].str.endswith(f"/{number}.png")]
    return next(own[own["issue"] == issue].itertuples())


def flagged(run, issue, among):
    """The numbers of the images with that flag, of those that should have it."""
    paths = run.boxes["path"][run.boxes["issue"] == issue]
    return [n for n in (int(path.split("/")[-1][:-4]) for path in paths) if n in among]


def files_in(folder):
    return {
        f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()
    }
