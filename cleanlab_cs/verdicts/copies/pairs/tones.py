"""Edits of brightness, contrast and saturation. One curve serves all channels, so hues stay."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.copies.pairs.differences import blurred, grey_of, sampled


class Tones(NamedTuple):
    error: float  # against the target's deviation
    saturation: float
    levels: np.ndarray
    values: np.ndarray

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        light = grey_of(picture)[..., None]
        saturated = light + self.saturation * (picture - light)
        return np.interp(saturated, self.levels, self.values).clip(0, 255).astype("f")


def in_same_tones(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The pair, with one toned as the other is. None if they are already, or if no curve fits."""
    a, b = (sampled(blurred(picture, 1), shared)[None] for picture in (first, second))
    # Lost colour and clipped highlights can be imitated in one direction only.
    forth, back = _fitted(a, b), _fitted(b, a)
    if forth and not (back and back.error < forth.error):
        return (forth(first), second) if _matters(forth(a) - a) else None
    return (first, back(second)) if back and _matters(back(b) - b) else None


def _matters(change: np.ndarray) -> bool:
    return bool(np.quantile(np.abs(change), 0.98) > 3)


def _fitted(source: np.ndarray, target: np.ndarray) -> Tones | None:
    """Both are 1 × pixels × 3."""
    unclipped = (target.max(2) < 248) & (target.max(2) > 6)
    if unclipped.sum() < 30:
        return None
    a, b = source[unclipped], target[unclipped]
    light_a, light_b = grey_of(a[None]).T, grey_of(b[None]).T
    gain = light_b.std() / max(light_a.std(), 1e-3)
    if not 0.4 < gain < 2.5:
        return None
    tint_a, tint_b = a - light_a, b - light_b
    saturation = np.clip((tint_a * tint_b).sum() / (np.square(tint_a).sum() + 1) / gain, 0, 3)
    x, y = (light_a + saturation * tint_a).ravel() / 255, b.ravel()
    powers, weights = np.vander(x, 4), np.ones(len(x))
    for _ in range(3):  # reweighted, so that lettering does not bend the curve
        weighted = powers.T * weights
        curve = np.linalg.solve(weighted @ powers + 1e-6 * np.eye(4), weighted @ y)
        weights = 1 / (1 + np.square((powers @ curve - y) / 4))
    low, high = np.quantile(x, [0.005, 0.995])
    levels = np.linspace(low, high, 32)
    values = np.maximum.accumulate(np.polyval(curve, levels))
    # Beyond what it was fitted to, the curve goes straight on.
    levels = 255 * np.r_[low - 2, levels, high + 2]
    values = np.r_[values[0] - 510 * gain, values, values[-1] + 510 * gain]
    tones = Tones(0, float(saturation), levels, values)
    return tones._replace(error=float(np.abs(tones(source) - target).mean() / (target.std() + 1)))
