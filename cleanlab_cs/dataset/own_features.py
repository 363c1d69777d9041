"""Loads the file of `--embeddings`, and gives each row of the manifest its own features."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.label_arrays import as_matrix
from cleanlab_cs.dataset.manifest import Manifest, path_key
from cleanlab_cs.dataset.readers.locating import by_tails
from cleanlab_cs.dataset.storage.places import joined
from cleanlab_cs.dataset.storage.url_secrets import Secrets
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

_WITH_PATHS = "numpy.savez('features.npz', paths=paths, features=features)"


def load_features(file: Path, manifest: Manifest, observer: Observer) -> np.ndarray:
    """The rows of missing images may hold any values."""
    (array, paths), rows = _load(file), len(manifest.rows)
    if paths is not None:
        array = array[_rows_by_path(file, paths, manifest, observer)]
    elif array.ndim != 2 or len(array) != rows:
        raise InputError(
            f"--embeddings {file} has the shape {array.shape}, and {manifest.source} has {rows:,} "
            f"rows. Give one row of features for each, in its order, or name each row's image: "
            f"{_WITH_PATHS}"
        )
    elif manifest.layout == "folders":
        _warn_of_the_order(file, manifest.rows["path"].tolist(), observer)
    if array.dtype.kind == "f" and not (present := manifest.present().to_numpy()).all():
        array = np.where(present[:, None], array, 0)
    return as_matrix(array, f"--embeddings {file}", rows)


def _load(file: Path) -> tuple[np.ndarray, list[str] | None]:
    try:
        loaded = np.load(file, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded, None
        with loaded:
            arrays = {name: loaded[name] for name in loaded.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"--embeddings {file} is missing, or is not an array of numbers. Write it with "
            f"numpy.save, or as {_WITH_PATHS}, where paths is a list of str and not of Path."
        ) from error
    texts = {name: a for name, a in arrays.items() if a.ndim == 1 and a.dtype.kind in "US"}
    matrices = [a for a in arrays.values() if a.ndim == 2]
    paths = texts.get("paths", next(iter(texts.values())) if len(texts) == 1 else None)
    if paths is None or len(matrices) != 1 or not 0 < len(paths) == len(matrices[0]):
        shapes = [f"{name} {array.shape}" for name, array in arrays.items()]
        raise InputError(
            f"--embeddings {file} holds {some(shapes)}. Give one path for each row of one matrix: "
            f"{_WITH_PATHS}"
        )
    return matrices[0], [p.decode() if isinstance(p, bytes) else p for p in paths.tolist()]


def _rows_by_path(
    file: Path, paths: list[str], manifest: Manifest, observer: Observer
) -> np.ndarray:
    """A path may have more or fewer folders in front than the dataset's, but no different ones."""
    rows, paths = manifest.rows, Secrets().names_of(paths)
    first = {key: at for at, key in reversed(list(enumerate(map(path_key, paths))))}
    tails = by_tails((key, key) for key in first)
    places = [path_key(joined(manifest.root, name)) for name in rows["file"]]
    ours = by_tails((place, place) for place in set(places))

    def row_of(path: str, name: str, place: str) -> int:
        for key in (place, path_key(name), path_key(path)):
            if key in first:
                return first[key]
        parts = place.split("/")
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            if tail in first and len(ours[tail]) == 1:
                return first[tail]
            if len(longer := tails.get(tail, [])) == 1 and len(tail) >= len(path_key(name)):
                return first[longer[0]] if len(ours[tail]) == 1 else -1
        return -1

    found = np.array(list(map(row_of, rows["path"], rows["file"], places)))
    if len(lacking := rows["path"][(found < 0) & manifest.present()]):
        raise InputError(
            f"--embeddings {file} has no row, or several, for {count(len(lacking), 'image')} "
            f"({some(lacking, 2)}). Its paths are like {some(paths, 1)}. Name each image once."
        )
    if unused := len(first) - len(set(found[found >= 0])):
        observer.notice(f"--embeddings has {count(unused, 'row')} for no image of the dataset.")
    return found


def _warn_of_the_order(file: Path, paths: list[str], observer: Observer) -> None:
    """We sort folder by folder, as pathlib does. Sorting whole paths as text can differ."""
    if wrong := [(a, b) for a, b in zip(paths, sorted(paths), strict=True) if a != b]:
        observer.notice(
            f"Warning: the order of the rows of --embeddings {file.name} may not be the dataset's. "
            f"nlclean has {wrong[0][0]!r} where sorted(glob(...)) has {wrong[0][1]!r}, and "
            f"{count(len(wrong), 'row')} would be judged by another image's features. To be sure, "
            f"name each row's image: {_WITH_PATHS}"
        )
