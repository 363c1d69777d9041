"""All that an audit takes from one decode of an image. No torch here: other processes run it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.embedding.thumbnails import thumbnail_of

COPY_SIZE = 32


class Prepared(NamedTuple):
    square: bytes  # 3 × size × size, for the backbone
    small_copy: bytes  # 3 × COPY_SIZE × COPY_SIZE
    measures: bytes
    thumbnail: bytes | None


def prepare(images: ImageStore, image: int, size: int) -> Prepared:
    decoded = images.decoded(image, size)
    square = decoded.square(size)
    measures = decoded.measures().tobytes()
    return Prepared(square.tobytes(), small_copy(square), measures, thumbnail_of(*decoded))


def small_copy(square: np.ndarray) -> bytes:
    if square.shape[1] == COPY_SIZE:
        return square.tobytes()
    planes, shape = map(Image.fromarray, np.ascontiguousarray(square)), (COPY_SIZE, COPY_SIZE)
    return b"".join(plane.resize(shape, Image.Resampling.BILINEAR).tobytes() for plane in planes)
