"""Small datasets that are laid out as well-known ones are.

Each function takes a folder and returns the text of its lists by name, each image's class and
split, and the lists that a user would give as the source.
"""

import json

from packing import png

KINDS = ["sea lion", "cat", "Great_Dane"]
EVERY = [(n, n % 3, "train" if n < 18 else "test") for n in range(24)]


def put(folder, path, number):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(png(number))
    return path


def food_101(folder):
    lists = {"meta/classes.txt": sorted(KINDS), "meta/labels.txt": sorted(KINDS)}
    truth, by_class = {}, {"train": {}, "test": {}}
    for n, kind, split in EVERY:
        truth[put(folder, f"images/{KINDS[kind]}/{1000 + n}.jpg", n)] = (KINDS[kind], split)
        lists.setdefault(f"meta/{split}.txt", []).append(f"{KINDS[kind]}/{1000 + n}")
        by_class[split].setdefault(KINDS[kind], []).append(f"{KINDS[kind]}/{1000 + n}")
    lists |= {f"meta/{split}.json": [json.dumps(each)] for split, each in by_class.items()}
    return lists, truth, ["meta/train.txt", "meta/test.txt"]


def food_101_json(folder):
    return *food_101(folder)[:2], ["meta/train.json", "meta/test.json"]


def oxford_pets(folder):
    lists, truth = {"annotations/list.txt": ["#Image CLASS-ID SPECIES BREED ID", "#ID: 1:37"]}, {}
    for n, kind, split in EVERY:
        name, split = f"{KINDS[kind]}_{n}", split.replace("train", "trainval")
        truth[put(folder, f"images/{name}.jpg", n)] = (str(kind + 1), split)
        put(folder, f"annotations/trimaps/{name}.png", 100 + n)
        for each in ("list", split):
            line = f"{name} {kind + 1} {1 + kind // 2} {1 + kind % 2}"
            lists.setdefault(f"annotations/{each}.txt", []).append(line)
    return lists, truth, ["annotations/trainval.txt", "annotations/test.txt"]


def cub_200(folder):
    names = [f"00{kind + 1}.{name}" for kind, name in enumerate(KINDS)]
    lists, truth = {"classes.txt": [f"{k + 1} {name}" for k, name in enumerate(names)]}, {}
    for n, kind, split in EVERY:
        path = f"{names[kind]}/bird_{n}.jpg"
        truth[put(folder, f"images/{path}", n)] = (names[kind], split)
        for name, value in {
            "images": path,
            "image_class_labels": kind + 1,
            "train_test_split": int(split == "train"),
            "bounding_boxes": "1.0 2.0 3.0 4.0",
        }.items():
            lists.setdefault(f"{name}.txt", []).append(f"{n + 1} {value}")
    lists["image_class_labels.txt"].reverse()  # They go by id, and not by line.
    return lists, truth, sorted(set(lists) - {"bounding_boxes.txt"})


def clothing_1m(folder):
    """Its test images have a noisy label too, which must not be the one taken."""
    lists, truth = {"category_names_eng.txt": KINDS}, {}
    for n, kind, split in EVERY:
        path = put(folder, f"images/{n % 2}/{n % 5:02}/{n},{7 * n}.jpg", n)
        truth[path], trust = (str(kind), split), "noisy" if split == "train" else "clean"
        lists.setdefault(f"{trust}_{split}_key_list.txt", []).append(path)
        lists.setdefault(f"{trust}_label_kv.txt", []).append(f"{path} {kind}")
        lists["noisy_label_kv.txt"] += [f"{path} {(kind + 1) % 3}"] * (trust == "clean")
    return lists, truth, sorted(set(lists) - {"category_names_eng.txt"})


def red_mini_imagenet(folder):
    lists, truth = {}, {}
    for n, kind, split in EVERY:
        above, name, split = {
            "train": ("all_images", "red_noise_nl_0.4", ""),
            "test": (f"validation/{kind}", "clean_validation", "validation"),
        }[split]
        truth[put(folder, f"{above}/a{n}.jpg", n)] = (str(kind), split)
        lists.setdefault(f"split/{name}", []).append(f"a{n}.jpg {kind}")
    return lists, truth, list(lists)


def inaturalist(folder):
    """Its top folders are no classes, and its test images have no labels."""
    kinds = [{"id": 5 + k, "name": name, "genus": name[:1]} for k, name in enumerate(KINDS)]
    files, truth = {}, {}
    for n, kind, split in EVERY:
        split = "val" if 15 <= n < 18 else split
        above = "test2019" if split == "test" else f"train_val2019/Plants/{kind}"
        truth[path := put(folder, f"{above}/{n}.jpg", n)] = (KINDS[kind] * (split != "test"), split)
        file = files.setdefault(f"{split}2019.json", {"images": [], "categories": kinds})
        file["images"].append({"id": n, "file_name": path, "location": n % 2})
        if split != "test":
            file["images"][-1]["label"] = "x"
            file.setdefault("annotations", []).insert(0, {"image_id": n, "category_id": 5 + kind})
    return {name: [json.dumps(file)] for name, file in files.items()}, truth, list(files)


def splits_first(folder, separator=","):
    truth = {put(folder, f"p/{n}.jpg", n): (KINDS[k], split.upper()) for n, k, split in EVERY}
    lines = [separator.join((split, path, label)) for path, (label, split) in truth.items()]
    return {"all.csv": lines}, truth, ["all.csv"]


def splits_first_with_spaces(folder):
    return splits_first(folder, " ")


def labels_and_a_list_to_hold_out(folder):
    truth = {put(folder, f"p/{n}.jpg", n): (KINDS[k], "val" * (n >= 18)) for n, k, _ in EVERY}
    labels = ["file,label", *(f"{path},{label}" for path, (label, _) in truth.items())]
    return {"labels.csv": labels, "val.txt": list(truth)[18:]}, truth, ["labels.csv", "val.txt"]


def contest(folder):
    """Each split's ids start from 0, and the test images have no labels."""
    lists, truth = {"train.csv": ["id,label"], "test.csv": ["id"]}, {}
    for n, kind, split in EVERY:
        label = KINDS[kind] * (split == "train")
        truth[put(folder, f"{split}_images/{n % 18}.jpg", n)] = (label, split)
        lists[f"{split}.csv"].append(f"{n % 18},{label}".rstrip(","))
    return lists, truth, list(lists)


WHOLE_DOWNLOADS = [food_101, oxford_pets, cub_200, clothing_1m, inaturalist, contest]
ALL = [
    *WHOLE_DOWNLOADS,
    *(food_101_json, red_mini_imagenet, splits_first, splits_first_with_spaces),
    labels_and_a_list_to_hold_out,
]
