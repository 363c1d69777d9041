"""Each image's pixels and its grid of patch features, from one decode."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch
from PIL import Image

from cleanlab_cs.dataset.decoding import DECODER_VERSION, UnreadableImage
from cleanlab_cs.dataset.store import Decoded, ImageStore, ItemKey
from cleanlab_cs.dataset.threads import batched
from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.embedding.choosing import patch_engine
from cleanlab_cs.errors import InputError
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.progress import Observer


class Patches(NamedTuple):
    pixels: np.ndarray  # uint8, height × width × 3, perhaps reduced
    packed: np.void  # the features in 8 bits, with a scale for each channel

    def features(self) -> np.ndarray:
        """grid × grid × channels."""
        return np.asarray(self.packed["values"] * self.packed["scales"])


class PatchEmbedder:
    def __init__(
        self,
        backbone: PatchMaps,
        precision: str,
        device: torch.device,
        cache_folder: Path,
        observer: Observer,
    ) -> None:
        recipe = {
            "backbone": backbone.name,
            "weights": backbone.digest(),
            "size": backbone.size,
            "patches": backbone.blocks,
            "decoder": DECODER_VERSION,
            "runtime": onnxruntime.__version__,
        }
        self.size, self.shape = backbone.size, (backbone.grid, backbone.grid, backbone.channels)
        self.engine = patch_engine(backbone, precision, device, cache_folder, recipe, observer)
        self.cache = Cache(cache_folder, recipe | {"precision": self.engine.precision})
        self.entry = np.dtype([("scales", "f4", self.shape[2:]), ("values", "i1", self.shape)])

    def embed(
        self, images: ImageStore, keys: list[ItemKey], side: int, keep: bool
    ) -> Iterator[Patches]:
        """Pixels are reduced to `side`. Entries are large, so they are cached only with `keep`."""

        def work(part: list[int]) -> list[Patches]:
            decoded = {image: _decoded(images, image, max(side, self.size)) for image in part}
            found = dict(self.cache.get([keys[image] for image in part]))
            if new := [image for image in part if keys[image] not in found]:
                maps = self.engine(np.stack([decoded[image].square(self.size) for image in new]))
                made = {keys[at]: self._packed(each) for at, each in zip(new, maps, strict=True)}
                self.cache.put(made if keep else {})
                found |= made
            entries = (np.frombuffer(found[keys[image]], self.entry)[0] for image in part)
            return list(map(Patches, (_reduced(decoded[at].picture, side) for at in part), entries))

        parts = batched(range(len(images)), self.engine.batch_size)
        return (each for part in self.engine.map(work, parts) for each in part)

    def _packed(self, features: np.ndarray) -> bytes:
        features = features.reshape(self.shape)
        scales = abs(features).max((0, 1)).clip(1e-12) / np.float32(127)
        return scales.tobytes() + (features / scales).round().astype(np.int8).tobytes()


def _decoded(images: ImageStore, image: int, side: int) -> Decoded:
    try:
        return images.decoded(image, side)
    except UnreadableImage as error:
        raise InputError(
            f"{images.location(image)} changed: {error}. Repeat the command."
        ) from error


def _reduced(picture: Image.Image, side: int) -> np.ndarray:
    picture.thumbnail((side, side))
    return np.asarray(picture)
