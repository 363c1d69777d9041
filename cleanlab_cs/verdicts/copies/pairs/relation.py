"""Whether two files are copies, near relatives or unrelated.

`align` works on thumbnails and finds relatives. Only a pair that it cannot tell apart goes on to
`inspect`, which needs the pictures in more detail.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum, IntFlag
from typing import NamedTuple

import cv2
import numpy as np

from cleanlab_cs.verdicts.copies.pairs import differences, geometry, likeness
from cleanlab_cs.verdicts.copies.pairs.differences import Tolerance
from cleanlab_cs.verdicts.copies.pairs.overlap import Extent, extents
from cleanlab_cs.verdicts.copies.pairs.sketch import Sketch
from cleanlab_cs.verdicts.copies.pairs.tones import in_same_tones

GEOMETRY_VERSION = 2  # part of the cache key: raise it when an answer could come out differently
PHOTOGRAPH_SIDE, GRAPHIC_SIDE = 640, 1024  # the longer side for `inspect`; print needs more

_GRAPHIC = 0.6  # `Sketch.flatness`
_LEAST_SHARED = 0.5  # of the smaller subject, for relatives
_CONTAINED = 0.04  # the share of its subject that a spare copy may have alone
_TRIMMED = 0.13  # a crop that loses no more than this share only trims the picture
_MOST_CROPPED, _MOST_CUT = 0.58, 0.2  # the share lost of a scene, and of a subject on a backdrop
_IN_PHOTOGRAPHS, _IN_GRAPHICS = Tolerance(most_noise=0.2, speck=5), Tolerance(0.06, 0)
_SAME_PLACE = 0.0015  # of a side
_ROUGH = 2.0  # times the tolerance, on thumbnails


class Relation(IntEnum):
    UNRELATED = 0
    RELATIVES = 1
    EDITED_COPY = 2  # mirrored, turned, cropped, toned or captioned, so another label may be right
    PLAIN_COPY = 3  # resized, recompressed or framed


class Loss(IntFlag):
    """How a file falls short of a copy of it. The graver has the higher bit, so values sort."""

    NONE = 0
    SOFTER = 1
    SMALLER = 2
    ENLARGED = 4
    FRAMED = 8
    FADED = 16
    LETTERED = 32
    CROPPED = 64
    MUCH_SMALLER = 128


class Comparison(NamedTuple):
    relation: Relation
    losses: tuple[Loss, Loss] = (Loss.NONE, Loss.NONE)


class Alignment(NamedTuple):
    transform: np.ndarray
    extents: tuple[Extent, Extent]
    is_graphic: bool  # a drawing, a page, or a picture too small to tell
    may_be_copy: bool

    @property
    def side(self) -> int:
        return GRAPHIC_SIDE if self.is_graphic else PHOTOGRAPH_SIDE


class Detailed(NamedTuple):
    picture: np.ndarray  # uint8 RGB, perhaps reduced
    full_size: tuple[int, int]  # the file's width and height


def detailed(picture: np.ndarray, full_size: tuple[int, int], side: int) -> Detailed:
    scale = side / max(picture.shape[:2])
    width, height = (max(1, round(each * scale)) for each in picture.shape[1::-1])
    return Detailed(geometry.resized(picture, (width, height)) if scale < 1 else picture, full_size)


def compare(
    first: Sketch, second: Sketch, load: Callable[[int], tuple[Detailed, Detailed]]
) -> Comparison:
    """`load` gives both with a longer side of up to so many pixels. Few pairs need it."""
    found = Comparison(Relation.UNRELATED)
    for alignment in align(first, second):
        found = Comparison(Relation.RELATIVES)
        if alignment.may_be_copy:
            found = inspect(*load(alignment.side), alignment)
        if found.relation >= Relation.EDITED_COPY:
            break
    return found


def align(first: Sketch, second: Sketch) -> Iterator[Alignment]:
    """Each way in which the two are at least relatives, the plainest first."""
    # Tiny digits and garments all look alike, and have little but an outline for keypoints.
    are_glyphs = all(each.is_tiny and each.subject.mean() < 0.85 for each in (first, second))
    given = []
    for transform in geometry.by_frames(first.grey, second.grey, 0.95 if are_glyphs else 0.45):
        if found := _alignment(first, second, transform):
            given.append(transform)
            yield found
    if are_glyphs:
        return
    for transform in geometry.by_keypoints(first.keypoints, second.keypoints):
        transform = geometry.refined(first.grey, second.grey, transform)
        if any(np.abs(transform - earlier).max() < _SAME_PLACE for earlier in given):
            continue
        if found := _alignment(first, second, transform):
            yield found


def inspect(first: Detailed, second: Detailed, alignment: Alignment) -> Comparison:
    a, b = first.picture, second.picture
    sizes = _size_losses(first, second, alignment.transform)
    for size, extent in zip(sizes, alignment.extents, strict=True):
        # One shows more of the scene and the other more detail, so neither is spare.
        if size & (Loss.SMALLER | Loss.MUCH_SMALLER) and extent.alone > _TRIMMED:
            return Comparison(Relation.RELATIVES)
    x, y, shared = _laid(a, b, alignment.transform, alignment.extents, refine=True)
    if not shared.any():
        return Comparison(Relation.RELATIVES)
    *laid, softer = differences.equally_sharp(x, y, shared)
    losses, is_edited = [Loss.NONE, Loss.NONE], _is_reframed(alignment, a.shape, b.shape)
    for n, (x, y, differing) in enumerate(_versions(laid[0], laid[1], shared, alignment)):
        carrier = None
        if differing.any():
            carrier = None if alignment.is_graphic else differences.lettered(x, y, differing)
            if carrier is None:
                continue
            losses[carrier] |= Loss.LETTERED
        is_edited |= n > 0 or carrier is not None
        break
    else:
        return Comparison(Relation.RELATIVES)

    chroma = [np.ptp(each[::2, ::2], axis=2).mean() for each in laid]
    for own, other in ((0, 1), (1, 0)):
        extent, others = alignment.extents[own], alignment.extents[other]
        losses[own] |= sizes[own]
        losses[own] |= Loss.CROPPED * (others.alone > extent.alone + 0.02)
        losses[own] |= Loss.FRAMED * extent.framed
        losses[own] |= Loss.FADED * bool(chroma[own] < 2 and chroma[other] > 4)
        losses[own] |= Loss.SOFTER * (own == softer)
    relation = Relation.EDITED_COPY if is_edited else Relation.PLAIN_COPY
    return Comparison(relation, (losses[0], losses[1]))


def _alignment(first: Sketch, second: Sketch, transform: np.ndarray) -> Alignment | None:
    both = extents(first, second, transform)
    least, most = sorted(extent.alone for extent in both)
    if least > 1 - _LEAST_SHARED:
        return None
    a, b, shared = _laid(first.colours, second.colours, transform, both, refine=False)
    if shared.mean() < 0.1:
        return None
    is_tiny = first.is_tiny and second.is_tiny
    on_backdrop = both[0].on_backdrop or both[1].on_backdrop
    if not likeness.is_related(
        a, b, shared, geometry.is_by_frames(transform), on_backdrop, is_tiny
    ):
        return None
    is_graphic = is_tiny or first.flatness + second.flatness >= 2 * _GRAPHIC
    if is_graphic:  # in a sign or a glyph, place and direction are the meaning
        fits = np.array_equal(transform, geometry.WHOLE_FRAME) and most <= _CONTAINED
    else:
        most_lost = _MOST_CUT if first.is_cut_out or second.is_cut_out else _MOST_CROPPED
        fits = least <= _CONTAINED and most <= most_lost
    found = Alignment(transform, both, is_graphic, False)
    is_small = first.is_small or second.is_small  # so `inspect` costs no more than this test
    may_be_copy = fits and (
        is_small
        or any(
            not differing.any() or (not is_graphic and differences.in_a_line(differing))
            for _, _, differing in _versions(a, b, shared, found, _ROUGH)
        )
    )
    return found._replace(may_be_copy=may_be_copy)


def _versions(
    a: np.ndarray, b: np.ndarray, shared: np.ndarray, alignment: Alignment, slack: float = 1
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The pair and where it differs: as it is, and then in the same tones."""
    tolerance = (_IN_GRAPHICS if alignment.is_graphic else _IN_PHOTOGRAPHS)._replace(slack=slack)
    yield a, b, differences.changed(a, b, shared, tolerance)
    if alignment.is_graphic:
        return
    on_backdrop = any(extent.on_backdrop for extent in alignment.extents)
    # On a backdrop that stays as it was, a much darker product is another variant of it.
    if on_backdrop and np.quantile(np.abs(differences.grey_of(a - b))[shared], 0.9) > 30:
        return
    if toned := in_same_tones(a, b, shared):
        x, y = toned
        yield x, y, differences.changed(x, y, shared, tolerance, (x - a) + (y - b))


def _laid(
    first: np.ndarray,
    second: np.ndarray,
    transform: np.ndarray,
    both: tuple[Extent, Extent],
    refine: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both as float32 in the frame of the coarser, and the mask of what they share there."""
    if geometry.magnification(transform, first.shape, second.shape) > 1.001:
        b, a, shared = _laid(second, first, np.linalg.inv(transform), both[::-1], refine)
        return a, b, shared
    if refine and not geometry.is_by_frames(transform):
        rough = geometry.warped(differences.grey_of(first), transform, second.shape)[0]
        step = geometry.refined(rough, differences.grey_of(second), geometry.WHOLE_FRAME)
        transform = step @ transform
    moved, inside = geometry.warped(first, transform, second.shape)
    if refine and np.array_equal(transform, geometry.WHOLE_FRAME) and first.shape != second.shape:
        # Many programs shrink without averaging, which leaves a pattern of its own.
        ways = (cv2.INTER_NEAREST_EXACT, cv2.INTER_NEAREST, cv2.INTER_LINEAR)
        shrunk = [cv2.resize(first, second.shape[1::-1], interpolation=way) for way in ways]
        moved = min([moved, *shrunk], key=lambda each: cv2.norm(each, second, cv2.NORM_L1))
    # Resampling smears a frame or a cut edge a little way into the picture.
    edge = (255 if geometry.is_by_frames(transform) else 0,)
    mask = cv2.erode(255 * both[1].shared.astype(np.uint8), np.ones((5, 5)), borderValue=edge)
    shared = inside & (geometry.resized(mask, (second.shape[1], second.shape[0])) > 127)
    shared = cv2.erode(shared.astype(np.uint8), np.ones((3, 3))) > 0
    return moved.astype("f"), second.astype("f"), shared


def _is_reframed(alignment: Alignment, first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Mirrored, turned, or cropped by more than a trim."""
    (xx, xy), (yx, yy) = geometry.in_pixels(alignment.transform, first, second)[:, :2]
    is_upright = xx > 0 and yy > 0 and max(abs(xy), abs(yx)) < 0.03 * min(xx, yy)
    return not is_upright or max(extent.alone for extent in alignment.extents) > _TRIMMED


def _size_losses(first: Detailed, second: Detailed, transform: np.ndarray) -> tuple[Loss, Loss]:
    """The smaller file loses, unless the larger has no detail that the smaller could not hold."""
    ratio = geometry.magnification(transform, first.full_size[::-1], second.full_size[::-1])
    if ratio < 0.999:
        return _size_losses(second, first, np.linalg.inv(transform))[::-1]
    if ratio < 1.05:
        return Loss.NONE, Loss.NONE
    seen = geometry.magnification(transform, first.picture.shape, second.picture.shape)
    if seen > 1.15 and _is_enlarged(differences.grey_of(second.picture), seen):
        return Loss.NONE, Loss.ENLARGED
    return Loss.MUCH_SMALLER if ratio > 1.5 else Loss.SMALLER, Loss.NONE


def _is_enlarged(grey: np.ndarray, factor: float) -> bool:
    """Whether it has next to nothing above the frequencies of a picture `factor` times smaller."""
    height, width = (side - side % 2 for side in grey.shape)
    if min(height, width) < 16:
        return False
    power = np.square(cv2.dct(grey[:height, :width].astype("f")))
    across, down = np.arange(width) / width, np.arange(height)[:, None] / height
    frequency = np.maximum(across, down) * factor  # 1 at the smaller picture's limit
    above = power[(frequency > 1.05) & (frequency < 1.5)].mean()
    below = power[(frequency > 0.4) & (frequency < 0.7)].mean()
    return bool(above < (0.028 if factor > 1.4 else 0.02) * below)
