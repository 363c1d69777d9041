"""Ways to lay one picture on another.

A transform is a 3 × 3 affine matrix from the first picture to the second. Each picture spans 0 to 1
on both axes, so one transform serves at any resolution.
"""

from typing import NamedTuple

import cv2
import numpy as np

WHOLE_FRAME = np.eye(3)

_MIRROR = np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
_QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 1], [0, 0, 1]])  # as `np.rot90` turns
_POINTS = 200
_RATIO, _TOLERANCE = 0.85, 3  # Lowe's test, and RANSAC's pixels
_LEAST_INLIERS = 10
_GLANCE = 40  # pixels a side


class Keypoints(NamedTuple):
    shape: tuple[int, ...]
    places: np.ndarray  # points × 2
    descriptors: np.ndarray  # points × 128

    def mirrored(self) -> "Keypoints":
        """With no second search: mirroring only reorders a SIFT descriptor's cells and bins."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1][..., -np.arange(8)]
        places = self.places * (-1, 1) + (self.shape[1] - 1, 0)
        return Keypoints(self.shape, places.astype("f"), cells.reshape(-1, 128))


def keypoints(grey: np.ndarray) -> Keypoints:
    sift = cv2.SIFT.create(_POINTS, contrastThreshold=0.01)
    points, descriptors = sift.detectAndCompute(grey, None)
    if not points:
        return Keypoints(grey.shape, np.zeros((0, 2), "f"), np.zeros((0, 128), "f"))
    roots = np.sqrt(descriptors / descriptors.sum(1, keepdims=True).clip(1))  # RootSIFT
    return Keypoints(grey.shape, np.array([point.pt for point in points], "f"), roots)


def by_frames(first: np.ndarray, second: np.ndarray, least: float) -> list[np.ndarray]:
    """Frame on frame, and then the best mirroring or quarter turn, if their edges correlate."""
    a, b = (resized(grey, (_GLANCE, _GLANCE)).astype("f") for grey in (first, second))
    if max(a.std(), b.std()) < 1:
        return [WHOLE_FRAME]
    a, b = (x - cv2.GaussianBlur(x, (0, 0), 1.5) for x in (a, b))
    a, b = (x / max(x.std(), 1e-3) for x in (a, b))
    views = [np.rot90(view, turns) for view in (a, a[:, ::-1]) for turns in range(4)]
    scores = [float((view * b).mean()) for view in views]
    return [
        np.linalg.matrix_power(_QUARTER_TURN, n % 4) @ (_MIRROR if n > 3 else WHOLE_FRAME)
        for n in sorted({0, int(np.argmax(scores))})
        if scores[n] >= least
    ]


def by_keypoints(first: Keypoints, second: Keypoints) -> list[np.ndarray]:
    """The plain and the mirrored transform, where enough keypoints bear them out."""
    found = [(_matched(first, second), WHOLE_FRAME), (_matched(first.mirrored(), second), _MIRROR)]
    return [transform @ before for transform, before in found if transform is not None]


def refined(first: np.ndarray, second: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """To a fraction of a pixel, by tracking the corners of the second grey picture in the first."""
    moved, inside = warped(first, transform, second.shape)
    fixed, moved = _edges(second, inside), _edges(moved, inside)
    within = cv2.erode(inside.astype(np.uint8), np.ones((7, 7), np.uint8))
    corners = cv2.goodFeaturesToTrack(fixed, 150, 0.01, max(second.shape) / 32, mask=within)
    if corners is None or len(corners) < _LEAST_INLIERS:
        return transform
    tracked, status, _ = cv2.calcOpticalFlowPyrLK(
        fixed, moved, corners, corners.copy(), winSize=(13, 13), maxLevel=1
    )
    if (found := status.ravel() > 0).sum() < _LEAST_INLIERS:
        return transform
    step, inliers = cv2.estimateAffine2D(tracked[found], corners[found], ransacReprojThreshold=0.6)
    if step is None or inliers.sum() < 0.5 * len(corners):
        return transform
    return _from_pixels(step, second.shape, second.shape) @ transform


def is_by_frames(transform: np.ndarray) -> bool:
    return np.array_equal(transform, transform.round())


def in_pixels(transform: np.ndarray, first: tuple[int, ...], second: tuple[int, ...]) -> np.ndarray:
    """As OpenCV takes it, between arrays of those shapes."""
    return (_to_pixels(second) @ transform @ np.linalg.inv(_to_pixels(first)))[:2]


def magnification(transform: np.ndarray, first: tuple[int, ...], second: tuple[int, ...]) -> float:
    """How many of the second array's pixels one pixel of the first spans."""
    return float(np.sqrt(abs(np.linalg.det(in_pixels(transform, first, second)[:, :2]))))


def warped(
    picture: np.ndarray, transform: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The picture in the other's frame, and the mask of what it covers there."""
    scales = np.linalg.norm(in_pixels(transform, picture.shape, shape)[:, :2], axis=0)
    size = np.maximum(1, np.round(scales.clip(max=1) * picture.shape[1::-1])).astype(int)
    picture = resized(picture, (size[0], size[1]))  # since warping alone would alias
    matrix, frame = in_pixels(transform, picture.shape, shape), (shape[1], shape[0])
    moved = cv2.warpAffine(
        picture, matrix, frame, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return moved, cv2.warpAffine(np.full(picture.shape[:2], 255, np.uint8), matrix, frame) > 200


def resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shrinks = size[0] * size[1] < picture.shape[0] * picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def _matched(first: Keypoints, second: Keypoints) -> np.ndarray | None:
    if min(len(first.places), len(second.places)) < _LEAST_INLIERS:
        return None
    distances = 2 - 2 * first.descriptors @ second.descriptors.T
    nearest, (best, following) = distances.argmin(1), np.partition(distances, 1)[:, :2].T
    clear = (best < _RATIO**2 * following) & (distances.argmin(0)[nearest] == np.arange(len(best)))
    if clear.sum() < _LEAST_INLIERS:
        return None
    pairs = first.places[clear], second.places[nearest[clear]]
    matrix, inliers = cv2.estimateAffine2D(*pairs, ransacReprojThreshold=_TOLERANCE, maxIters=300)
    if matrix is None or inliers.sum() < _LEAST_INLIERS:
        return None
    most, least = np.linalg.svd(matrix[:, :2], compute_uv=False)
    plausible = 0.25 < least <= most < min(4, 2.2 * least)
    return _from_pixels(matrix, first.shape, second.shape) if plausible else None


def _edges(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Free of brightness and contrast, which tracking assumes to be equal."""
    values = grey.astype("f")
    detail = cv2.GaussianBlur(values, (0, 0), 0.8) - cv2.GaussianBlur(values, (0, 0), 3)
    usual = np.abs(detail[inside]).mean() if inside.any() else 0
    return (128 + 16 * detail / max(usual, 0.5)).clip(0, 255).astype(np.uint8)


def _to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    return np.array([[shape[1], 0, -0.5], [0, shape[0], -0.5], [0, 0, 1]])


def _from_pixels(matrix: np.ndarray, first: tuple[int, ...], second: tuple[int, ...]) -> np.ndarray:
    return np.linalg.inv(_to_pixels(second)) @ np.vstack([matrix, (0, 0, 1)]) @ _to_pixels(first)
