"""Every number in the verdict on labels, and where it came from."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated


class Origin(Enum):
    TUNED = "chosen for F1 and calibration on the cases of up to 10,000 images in docs/results.md"
    OBSERVED = "read off those cases where the labels are true, or flipped at random"
    PUBLISHED = "Northcutt et al. (2021) found about 0.5% of CIFAR-10's test labels wrong"
    COST = "bounds time or memory"
    RULE = "a rule of thumb, which no benchmark has tuned"


Range = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Constants:
    # The ensemble, and how its members are weighed.
    neighbours: Annotated[int, Origin.TUNED] = 20
    vote_temperature: Annotated[float, Origin.TUNED] = 0.1
    folds: Annotated[int, Origin.COST] = 10
    shrinkage: Annotated[float, Origin.TUNED] = 0.4  # of the discriminant's covariance
    landmarks: Annotated[int, Origin.COST] = 1200
    kernel_width: Annotated[float, Origin.TUNED] = 1.5
    ridge: Annotated[float, Origin.TUNED] = 0.5
    discriminant_weight: Annotated[float, Origin.TUNED] = 0.45
    kernel_weight: Annotated[float, Origin.TUNED] = 0.25
    vote_weight: Annotated[float, Origin.TUNED] = 0.3
    rounds: Annotated[int, Origin.TUNED] = 3
    network_share: Annotated[Range, Origin.TUNED] = (0.1, 0.5)  # of the start, as they dispute
    disputed: Annotated[Range, Origin.TUNED] = (0.13, 0.18)  # this share of the labels
    start_factor: Annotated[float, Origin.TUNED] = 1.5  # on the model's scores, before round one
    model_weight: Annotated[float, Origin.TUNED] = 0.1  # small: it has seen each image's label

    # The noise transition.
    em_rounds: Annotated[int, Origin.COST] = 8
    rate_strength: Annotated[float, Origin.TUNED] = 20.0  # images' pull to the overall error rate
    least_rate: Annotated[float, Origin.PUBLISHED] = 0.005
    spreads: Annotated[tuple[float, ...], Origin.RULE] = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)

    # Sharpening, and the softening that calibrates it.
    bluntest: Annotated[float, Origin.OBSERVED] = 1  # right for random flips
    sharpest: Annotated[float, Origin.TUNED] = 5.5
    calibrated_ratio: Annotated[float, Origin.OBSERVED] = 0.29  # of expected errors to overlap
    distances: Annotated[Range, Origin.OBSERVED] = (0.1, 0.55)  # at which that ratio holds
    beyond_chance: Annotated[Range, Origin.OBSERVED] = (1.15, 1.45)  # of the excess doubt
    ruled_out: Annotated[float, Origin.TUNED] = 0.02  # a label less likely is surely wrong
    lookalike_floor: Annotated[float, Origin.TUNED] = 0.003
    lookalike_unit: Annotated[float, Origin.TUNED] = 0.006
    softened_up_to: Annotated[float, Origin.TUNED] = 3  # of the sharpness above 1
    softness: Annotated[Range, Origin.TUNED] = (0.25, 1.6)  # for each unit of that
    softness_by_overlap: Annotated[float, Origin.TUNED] = 7

    # The larger backbone of `--thorough`.
    looked_at: Annotated[Range, Origin.COST] = (0.3, 0.5)  # of the pictures
    looked_at_a_class: Annotated[int, Origin.TUNED] = 50  # within that range
    looked_at_least: Annotated[int, Origin.TUNED] = 1000
    looked_at_in_doubt: Annotated[float, Origin.RULE] = 0.7  # of those; the others are random
    closer_weight: Annotated[float, Origin.TUNED] = 0.7

    # When not to judge.
    trusted_agreement: Annotated[Range, Origin.RULE] = (0.1, 0.3)  # above chance
    trusted_skill: Annotated[Range, Origin.RULE] = (0.45, 0.65)
    least_crossings: Annotated[int, Origin.RULE] = 5  # mix-ups between an inseparable pair
    least_crossing_share: Annotated[float, Origin.RULE] = 0.2
    separated: Annotated[float, Origin.RULE] = 0.3
    muted: Annotated[float, Origin.RULE] = 0.45  # a probability times this is never a flag

    # Sizes.
    candidates: Annotated[tuple[int, int], Origin.COST] = (24, 128)
    candidate_cells: Annotated[int, Origin.COST] = 4_000_000
    kept_kernel_cells: Annotated[int, Origin.COST] = 25_000_000
    sampled_cells: Annotated[int, Origin.COST] = 2_000_000


CONSTANTS = Constants()
# Predictions alone hide how far the classes overlap, which is what tells people's errors from
# random ones. This floor lies between the best values for the two, on CIFAR-10N and Imagewoof.
WITHOUT_FEATURES = Constants(bluntest=1.5)
HASTY = Constants(landmarks=300, folds=3, rounds=2)  # for the first ranking
