"""One tree of images in each kind of container, written by that format's own library."""

import io
import shutil
import stat
import tarfile
import zipfile

from making import picture


def png(seed, size=8):
    picture(0, seed, size).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def pack(file, members, **options):
    """A member that is text is a link to that name."""
    if file.suffix == ".zip":
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFLNK << 16) * isinstance(data, str)
                archive.writestr(info, data, zipfile.ZIP_DEFLATED)
        return file
    with tarfile.open(file, "w:gz" if file.suffix == ".tgz" else "w", **options) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(data, str):
                info.type, info.linkname, data = tarfile.SYMTYPE, data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file


def images_of(tree):
    return sorted(tree.glob("*/*.png"))


def as_zip(tree, folder):
    return shutil.make_archive(folder / "images", "zip", tree.parent, tree.name)


def as_shards(tree, folder):
    import webdataset

    folder.mkdir(exist_ok=True)
    with webdataset.ShardWriter(str(folder / "part-%03d.tar"), maxcount=25, verbose=0) as writer:
        for n, file in enumerate(images_of(tree)):
            facts = {"label": file.parent.name, "number": n}
            writer.write({"__key__": f"{n:05}", "png": file.read_bytes(), "json": facts})
    return folder


def as_dataset(tree):
    """Its classes are numbered against the alphabet."""
    import datasets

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
