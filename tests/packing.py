"""One tree of images in each kind of container, written by that format's own library."""

import shutil

import datasets
import webdataset


def images_of(tree):
    return sorted(tree.glob("*/*.png"))


def as_zip(tree, folder):
    return shutil.make_archive(folder / "images", "zip", tree.parent, tree.name)


def as_shards(tree, folder):
    folder.mkdir(exist_ok=True)
    with webdataset.ShardWriter(str(folder / "part-%03d.tar"), maxcount=25, verbose=0) as writer:
        for n, file in enumerate(images_of(tree)):
            facts = {"label": file.parent.name, "number": n}
            writer.write({"__key__": f"{n:05}", "png": file.read_bytes(), "json": facts})
    return folder


def as_dataset(tree):
    """Its classes are numbered against the alphabet."""
    files = images_of(tree)
    names = sorted({file.parent.name for file in files}, reverse=True)
    columns = {
        "img": [{"bytes": file.read_bytes(), "path": file.name} for file in files],
        "kind": [names.index(file.parent.name) for file in files],
        "number": list(range(len(files))),
    }
    kinds = datasets.Image(), datasets.ClassLabel(names=names), datasets.Value("int32")
    return datasets.Dataset.from_dict(columns, datasets.Features(zip(columns, kinds, strict=True)))


def as_parquet(tree, folder):
    dataset = as_dataset(tree)
    for n in range(2):
        dataset.shard(2, n).to_parquet(folder / f"data/train-0000{n}-of-00002.parquet")
    return folder
