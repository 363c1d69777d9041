"""Finds the files that common data loaders cannot read, and converts them."""

from pathlib import Path, PurePosixPath

from cleanlab_cs.dataset.decoding import MAX_PIXELS, UnreadableImage
from cleanlab_cs.dataset.store import ImageStore

# The suffixes that torchvision's ImageFolder takes, and the formats that may lie under each.
# Keras and OpenCV go by content, and read the plain ones under any name.
_PLAIN = {".jpg": ".jpg", ".mpo": ".jpg", ".png": ".png", ".bmp": ".bmp"}
_TAKEN: dict[str, set[str]] = {
    **{suffix: set() for suffix in (".jpg", ".jpeg", ".png", ".bmp")},
    **{suffix: {".tiff", ""} for suffix in (".tif", ".tiff")},
    **{suffix: {".ppm"} for suffix in (".ppm", ".pgm")},
    ".webp": {".webp"},
}


def awkward_files(images: ImageStore, names: list[str]) -> dict[int, str]:
    """For each image that is not portable under its name, the suffix that `--convert` gives it."""
    awkward = {}
    for image, (name, kind) in enumerate(zip(names, images.map(images.format), strict=True)):
        allowed = _TAKEN.get(PurePosixPath(name).suffix.lower())
        if isinstance(kind, UnreadableImage):
            raise kind
        if allowed is None or not (kind in _PLAIN or kind in allowed):
            awkward[image] = _PLAIN.get(kind, ".png")
    return awkward


def write_converted(images: ImageStore, image: int, target: Path) -> None:
    """Copy the bytes if only the suffix was wrong, and otherwise write the image as a PNG."""
    if images.format(image) in _PLAIN:
        images.copy(image, target)
    else:
        images.picture(image, MAX_PIXELS).save(target, "PNG")
