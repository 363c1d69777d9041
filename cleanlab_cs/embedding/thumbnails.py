"""Small copies of large photographs, kept while embedding, so that each is decoded only once."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from cleanlab_cs.dataset.decoding import DECODER_VERSION, THUMBNAIL_SIDE
from cleanlab_cs.dataset.store import ImageStore, ItemKey, as_jpeg
from cleanlab_cs.embedding.cache import Cache, UnusableCache

_LARGE = 2_000_000  # pixels


def thumbnail_cache(folder: Path) -> Cache:
    return Cache(folder, {"thumbnails": THUMBNAIL_SIDE, "decoder": DECODER_VERSION})


def thumbnail_of(picture: Image.Image, full_size: tuple[int, int]) -> bytes | None:
    """None for a file that is quick to decode again, or that is already reduced too far."""
    if full_size[0] * full_size[1] < _LARGE or max(picture.size) < THUMBNAIL_SIDE:
        return None
    size = [max(1, round(side * THUMBNAIL_SIDE / max(picture.size))) for side in picture.size]
    return as_jpeg(
        picture.resize((size[0], size[1]), Image.Resampling.BOX), THUMBNAIL_SIDE, quality=95
    )


class Thumbnails:
    def __init__(self, images: ImageStore, keys: Sequence[ItemKey], folder: Path) -> None:
        self.images, self.keys, self.cache = images, keys, thumbnail_cache(folder)

    def __call__(self, image: int) -> Image.Image:
        """With a longer side of `THUMBNAIL_SIDE` or more, unless the file's is shorter."""
        try:
            kept = dict(self.cache.get([self.keys[image]]))
        except UnusableCache:
            kept = {}
        return (
            Image.open(io.BytesIO(*kept.values()))
            if kept
            else self.images.picture(image, THUMBNAIL_SIDE)
        )
