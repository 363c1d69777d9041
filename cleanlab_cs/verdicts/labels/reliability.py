"""Knowing when not to judge: features that cannot separate the classes, or some of them."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from cleanlab_cs.verdicts.labels.constants import Constants


def trust(
    scores: np.ndarray, predicted: np.ndarray, given: np.ndarray, classes: int, constants: Constants
) -> float:
    """From 0, where the features say nothing of the labels, to 1.

    Both the agreement with the given labels and the accuracy that the scores expect of
    themselves must be well above chance.
    """
    ours, theirs = (np.bincount(x, minlength=classes) / len(given) for x in (predicted, given))
    agreement = _above_chance((predicted == given).mean(), float(ours @ theirs))
    skill = _above_chance(softmax(scores, axis=1).max(1).mean(), float(ours @ ours))
    return float(
        min(
            np.interp(agreement, constants.trusted_agreement, (0, 1)),
            np.interp(skill, constants.trusted_skill, (0, 1)),
        )
    )


def inseparable_pairs(
    predicted: np.ndarray, given: np.ndarray, constants: Constants
) -> list[tuple[int, int]]:
    """Classes that are often mixed up, and where the image hardly sways the given label."""
    counts = pd.DataFrame({"predicted": predicted, "given": given}).value_counts().to_dict()
    sizes = np.bincount(given, minlength=predicted.max() + 1)
    pairs = []
    for a, b in sorted({(min(pair), max(pair)) for pair in counts if pair[0] != pair[1]}):
        (aa, ab), (ba, bb) = ([counts.get((p, g), 0) for g in (a, b)] for p in (a, b))
        share = constants.least_crossing_share * min(sizes[a], sizes[b])
        if ab + ba >= max(constants.least_crossings, share):
            # The share labelled b where b is predicted, against where a is; both are smoothed
            # towards the pair's overall share, so a class that is never predicted shows no gap.
            overall = (ab + bb) / (aa + ab + ba + bb)
            gap = (bb + 2 * overall) / (ba + bb + 2) - (ab + 2 * overall) / (aa + ab + 2)
            if gap < constants.least_label_gap:
                pairs.append((int(a), int(b)))
    return pairs


def _above_chance(rate: float, chance: float) -> float:
    return (rate - chance) / max(1 - chance, 1e-9)
