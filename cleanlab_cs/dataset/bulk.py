"""Decodes many images at once, in processes or in threads, whichever is faster for their size."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.processes import in_processes, usable_processes
from cleanlab_cs.dataset.store import ImageStore, attempt
from cleanlab_cs.dataset.threads import Result, batched, in_threads

# A larger file is decoded in a few long calls, which release the GIL. And threads, unlike
# processes, take turns at a giant picture.
_LARGE_FILE = 1 << 20  # bytes
_WORTH_A_PROCESS = 500  # images, which take about as long as it takes to start
_WORTH_READING_APART = 15_000  # images
_PART = 32  # images that a process takes at a time


def decode_all(
    images: ImageStore, work: Callable[[ImageStore, int], Result]
) -> Iterator[Result | UnreadableImage]:
    """`work(images, position)` for each, in order. It must pickle. Failures become results."""
    if (processes := processes_for(images)) < 2:
        return images.map(partial(work, images))
    return decode_parts(held_parts(images), work, processes)


def read_all(
    images: ImageStore, work: Callable[[ImageStore, int], Result]
) -> Iterator[Result | UnreadableImage]:
    """The same for quick work, such as hashing, where only very many files are worth processes."""
    is_many = len(images) >= _WORTH_READING_APART and images.is_plain(0)
    if not is_many or (processes := processes_for(images)) < 2:
        return images.map(partial(work, images))
    return decode_parts(held_parts(images, 16 * _PART), work, processes)


def decode_parts(
    parts: Iterable[ImageStore], work: Callable[[ImageStore, int], Result], processes: int
) -> Iterator[Result | UnreadableImage]:
    """The same for some of `held_parts`."""
    whole = partial(_whole_part, work)
    return chain.from_iterable(
        in_processes(whole, parts, processes) if processes > 1 else in_threads(whole, parts, 1)
    )


def held_parts(images: ImageStore, most: int = _PART) -> Iterator[ImageStore]:
    size = most if images.usual_size() <= _LARGE_FILE else 1
    return (images.take(part).held() for part in batched(range(len(images)), size))


def processes_for(images: ImageStore) -> int:
    if images.usual_size() > _LARGE_FILE:
        return 1
    return min(usable_processes(), len(images) // _WORTH_A_PROCESS)


def _whole_part(
    work: Callable[[ImageStore, int], Result], part: ImageStore
) -> list[Result | UnreadableImage]:
    return [attempt(partial(work, part), image) for image in range(len(part))]
