"""How much to trust the picture against the given label.

Fitted to the given labels, the class scores are right where labels flip at random. People err
on pictures that also look like the wrong class, and the fit takes their errors for the scores'
own. Two signs of that need no truth; together they set how much the scores are sharpened.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from cleanlab_cs.verdicts.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.noise_transition import NoiseTransition


def target_factor(scores: np.ndarray, targets: np.ndarray) -> float:
    """The factor on `scores` whose softmax best predicts the soft `targets`."""
    every = -(-scores.size // CONSTANTS.sampled_cells)
    spread = max(float(scores.std()), 1e-9)
    scores, targets = scores[::every] / spread, targets[::every]
    factor, wanted = 1.0, (targets * scores).sum()
    for _ in range(8):  # Newton's method, kept from overshooting
        weighted = softmax(factor * scores, axis=1) * scores
        means = weighted.sum(1)
        step = (wanted - means.sum()) / max((weighted * scores).sum() - means @ means, 1e-9)
        factor = float(np.clip(factor + step, factor / 4, min(factor * 2, 20)))
    return factor / spread


def label_factor(scores: np.ndarray, transition: NoiseTransition) -> float:
    """The factor on `scores` under which the given labels are likeliest."""
    factor = 1.0
    for _ in range(3):
        transition.fit(factor * scores, rounds=3)
        search = minimize_scalar(
            lambda f: -transition.evidence(float(f) * scores),
            bounds=(0.05, 4),
            options={"xatol": 0.02},
        )
        factor = float(search.x)
    return factor


def choose_sharpness(excess_doubt: float, lookalikes: float, constants: Constants) -> float:
    """From 1, for errors that fall anywhere, to `constants.sharpest`."""
    units = (lookalikes - constants.lookalike_floor) / constants.lookalike_unit
    preference = 1 + np.clip(units, 0, 1)
    # Poor features also put true labels among look-alikes, but then they show no excess doubt.
    belief = np.interp(excess_doubt, constants.beyond_chance, (0, 1))
    return float(np.clip(excess_doubt * preference**belief, constants.bluntest, constants.sharpest))


def softness(sharpness: float, overlap: float, constants: Constants) -> float:
    """What the final log-odds are divided by.

    Sharpening moves the boundary to the right place, but is no new evidence, least of all where
    the classes overlap.
    """
    least, most = constants.softness
    slope = min(least + constants.softness_by_overlap * overlap, most)
    return 1 + min(sharpness - 1, constants.softened_up_to) * slope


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
    """How far surely wrong labels favour the pictures that look most like them; 0 if not at all.

    Each label that the scores rule out is ranked, from -0.5 to 0.5, among the images of the
    same likeliest class for which it is ruled out too. `chosen` marks the given labels. The
    result is the ranks' sum less its standard error, for each image.
    """
    every = -(-scores.size // CONSTANTS.sampled_cells)
    scores, candidates, chosen = scores[::every], candidates[::every], chosen[::every]
    chances = softmax(scores, axis=1)
    likeliest = np.take_along_axis(candidates, scores.argmax(1)[:, None], 1)
    far = (chances < constants.ruled_out) & (candidates != likeliest)
    pairs = pd.Series(chances[far]).groupby((likeliest * (candidates.max() + 1) + candidates)[far])
    ranks = ((pairs.rank() - 0.5) / pairs.transform("size") - 0.5).to_numpy()[chosen[far]]
    return float((ranks.sum() - np.sqrt(len(ranks) / 12)) / len(scores))
