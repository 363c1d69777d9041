"""Decodes and compares pairs of images, on every core. No torch here: other processes run it."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.bulk import processes_for
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.processes import in_processes
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.dataset.threads import batched
from cleanlab_cs.embedding.thumbnails import Thumbnails
from cleanlab_cs.verdicts.copies.pairs import relation
from cleanlab_cs.verdicts.copies.pairs.relation import Detailed
from cleanlab_cs.verdicts.copies.pairs.sketch import Sketch
from cleanlab_cs.verdicts.features.parallel import on_all_cores

Pair = tuple[int, int]
_Part = tuple[ImageStore, list[ItemKey], list[Pair]]

_KEPT_SKETCHES, _KEPT_IN_DETAIL = 512, 16  # about 250 kB and 2 MB each
# A pair is many short calls, so threads wait for the GIL. Processes take a second to start.
_WORTH_PROCESSES, _PART = 2000, 100  # pairs


def comparer(
    images: ImageStore, keys: list[ItemKey], cache: Path
) -> Callable[[list[Pair]], Iterator[bytes]]:
    """It gives each pair's relation and losses, or nothing if a file can no longer be read."""
    answer = _answerer(images, keys, cache)

    def part_of(pairs: list[Pair]) -> _Part:
        rows, places = np.unique(np.ravel(pairs), return_inverse=True)
        own = [(a, b) for a, b in places.reshape(-1, 2).tolist()]
        return images.take(rows).held(), [keys[row] for row in rows], own

    def answers(pairs: list[Pair]) -> Iterator[bytes]:
        if len(pairs) < _WORTH_PROCESSES or (processes := processes_for(images)) < 2:
            return on_all_cores(answer, pairs, ahead=32)
        parts = map(part_of, batched(pairs, _PART))
        return chain.from_iterable(in_processes(partial(_whole_part, cache), parts, processes))

    return answers


def _whole_part(cache: Path, part: _Part) -> list[bytes]:
    images, keys, pairs = part
    return list(map(_answerer(images, keys, cache), pairs))


def _answerer(images: ImageStore, keys: list[ItemKey], cache: Path) -> Callable[[Pair], bytes]:
    thumbnails = Thumbnails(images, keys, cache)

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

    return answer
