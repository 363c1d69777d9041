"""Hashes and embeds images in one pass, so that a container is read from its disk only once."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from cleanlab_cs.dataset.bulk import decode_parts, held_parts, processes_for
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.store import ImageStore, ItemKey, attempt
from cleanlab_cs.embedding.embedder import Embedder, Job, style_of, styled_count
from cleanlab_cs.embedding.preparing import Prepared, prepare


def digest_and_embed(
    embedder: Embedder, images: ImageStore, styled: bool, advance: Callable[[int], None]
) -> tuple[list[str | UnreadableImage], int]:
    """Each image's digest, and how many views were added to the cache.

    Only the last key shows which are the least, and so get a styled view. Keys are spread evenly,
    so a guess is right for all but a few, which `Embedder.embed` reads again.
    """
    digests, waiting, seen = list[str | UnreadableImage](), deque[Job](), set[ItemKey]()
    share = styled * styled_count(len(images)) / max(1, len(images))

    def new_images() -> Iterator[ImageStore]:
        for part in held_parts(images):
            found = [attempt(part.digest, image) for image in range(len(part))]
            digests.extend(found)
            read = {at: digest for at, digest in enumerate(found) if isinstance(digest, str)}
            places = dict(zip(part.take(read).item_keys(read.values()), read, strict=True))
            new = embedder.lacking([key for key in places if key not in seen])
            seen.update(new)
            for key in new:
                waiting.append(Job(key, [0, style_of(key)] if _is_among_least(key, share) else [0]))
            advance(len(part) - len(new))
            if new:
                yield part.take(places[key] for key in new)

    def prepared() -> Iterator[tuple[Job, Prepared]]:
        work = partial(prepare, size=embedder.backbone.size)
        for result in decode_parts(new_images(), work, processes_for(images)):
            job = waiting.popleft()
            advance(1)
            if not isinstance(result, UnreadableImage):  # `Embedder.embed` will report it
                yield job, result

    return digests, sum(map(len, embedder.compute(prepared(), len(images))))


def _is_among_least(key: ItemKey, share: float) -> bool:
    return int(key, 16) < share * 16 ** len(key)
