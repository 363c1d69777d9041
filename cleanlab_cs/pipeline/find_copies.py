"""The verdict on copies, with each comparison of two files kept in the cache."""

from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.decoding import DECODER_VERSION
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.pipeline.compare_pairs import comparer
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.verdicts.copies.judge import Compare, CopyVerdicts, first_of_each, judge_copies
from cleanlab_cs.verdicts.copies.pairs import relation
from cleanlab_cs.verdicts.copies.pairs.relation import Comparison, Loss, Relation
from cleanlab_cs.verdicts.copies.proposals import Pair
from cleanlab_cs.verdicts.features.neighbours import WITH_SPARES, Neighbours, nearest

_WORTH_A_BAR = 200  # fewer pairs than this get no progress bar


def find_copies(
    embeddings: Embeddings,
    features: np.ndarray,
    digests: list[str],
    labels: np.ndarray | None,
    cache: Path,
    observer: Observer,
    asking: np.ndarray | None = None,
    thrifty: bool = False,
) -> tuple[CopyVerdicts, Neighbours]:
    """The verdict, and each row's nearest distinct files. `digests` identify identical files."""
    same_bytes = first_of_each(np.array(digests, object))
    with observer.task("Finding neighbours", 1) as advance:
        distinct = np.unique(same_bytes)
        among = distinct if len(distinct) < len(digests) else None
        neighbours = nearest(features, WITH_SPARES, among)
        advance(1)
    compare = _by_pixels(embeddings.images, embeddings.keys, cache, observer)
    copies = judge_copies(
        same_bytes, neighbours.first(), embeddings.pixels, compare, labels, asking, thrifty
    )
    return copies, neighbours


def _by_pixels(
    images: ImageStore, keys: list[ItemKey], folder: Path, observer: Observer
) -> Compare:
    cache = Cache(folder, {"geometry": relation.GEOMETRY_VERSION, "decoder": DECODER_VERSION})
    answers = comparer(images, keys, folder)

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
            for key, packed in zip(new, answers([*new.values()]), strict=True):
                known[key] = packed
                advance(1)
        cache.put({key: known[key] for key in new if known[key]})
        return [unpacked(pair, known[key]) for key, pair in zip(pair_keys, pairs, strict=True)]

    return compare
