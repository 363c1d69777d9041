"""Whether two aligned thumbnails have enough in common to be relatives."""

import cv2
import numpy as np

from cleanlab_cs.verdicts.copies.pairs.differences import blurred, grey_of

_AGREES, _ROUGHLY = 0.85, 0.7  # local correlations
_OF_DETAIL, _OF_SCENE = 0.6, 0.45  # the shares of the detail, and of the area, that must reach them
_OTHER_GROUND, _DIM = 12, 20  # grey levels


def is_related(
    first: np.ndarray,
    second: np.ndarray,
    shared: np.ndarray,
    by_frames: bool,
    on_backdrop: bool,
    is_tiny: bool,
) -> bool:
    """The pictures are float32 RGB. `by_frames` means that no keypoints vouch for the alignment."""
    greys = grey_of(first), grey_of(second)
    # In a smooth picture, the only detail is what compression added.
    apart = np.abs(blurred(greys[0] - greys[1], 2))[shared].max()
    if apart < 0.4 * min(greys[0][shared].std(), 25):
        return True
    correlation, busy = _agreement(*greys, shared)
    local = correlation[busy.any(0)]
    if not len(local):  # both are blank
        return bool(np.abs(first - second).mean() < 2)
    worst, poor, usual = np.quantile(local, [0.05, 0.25, 0.5])
    if is_tiny and on_backdrop:  # different digits or garments agree in most of so few pixels
        return bool(worst >= 0.5 and usual >= _AGREES)
    if poor >= _AGREES:
        return True
    if not on_backdrop and _on_other_grounds(first, second, shared, correlation):
        return False
    # One may lack much that the other shows, as one product does beside three.
    parts = [local] if by_frames else [local, *(correlation[own] for own in busy if own.any())]
    if any((part >= _AGREES).mean() >= _OF_DETAIL for part in parts):
        return True
    # Scenes agree less exactly, but over more of their area than a shared outline can.
    if not on_backdrop and (local >= _ROUGHLY).sum() >= _OF_SCENE * shared.sum():
        return True
    return by_frames and _is_one_dim_scene(*greys, shared)


def _is_one_dim_scene(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> bool:
    """At night a fixed camera's noise drowns the detail, but light and shade stay in place."""
    a, b = (blurred(grey, 2)[shared] for grey in (first, second))
    if max(a.std(), b.std()) > _DIM:
        return False
    a, b = ((x - x.mean()) / (x.std() + 1e-3) for x in (a, b))
    is_spread = np.median(np.abs(a - np.median(a))) > 0.15  # unlike a speck on a plain ground
    return bool(is_spread and np.quantile(np.abs(a - b), 0.9) < 0.2)


def _agreement(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The correlation of the detail round each pixel, and a mask of where each picture has any."""
    weights = shared.astype("f")

    def smooth(values: np.ndarray | float, sigma: float) -> np.ndarray:
        return blurred(values * weights, sigma)

    fine, coarse = (smooth(1.0, sigma) + 1e-6 for sigma in (1.0, 2.5))
    a, b = (smooth(x, 1.0) / fine - smooth(x, 2.5) / coarse for x in (first, second))
    strengths = np.stack([smooth(np.abs(x), 2) for x in (a, b)])
    strength = strengths.max(0)
    faint = np.clip(0.1 * strength[shared].mean(), 0.05, 0.5)
    # Little more than the signs count, or a bold watermark would outweigh all that lies round it.
    a, b = (x / np.hypot(x, faint + 0.3 * strength) for x in (a, b))
    ab, aa, bb = (smooth(x, 3) for x in (a * b, a * a, b * b))
    return ab / np.sqrt(aa * bb + 1e-6), (strengths > faint) & shared


def _on_other_grounds(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray, correlation: np.ndarray
) -> bool:
    """Two stop signs match in the middle. Two frames of one scene match round the edge too."""
    inner = cv2.erode(shared.astype(np.uint8), np.ones((17, 17)), borderValue=(0,)) > 0
    rim = shared & ~inner
    apart = np.median(np.abs(first[rim] - second[rim]).max(1))
    return bool(apart > _OTHER_GROUND and (correlation[rim] >= _ROUGHLY).mean() < 0.4)
