"""Writes the corrected dataset to its destination, either completely or not at all."""

from cleanlab_cs import atomic
from cleanlab_cs.cleaning import box_output
from cleanlab_cs.cleaning.destination import Destination
from cleanlab_cs.dataset.boxes import writing as box_writing
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.manifest import Manifest, split_role
from cleanlab_cs.dataset.storage.places import JSON, PARQUET, has_suffix
from cleanlab_cs.dataset.writing import (
    awkward_files,
    empty_classes,
    require_folder_names,
    tree_paths,
    usual_suffix,
    write_manifest,
    write_tree,
)
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer


def require_writable(dataset: Manifest, destination: Destination) -> None:
    """The checks that need no verdicts, so that `clean` can run them before its audit."""
    images = dataset.images()
    if destination.link and not all(map(images.is_plain, range(len(images)))):
        raise InputError(
            f"--link needs files on this disk, and {dataset.source} has others. Leave it out."
        )
    if dataset.boxes:
        box_output.require_writable(dataset, destination)
        return
    if has_suffix(destination.path, JSON):
        raise destination.wrong_kind()
    if destination.is_tree and (suffix := usual_suffix(dataset)):
        raise InputError(
            f"--out {destination.path} would be a tree of class folders, which can give an image "
            f"only one label, and these have tags. Give a file, such as "
            f"{destination.path.name or 'clean'}{suffix}."
        )
    if destination.is_tree:
        require_folder_names(dataset)


def prepare(dataset: Manifest, destination: Destination, observer: Observer) -> dict[int, str]:
    """Raise every error and give every notice about the output, before anything is written.

    It returns the new suffix of each file that is to be converted.
    """
    images = dataset.images()
    if not len(images):
        raise InputError("Every image would be dropped, so nothing was written. Drop fewer.")
    require_writable(dataset, destination)
    for notice in box_output.notices(dataset, destination) if dataset.boxes else ():
        observer.notice(notice)
    if dataset.boxes or not destination.is_tree:
        return {}
    paths = tree_paths(dataset)
    earlier = {folder.name for folder in destination.path.glob("*") if split_role(folder.name)}
    if lost := sorted(earlier - {*dataset.rows["split"], *dataset.rows["label"]}):
        observer.notice(
            f"{destination.path} had the splits {some(lost)}, and the dataset that replaces it "
            "does not. To make them again, repeat the command with --split."
        )
    if empty := empty_classes(dataset):
        observer.notice(
            f"{some(empty)} will be empty, so that every split numbers the classes alike. "
            "torchvision's ImageFolder then needs allow_empty=True."
        )
    try:
        awkward = awkward_files(images, paths, observer)
    except UnreadableImage as error:
        raise InputError(f"A file cannot be read any more: {error}. Repeat the command.") from error
    if awkward and not destination.convert:
        observer.notice(
            f"Loaders such as torchvision's ImageFolder or Keras will skip or fail on "
            f"{count(len(awkward), 'file')}, for the suffix or the format: "
            f"{some(paths[image] for image in awkward)}. --convert writes them as .jpg or .png."
        )
    return awkward if destination.convert else {}


def write_dataset(
    dataset: Manifest, destination: Destination, converted: dict[int, str], observer: Observer
) -> None:
    if destination.is_tree:
        with atomic.writing_folder(destination.path, destination.overwrite) as folder:
            if dataset.boxes:
                box_writing.write_folder(dataset, folder, observer, destination.link)
            else:
                write_tree(dataset, folder, observer, destination.link, converted)
            destination.remember(folder)
        return
    # Tags from a Parquet file of paths go back into one.
    is_of_paths = dataset.layout == "manifest" and usual_suffix(dataset) == PARQUET
    if dataset.boxes:
        box_writing.write_file(dataset, destination.path)
    elif destination.is_parquet and not is_of_paths:
        from cleanlab_cs.dataset.parquet_writing import write_parquet

        write_parquet(dataset, destination.path, observer)
    else:
        write_manifest(dataset, destination.path, observer)
    destination.remember(destination.path)
