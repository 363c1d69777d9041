"""The verdict on copies, with its pairs of files decoded and compared on every core, and cached."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.decoding import DECODER_VERSION, UnreadableImage
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.embedding.thumbnails import Thumbnails
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.verdicts.copies.judge import Compare, CopyVerdicts, first_of_each, judge_copies
from cleanlab_cs.verdicts.copies.pairs import relation
from cleanlab_cs.verdicts.copies.pairs.relation import Comparison, Detailed, Loss, Relation
from cleanlab_cs.verdicts.copies.pairs.sketch import Sketch
from cleanlab_cs.verdicts.copies.proposals import Pair
from cleanlab_cs.verdicts.features.neighbours import WITH_SPARES, Neighbours, nearest
from cleanlab_cs.verdicts.features.parallel import on_all_cores

_KEPT_SKETCHES, _KEPT_IN_DETAIL = 512, 16  # about 250 kB and 2 MB each
_WORTH_A_BAR = 200  # fewer pairs than this get no progress bar


def find_copies(
    embeddings: Embeddings,
    features: np.ndarray,
    digests: list[str],
    labels: np.ndarray | None,
    cache: Path,
    observer: Observer,
) -> tuple[CopyVerdicts, Neighbours]:
    """The verdict, and each row's nearest distinct files. `digests` identify identical files."""
    same_bytes = first_of_each(np.array(digests, object))
    with observer.task("Finding neighbours", 1) as advance:
        distinct = np.unique(same_bytes)
        among = distinct if len(distinct) < len(digests) else None
        neighbours = nearest(features, WITH_SPARES, among)
        advance(1)
    compare = _by_pixels(embeddings.images, embeddings.keys, cache, observer)
    copies = judge_copies(same_bytes, neighbours.first(), embeddings.pixels, compare, labels)
    return copies, neighbours


def _by_pixels(
    images: ImageStore, keys: list[ItemKey], folder: Path, observer: Observer
) -> Compare:
    cache = Cache(folder, {"geometry": relation.GEOMETRY_VERSION, "decoder": DECODER_VERSION})
    thumbnails = Thumbnails(images, keys, folder)

    @lru_cache(_KEPT_SKETCHES)
    def sketch(image: int) -> Sketch:
        return Sketch(np.asarray(thumbnails(image)))

    @lru_cache(_KEPT_IN_DETAIL)
    def detailed(image: int, side: int) -> Detailed:
        picture, full_size = images.decoded(image, side)
        return relation.detailed(np.asarray(picture), full_size, side)

    def answer(pair: Pair) -> bytes:
        # In the order of their keys, so that the order of the files cannot change an answer.
        first, second = sorted(pair, key=keys.__getitem__)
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
        if keys[pair[0]] > keys[pair[1]]:
            first, second = second, first
        return Comparison(Relation(kind), (Loss(first), Loss(second)))

    def compare(pairs: list[Pair]) -> list[Comparison]:
        pair_keys = [":".join(sorted(keys[image] for image in pair)) for pair in pairs]
        known = dict(cache.get(pair_keys))
        new = {key: pair for key, pair in zip(pair_keys, pairs, strict=True) if key not in known}
        shown = observer if len(new) >= _WORTH_A_BAR else QUIET
        with shown.task("Comparing look-alikes", len(new)) as advance:
            for key, packed in zip(new, on_all_cores(answer, [*new.values()], 32), strict=True):
                known[key] = packed
                advance(1)
        cache.put({key: known[key] for key in new if known[key]})
        return [unpacked(pair, known[key]) for key, pair in zip(pair_keys, pairs, strict=True)]

    return compare
