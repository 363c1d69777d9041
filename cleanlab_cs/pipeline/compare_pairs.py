"""Pairs of files through `verdicts/pairs`, on every core, with the answers cached."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.decoding import DECODER_VERSION, UnreadableImage
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.embedding.thumbnails import Thumbnails
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.verdicts.duplicates import Compare
from cleanlab_cs.verdicts.pairs import relation
from cleanlab_cs.verdicts.pairs.relation import Comparison, Detailed, Loss, Relation
from cleanlab_cs.verdicts.pairs.sketch import Sketch
from cleanlab_cs.verdicts.proposals import Pair

_KEPT_SKETCHES, _KEPT_IN_DETAIL = 512, 16  # about 250 kB and 2 MB each
_WORTH_A_BAR = 200


def by_pixels(images: ImageStore, digests: list[str], folder: Path, observer: Observer) -> Compare:
    cache = Cache(folder, {"geometry": relation.GEOMETRY_VERSION, "decoder": DECODER_VERSION})
    thumbnails = Thumbnails(images, digests, folder)

    @lru_cache(_KEPT_SKETCHES)
    def sketch(image: int) -> Sketch:
        return Sketch(np.asarray(thumbnails(image)))

    @lru_cache(_KEPT_IN_DETAIL)
    def detailed(image: int, side: int) -> Detailed:
        picture, full_size = images.decoded(image, side)
        return relation.detailed(np.asarray(picture), full_size, side)

    def answer(pair: Pair) -> bytes:
        # In the order of their digests, so that the order of files cannot change an answer.
        first, second = sorted(pair, key=digests.__getitem__)
        try:
            found = relation.compare(
                sketch(first),
                sketch(second),
                lambda side: (detailed(first, side), detailed(second, side)),
            )
        except UnreadableImage:  # it has changed since it was embedded
            return b""
        return bytes([found.relation, *found.losses])

    def unpacked(pair: Pair, packed: bytes) -> Comparison:
        kind, first, second = packed or bytes(3)
        if digests[pair[0]] > digests[pair[1]]:
            first, second = second, first
        return Comparison(Relation(kind), (Loss(first), Loss(second)))

    def compare(pairs: list[Pair]) -> list[Comparison]:
        keys = [":".join(sorted(digests[image] for image in pair)) for pair in pairs]
        known = dict(cache.get(keys))
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
        shown = observer if len(new) >= _WORTH_A_BAR else QUIET
        with shown.task("Comparing look-alikes", len(new)) as advance:
            for key, packed in zip(new, in_threads(answer, new.values()), strict=True):
                known[key] = packed
                advance(1)
        cache.put({key: known[key] for key in new if known[key]})
        return [unpacked(pair, known[key]) for key, pair in zip(keys, pairs, strict=True)]

    return compare
