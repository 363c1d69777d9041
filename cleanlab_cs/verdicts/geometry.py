"""Whether two pictures are one photograph: keypoints align them, and the pixels must then agree."""

from typing import NamedTuple

import cv2
import numpy as np

SIDE = 160  # the longer side that pictures are compared at
GEOMETRY_VERSION = 1  # part of the cache key: raise it when an answer could come out differently

_SMALL_SIDE, _POINTS = 96, 200
_RATIO, _TOLERANCE = 0.85, 3  # Lowe's test, and RANSAC's pixels
_LEAST_INLIERS, _MANY_INLIERS = 12, 30
_LEAST_OVERLAP, _LEAST_TURNED_OVERLAP, _TURNED = 0.8, 0.55, 0.08  # a turn loses the corners
_LEAST_CROP = 0.35  # of the area
_USUAL_AGREEMENT, _WORST_AGREEMENT, _STAMPED_AGREEMENT = 0.88, 0.65, 0.95


class Keypoints(NamedTuple):
    grey: np.ndarray
    places: np.ndarray  # points × 2
    descriptors: np.ndarray  # points × 128

    def mirrored(self) -> "Keypoints":
        """With no second search: mirroring only reorders a SIFT descriptor's cells and bins."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1][..., -np.arange(8)]
        places = self.places * (-1, 1) + (self.grey.shape[1] - 1, 0)
        return Keypoints(self.grey[:, ::-1].copy(), places.astype("f"), cells.reshape(-1, 128))


def keypoints(grey: np.ndarray) -> Keypoints:
    scale = np.clip(max(grey.shape), _SMALL_SIDE, SIDE) / max(grey.shape)
    size = [max(16, round(side * scale)) for side in grey.shape[::-1]]
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    points, descriptors = cv2.SIFT.create(_POINTS, contrastThreshold=0.01).detectAndCompute(
        grey, None
    )
    if not points:
        return Keypoints(grey, np.zeros((0, 2), "f"), np.zeros((0, 128), "f"))
    roots = np.sqrt(descriptors / descriptors.sum(1, keepdims=True).clip(1))  # RootSIFT
    return Keypoints(grey, np.array([point.pt for point in points], "f"), roots)


def same_picture(first: Keypoints, second: Keypoints) -> bool:
    for view in (first, first.mirrored()):
        if (found := _align(view, second)) and _pixels_agree(view.grey, second.grey, *found):
            return True
    return False


def _align(first: Keypoints, second: Keypoints) -> tuple[np.ndarray, int] | None:
    """The affine map from the first to the second, and how many keypoints bear it out."""
    if min(len(first.places), len(second.places)) < _LEAST_INLIERS:
        return None
    distances = 2 - 2 * first.descriptors @ second.descriptors.T
    nearest, (best, following) = distances.argmin(1), np.partition(distances, 1)[:, :2].T
    clear = (best < _RATIO**2 * following) & (distances.argmin(0)[nearest] == np.arange(len(best)))
    if clear.sum() < _LEAST_INLIERS:
        return None
    pairs = first.places[clear], second.places[nearest[clear]]
    transform, inliers = cv2.estimateAffine2D(
        *pairs, ransacReprojThreshold=_TOLERANCE, maxIters=300
    )
    if transform is None or inliers.sum() < _LEAST_INLIERS:
        return None
    most, least = np.linalg.svd(transform[:, :2], compute_uv=False)
    return (transform, int(inliers.sum())) if 0.25 < least <= most < min(4, 2.2 * least) else None


def _pixels_agree(
    first: np.ndarray, second: np.ndarray, transform: np.ndarray, inliers: int
) -> bool:
    """A shared logo or backdrop aligns too, so the detail must match nearly everywhere."""
    scale = np.sqrt(abs(np.linalg.det(transform[:, :2])))
    if scale > 1:  # compare at the coarser picture's scale
        first, second, scale = second, first, 1 / scale
        transform = cv2.invertAffineTransform(transform)
    size, fixed = second.shape[::-1], second.astype("f")
    moved = cv2.warpAffine(first.astype("f"), transform, size, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones(first.shape, "f"), transform, size) > 0.99
    turn = abs(np.arctan2(transform[1, 0] - transform[0, 1], np.trace(transform[:, :2])))
    least = _LEAST_TURNED_OVERLAP if turn > _TURNED else _LEAST_OVERLAP
    compared = inside & ~_overlay(moved, fixed, inside)
    if (
        inside.sum() < least * min(second.size, first.size * scale**2)
        or compared.sum() <= 0.3 * inside.sum()
    ):
        return False
    # A close-up of a scene is another photograph. Padding is no part of the scene.
    if inside.sum() < _LEAST_CROP * max((~_pure(second)).sum(), (~_pure(first)).sum() * scale**2):
        return False
    local = _local_correlations(moved, fixed, compared)
    # Frames and credits come and go at the edges. Another subject would be in the middle.
    x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
    middle = np.s_[
        y + height // 6 : y + height - height // 6, x + width // 6 : x + width - width // 6
    ]
    if np.isnan(local[middle]).all():
        return False
    worst, usual = np.nanquantile(local[middle], 0.05), np.nanmedian(local)
    if usual >= _USUAL_AGREEMENT and worst >= _WORST_AGREEMENT:
        return True
    return bool(
        inliers >= _MANY_INLIERS
        and usual >= _STAMPED_AGREEMENT
        and _stamped(moved[middle], fixed[middle], compared[middle])
    )


def _local_correlations(first: np.ndarray, second: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """Of the two pictures' detail, round each pixel. NaN where neither has any."""

    def smooth(values: np.ndarray | float, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(values * compared.astype("f"), (0, 0), sigma)

    fine, coarse = (smooth(1.0, sigma) + 1e-6 for sigma in (1.2, 3.5))
    a, b = (smooth(x, 1.2) / fine - smooth(x, 3.5) / coarse for x in (first, second))
    ab, aa, bb = (smooth(x, 5) for x in (a * b, a * a, b * b))
    busy = (aa >= 0.1 * aa[compared].mean()) | (bb >= 0.1 * bb[compared].mean())
    return np.where(compared & busy, ab / np.sqrt(aa * bb + 1e-3), np.nan)


def _stamped(first: np.ndarray, second: np.ndarray, compared: np.ndarray) -> bool:
    """Lettering only lightens, or only darkens, in thin strokes. Another object does not."""
    differences = (first - second - np.median((first - second)[compared])) * compared
    fewer, more = sorted((differences > 25, differences < -25), key=np.sum)
    thick = cv2.morphologyEx(more.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return bool(fewer.sum() <= 0.35 * more.sum() and thick.sum() <= 0.2 * more.sum())


def _overlay(first: np.ndarray, second: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Captions and bars: pure black or white that one picture has and the other all but lacks."""
    masks = [inside & _pure(grey) for grey in (first, second)]
    fewer, more = sorted(masks, key=np.sum)
    if more.sum() < 1.5 * fewer.sum():
        return np.zeros_like(inside)
    return cv2.dilate((more & ~fewer).astype(np.uint8), np.ones((7, 7), np.uint8)) > 0


def _pure(grey: np.ndarray) -> np.ndarray:
    return (grey < 12) | (grey > 243)
