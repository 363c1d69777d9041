"""Where two aligned pictures differ by more than resizing, compression and noise explain.

Pictures are float32 RGB arrays of one shape, and `shared` masks the pixels to compare.
"""

from typing import NamedTuple

import cv2
import numpy as np

_FLOOR, _COLOUR_FLOOR = 7.0, 10.0  # grey levels that no copy is held to
_OF_USUAL = 5.0  # a difference is this many times the pair's usual one
_OF_FLOOR = 3.5  # and this many times a floor is one however noisy the pair is
_FLAT_DETAIL = 6.0  # grey levels of detail that the noise of a flat area counts as
_CAST = 6.0  # grey levels by which colour profiles shift a whole picture
_SAMPLE = 3000  # pixels that stand for a picture in a statistic


class Tolerance(NamedTuple):
    most_noise: float  # the pair's usual error counts up to this share of the local detail
    speck: int  # this many differing pixels are overlooked
    slack: float = 1  # a factor on every limit


def grey_of(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def equally_sharp(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int | None]:
    """The pair with the sharper blurred to match, and which of them, 0 or 1, was clearly softer."""
    pair = [first, second]
    bands = [grey - blurred(grey, 2.5) for grey in map(grey_of, pair)]
    busy = _busiest(np.abs(bands[0]) + np.abs(bands[1]), shared)

    def mismatch(a: np.ndarray, b: np.ndarray) -> float:
        """Free of contrast, and by medians, so that lettering is not taken for sharpness."""
        a, b = a.ravel()[busy], b.ravel()[busy]
        gain = np.median(np.abs(b) / (np.abs(a) + 1e-3))
        return float(np.median(np.abs(gain * a - b)) / (np.median(np.abs(b)) + 1e-3))

    least, sharper, best = max(mismatch(*bands), mismatch(*bands[::-1])) - 0.02, 0, 0.0
    for own in (0, 1):
        for sigma in (0.5, 0.8, 1.2, 1.8, 2.6):
            if (error := mismatch(blurred(bands[own], sigma), bands[1 - own])) >= 0.95 * least:
                break
            least, sharper, best = error, own, sigma
    if best:
        pair[sharper] = blurred(pair[sharper], best)
    return pair[0], pair[1], 1 - sharper if best > 0.5 else None


def changed(
    first: np.ndarray,
    second: np.ndarray,
    shared: np.ndarray,
    tolerance: Tolerance,
    retouched: np.ndarray | None = None,
) -> np.ndarray:
    """The mask of pixels that differ in brightness or colour.

    Resampling and compression err most where there is detail, so the tolerance follows the detail
    that both pictures have. Its factor is the pair's usual error, up to a limit. `retouched` is how
    far a tone curve moved each pixel, which no curve does exactly.
    """
    difference = first - second
    difference -= np.median(sampled(difference, shared), axis=0).clip(-_CAST, _CAST)
    difference *= shared[..., None]
    greys, light = (grey_of(first), grey_of(second)), grey_of(difference)
    # In a night scene, everything that matters is a few grey levels high.
    contrast = max(float(np.ptp(grey[shared])) for grey in greys)
    floor = np.clip(contrast / 128, 0.3, 1)
    detail = np.minimum(*map(_local_deviation, greys)) + _FLAT_DETAIL * floor
    busy = _busiest(detail, shared)

    inexact = 0 if retouched is None else 0.2 * blurred(_largest(np.abs(retouched)), 2)

    def beyond(error: np.ndarray, scale: np.ndarray, least: float, noise: float) -> np.ndarray:
        usual = min(float(np.sort(error.take(busy) / scale.take(busy))[len(busy) * 7 // 10]), noise)
        limit = np.minimum(least * floor + _OF_USUAL * usual * scale, _OF_FLOOR * least)
        return error > tolerance.slack * limit + inexact

    wide = blurred(detail, 3)
    colour = _largest(np.abs(blurred(difference - light[..., None], 2)))
    # JPEG keeps colour at half the resolution, so it bleeds wherever both have a coloured edge.
    tints = (picture[..., 0] - picture[..., 2] for picture in (first, second))
    edges = blurred(np.minimum(*map(_local_deviation, tints)), 2)
    found = beyond(np.abs(blurred(light, 1)), detail, _FLOOR, tolerance.most_noise)
    found |= beyond(np.abs(blurred(light, 3)), wide, _FLOOR, tolerance.most_noise / 3)
    found |= beyond(colour, wide + 2 * edges, _COLOUR_FLOOR, 0.12)
    found &= shared
    return found if found.sum() > tolerance.speck else np.zeros_like(found)


def lettered(first: np.ndarray, second: np.ndarray, differing: np.ndarray) -> int | None:
    """Which picture, 0 or 1, carries one line of lettering, if that is all that differs.

    Lettering only lightens or only darkens, in thin strokes. Animals in a row do not.
    """
    if not in_a_line(differing):
        return None
    greys = grey_of(first), grey_of(second)
    difference = greys[0] - greys[1]
    sign = np.sign(difference[differing].sum())
    smooth = sign * blurred(difference, 1)[differing]
    if smooth.sum() < 0.95 * np.abs(smooth).sum():
        return None
    near = cv2.dilate(differing.astype(np.uint8), np.ones((3, 3))) > 0
    ink = near & (sign * difference > 0.35 * np.quantile(np.abs(difference[differing]), 0.9))
    strokes = ink.astype(np.uint8)
    if cv2.connectedComponents(strokes)[0] <= 4:
        return None
    height = min(cv2.minAreaRect(cv2.findNonZero(strokes))[1])
    if 2 * cv2.distanceTransform(strokes, cv2.DIST_L2, 3).max() > 0.5 * height:
        return None
    details = [float(_local_deviation(grey)[ink].mean()) for grey in greys]
    carrier = int(np.argmax(details))
    # Dark lettering on a plain surface was written there, as on a label or a sheet of paper.
    is_dark = (sign < 0) == (carrier == 0)
    return None if is_dark and min(details) < 4 else carrier


def in_a_line(differing: np.ndarray) -> bool:
    """Whether the mask's pixels fill a strip as words would."""
    height, length = sorted(cv2.minAreaRect(cv2.findNonZero(differing.astype(np.uint8)))[1])
    side = max(differing.shape)
    is_strip = length >= max(2.5 * height, 0.1 * side) and height <= 0.2 * side
    return bool(is_strip and differing.sum() >= 0.05 * height * length)


def _busiest(detail: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The flat indices of a sample of the pixels with more detail than the mean."""
    busy = np.flatnonzero(shared & (detail >= 0.999 * detail[shared].mean()))
    return busy[:: 1 + len(busy) // _SAMPLE]


def _largest(channels: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])


def _local_deviation(grey: np.ndarray) -> np.ndarray:
    return np.sqrt((blurred(grey * grey, 1.5) - np.square(blurred(grey, 1.5))).clip(0))


def sampled(picture: np.ndarray, shared: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(shared)
    return picture.reshape(-1, 3)[places[:: 1 + len(places) // _SAMPLE]]
