"""Pairs of files through `verdicts/geometry.py`, on every core, with the answers cached."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.decoding import DECODER_VERSION, UnreadableImage
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.embedding.thumbnails import Thumbnails
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.verdicts import geometry
from cleanlab_cs.verdicts.duplicates import Confirm, Pair

_KEPT_KEYPOINTS = 512  # about 120 kB each
_WORTH_A_BAR = 200


def by_geometry(
    images: ImageStore, digests: list[str], folder: Path, observer: Observer
) -> Confirm:
    cache = Cache(folder, {"geometry": geometry.GEOMETRY_VERSION, "decoder": DECODER_VERSION})
    thumbnails = Thumbnails(images, digests, folder)

    @lru_cache(_KEPT_KEYPOINTS)
    def keypoints(image: int) -> geometry.Keypoints:
        return geometry.keypoints(np.asarray(thumbnails(image).convert("L")))

    def compare(pair: Pair) -> bytes:
        # In the order of their digests, so that the order of files cannot change an answer.
        first, second = sorted(pair, key=digests.__getitem__)
        try:
            return b"y" if geometry.same_picture(keypoints(first), keypoints(second)) else b"n"
        except UnreadableImage:  # it has changed since it was embedded
            return b""

    def confirm(pairs: list[Pair]) -> list[bool]:
        keys = [":".join(sorted(digests[image] for image in pair)) for pair in pairs]
        known = dict(cache.get(keys))
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
        shown = observer if len(new) >= _WORTH_A_BAR else QUIET
        with shown.task("Comparing look-alikes", len(new)) as advance:
            for key, answer in zip(new, in_threads(compare, new.values()), strict=True):
                known[key] = answer
                advance(1)
        cache.put({key: known[key] for key in new if known[key]})
        return [known[key] == b"y" for key in keys]

    return confirm
