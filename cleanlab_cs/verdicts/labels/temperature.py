"""Scaling the class scores: how much to trust the image against its given label.

Scores that are scaled to fit the given labels are right where labels flip at random. But people
err on images that also look like the wrong class, and the fit takes those errors for its own. Two
signs of this can be seen without the truth. Together they set an inverse temperature, a factor of
1 or more that makes the scores more confident.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import on_all_cores
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.noise_transition import NoiseTransition

_AT_ONCE = 250_000  # scores


def rescaled(scores: np.ndarray, like: np.ndarray) -> np.ndarray:
    """`scores`, centred in each row, with the same standard deviation as `like`."""
    centred = scores - scores.mean(1, keepdims=True)
    return centred * (like.std() / max(centred.std(), 1e-9))


def target_factor(scores: np.ndarray, targets: np.ndarray) -> float:
    """The factor on `scores` whose softmax best predicts the soft `targets`."""
    every = -(-scores.size // CONSTANTS.sampled_cells)
    spread = max(float(scores.std()), 1e-9)
    scores, targets = scores[::every] / spread, targets[::every]
    factor, wanted = 1.0, (targets * scores).sum()
    # With a row for each class, NumPy sums over a few classes many times as fast.
    parts = [scores[part].T.copy() for part in chunks(len(scores), 1 + _AT_ONCE // scores.shape[1])]

    def mean_and_variance(part: np.ndarray) -> tuple[float, float]:
        weighted = softmax(factor * part, axis=0) * part
        means = weighted.sum(0)
        return float(means.sum()), float((weighted * part).sum() - means @ means)

    for _ in range(8):  # Newton's method, kept from overshooting
        mean, variance = np.sum(list(on_all_cores(mean_and_variance, parts)), axis=0)
        step = (wanted - mean) / max(variance, 1e-9)
        factor = float(np.clip(factor + step, factor / 4, min(factor * 2, 20)))
    return factor / spread


def label_factor(scores: np.ndarray, transition: NoiseTransition) -> float:
    """The factor on `scores` under which the given labels are likeliest."""
    factor = 1.0
    for _ in range(3):
        transition.fit(factor * scores, rounds=3)
        search = minimize_scalar(
            lambda f: -transition.evidence(scores, float(f)),
            bounds=(0.05, 4),
            options={"xatol": 0.02},
        )
        factor = float(search.x)
    return factor


def inverse_temperature(excess_doubt: float, lookalikes: float, constants: Constants) -> float:
    """It is 1 for random errors, and grows with the two signs of human ones."""
    units = (lookalikes - constants.lookalike_floor) / constants.lookalike_unit
    preference = 1 + np.clip(units, 0, 1)
    # Poor features also put true labels among look-alikes, but then they show no excess doubt.
    belief = np.interp(excess_doubt, constants.beyond_chance, (0, 1))
    return float(
        np.clip(
            excess_doubt * preference**belief,
            constants.least_inverse_temperature,
            constants.most_inverse_temperature,
        )
    )


def calibration(inverse_temperature: float, overlap: float, constants: Constants) -> float:
    """What the final log-odds are divided by.

    The inverse temperature moves the boundary to the right place. But it is no new evidence, least
    of all where the classes overlap, so it must not make the probabilities more extreme.
    """
    least, most = constants.calibration_slope
    slope = min(least + constants.slope_by_overlap * overlap, most)
    return 1 + min(inverse_temperature - 1, constants.calibrated_up_to) * slope


def excess_doubt(
    scores: np.ndarray, disagrees: np.ndarray, distances: np.ndarray, constants: Constants
) -> float:
    """The errors that the scores expect of themselves, over what the classes' overlap explains.

    About 1 for true labels or random flips. Overlap is how often an image and its nearest
    neighbour get different classes, for each unit of cosine distance between them: close
    neighbours seldom disagree, however mixed the classes are.
    """
    expected = (1 - softmax(scores, axis=1).max(1)).sum()
    apart = np.clip(distances.mean(), *constants.distances)
    return float((expected * apart / constants.calibrated_ratio + 1) / (disagrees.sum() + 1))


def lookalike_share(
    scores: np.ndarray, candidates: np.ndarray, chosen: np.ndarray, constants: Constants
) -> float:
    """How far surely wrong labels favour the images that look most like them; 0 if not at all.

    Each label that the scores rule out is ranked, from -0.5 to 0.5, among the images of the
    same likeliest class for which it is ruled out too. `chosen` marks the given labels. The
    result is the ranks' sum less its standard error, for each image.
    """
    every = -(-scores.size // CONSTANTS.sampled_cells)
    scores, candidates, chosen = scores[::every], candidates[::every], chosen[::every]
    chances = softmax(scores, axis=1)
    likeliest = np.take_along_axis(candidates, scores.argmax(1)[:, None], 1)
    far = (chances < constants.surely_wrong_below) & (candidates != likeliest)
    pairs = pd.Series(chances[far]).groupby((likeliest * (candidates.max() + 1) + candidates)[far])
    ranks = ((pairs.rank() - 0.5) / pairs.transform("size") - 0.5).to_numpy()[chosen[far]]
    return float((ranks.sum() - np.sqrt(len(ranks) / 12)) / len(scores))
