"""A dataset written out anew: as a manifest, or as a class-per-folder tree of copies."""

import os
import re
from pathlib import Path, PurePosixPath

from cleanlab_cs import atomic
from cleanlab_cs.dataset.manifest import Manifest, path_key
from cleanlab_cs.dataset.tables import column_key, write_for_programs
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer


def write_manifest(manifest: Manifest, file: Path, observer: Observer) -> None:
    """`path,label`, then the split and the other columns. Paths lead from the file's folder."""
    rows = manifest.rows
    try:
        prefix = Path(os.path.relpath(manifest.root.resolve(), file.parent.resolve())).as_posix()
    except ValueError:  # another drive
        prefix = manifest.root.resolve().as_posix()

    def path(name: str) -> str:
        return name if prefix == "." or not name or os.path.isabs(name) else f"{prefix}/{name}"

    table = rows[["label"]].copy()
    table.insert(0, "path", [path(name) for name in rows["file"].tolist()])
    if (rows["split"] != "").any():
        table["split"] = rows["split"]
    for name in manifest.extra:
        free = name
        while column_key(free) in map(column_key, table) or (
            free != name and free in manifest.extra
        ):
            free = f"source_{free}"
        table[free] = manifest.extra[name]
    write_for_programs(table, file, observer)


def tree_paths(manifest: Manifest) -> list[str]:
    """Where each row goes in a tree: [split/]label/name, numbered where names would collide."""
    rows = manifest.rows
    names = sorted({*rows["label"].unique(), *rows["split"].unique()} - {""})
    if unfit := [name for name in names if not _fits_a_folder(name)]:
        raise InputError(
            f"{some(unfit)} cannot be a folder's name, or would be a hidden one. "
            "Give --out a .csv file, which keeps any label."
        )
    paths, last_number = [], dict[str, int]()
    for file, label, split in zip(rows["file"], rows["label"], rows["split"], strict=True):
        name = PurePosixPath(path_key(file))
        wanted = path = PurePosixPath(split, label, name.name.lstrip("."))
        while str(path).casefold() in last_number:
            last_number[str(wanted).casefold()] += 1
            path = wanted.with_stem(f"{wanted.stem}-{last_number[str(wanted).casefold()]}")
        last_number[str(path).casefold()] = 1
        paths.append(str(path))
    return paths


def write_tree(manifest: Manifest, folder: Path, observer: Observer) -> None:
    """Copies, not links, so that editing the new tree can never change an original."""
    paths, images = tree_paths(manifest), manifest.images()
    with atomic.writing_folder(folder) as scratch, observer.task("Copying", len(paths)) as advance:
        made: set[Path] = set()
        for image, path in enumerate(paths):
            parent = (scratch / path).parent
            if parent not in made:
                parent.mkdir(parents=True, exist_ok=True)
                made.add(parent)
                if parent != scratch and parent.name not in os.listdir(parent.parent):
                    raise InputError(
                        f"This disk cannot tell the folder {parent.name!r} from one spelt nearly "
                        "the same. Give --out a .csv file, or rename the class."
                    )
            images.copy(image, scratch / path)
            advance(1)


def _fits_a_folder(name: str) -> bool:
    forbidden = r'[/\\:*?"<>|\0]|[ .]$' if os.name == "nt" else r"[/\0]"
    return not (name.startswith(".") or re.search(forbidden, name) or len(name.encode()) > 255)
