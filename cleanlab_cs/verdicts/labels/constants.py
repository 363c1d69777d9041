"""The main numbers in the verdict on labels, and how each was chosen. None comes from a fit.

`python -m benchmarks.quality` measures the effect of changing one. Smaller numbers, such as
iteration counts and guards against zero, stand in the code that uses them.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated


class Origin(Enum):
    TUNED = "chosen by hand for F1 and calibration, on docs/results.md's sets of up to 10,000"
    OBSERVED = "read off those of the sets whose labels are true, or flipped at random"
    PUBLISHED = "Northcutt et al. (2021) found about 0.5% of CIFAR-10's test labels wrong"
    COST = "bounds time or memory"
    RULE = "a rule of thumb, which no benchmark has tuned"


Range = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Constants:
    # The ensemble, and how its members are weighed.
    vote_temperature: Annotated[float, Origin.TUNED] = 0.1
    folds: Annotated[int, Origin.COST] = 10
    landmarks: Annotated[int, Origin.COST] = 1200
    ridge_rows: Annotated[int, Origin.COST] = 200_000  # it learns from a sample of any more
    kernel_gamma: Annotated[float, Origin.TUNED] = 1.5  # a larger one gives a narrower kernel
    ridge: Annotated[float, Origin.TUNED] = 0.5
    discriminant_weight: Annotated[float, Origin.TUNED] = 0.45
    kernel_weight: Annotated[float, Origin.TUNED] = 0.25
    vote_weight: Annotated[float, Origin.TUNED] = 0.3
    rounds: Annotated[int, Origin.TUNED] = 3

    # The networks' weight in the initial scores. It grows over the first range as the share of
    # labels that they reject grows over the second.
    network_weight: Annotated[Range, Origin.TUNED] = (0.1, 0.5)
    rejected_share: Annotated[Range, Origin.TUNED] = (0.13, 0.18)
    # The initial scores are multiplied by this before the first round.
    initial_factor: Annotated[float, Origin.TUNED] = 1.5
    # Their weight in the final scores is small, because they have seen each image's own label.
    initial_weight: Annotated[float, Origin.TUNED] = 0.1

    # The noise transition.
    em_rounds: Annotated[int, Origin.COST] = 8
    # A class's error rate is drawn towards the overall rate, as if by this many images.
    rate_strength: Annotated[float, Origin.TUNED] = 20.0
    least_rate: Annotated[float, Origin.PUBLISHED] = 0.005
    pseudo_counts: Annotated[tuple[float, ...], Origin.RULE] = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)

    # The inverse temperature. Its lowest value is the right one for labels flipped at random.
    least_inverse_temperature: Annotated[float, Origin.OBSERVED] = 1
    most_inverse_temperature: Annotated[float, Origin.TUNED] = 5.5
    # The ratio of expected errors to class overlap where scores are calibrated, and the distances
    # between neighbours at which it holds. See `temperature.excess_doubt`.
    calibrated_ratio: Annotated[float, Origin.OBSERVED] = 0.29
    distances: Annotated[Range, Origin.OBSERVED] = (0.1, 0.55)
    # Over this range, the excess doubt becomes too large to be chance.
    beyond_chance: Annotated[Range, Origin.OBSERVED] = (1.15, 1.45)
    # A label with a lower probability than this is taken to be surely wrong.
    surely_wrong_below: Annotated[float, Origin.TUNED] = 0.02
    # The second sign, `temperature.lookalike_share`, counts from the floor up to one unit more.
    lookalike_floor: Annotated[float, Origin.TUNED] = 0.003
    lookalike_unit: Annotated[float, Origin.TUNED] = 0.006

    # The divisor of the final log-odds. See `temperature.calibration`.
    calibrated_up_to: Annotated[float, Origin.TUNED] = 3
    calibration_slope: Annotated[Range, Origin.TUNED] = (0.25, 1.6)
    slope_by_overlap: Annotated[float, Origin.TUNED] = 7

    # The mixture of Gaussians that gives a second opinion. See `mixture.py`.
    mixture_rounds: Annotated[int, Origin.TUNED] = 15
    mixture_width: Annotated[int, Origin.TUNED] = 100  # principal components
    mixture_factor: Annotated[float, Origin.TUNED] = 0.45  # on its log-likelihoods
    mixture_prior: Annotated[float, Origin.TUNED] = 0.2  # on the log of each class's size
    mixture_pseudo_count: Annotated[float, Origin.RULE] = 0.1
    mixture_candidates: Annotated[int, Origin.COST] = 6
    mixture_folds: Annotated[int, Origin.COST] = 5

    # Further rounds follow while they, or the mixture, change so many verdicts and flags.
    further_rounds: Annotated[int, Origin.TUNED] = 4
    least_changes: Annotated[int, Origin.TUNED] = 3
    least_changed_share: Annotated[float, Origin.COST] = 0.01
    # The ensemble learns consistent errors, so the signs of human error show only a part of them.
    # Where those signs grow over this range, further rounds get up to this inverse temperature.
    human_from: Annotated[Range, Origin.TUNED] = (1.3, 1.8)
    consistent_inverse_temperature: Annotated[float, Origin.TUNED] = 4
    # Without those signs, this is taken from each dispute's log-odds. From 0 to 0.8 it makes about
    # as many mistakes, but fewer of them are false flags.
    caution: Annotated[float, Origin.TUNED] = 0.6

    # Several annotators. See `annotators/consensus.py`. Over this range of the crowd labels'
    # inverse temperature, people count as misled by the same images.
    misled_from: Annotated[Range, Origin.TUNED] = (1.3, 1.8)
    unexplained_from: Annotated[Range, Origin.RULE] = (0.01, 0.03)  # the same, beside a reference
    crowd_rounds: Annotated[int, Origin.TUNED] = 2
    vote_rounds: Annotated[int, Origin.COST] = 3
    vote_candidates: Annotated[int, Origin.COST] = 12

    # A batch beside a reference. One with fewer labels than the least is taken to have this rate
    # of errors. It is too small to show the signs of human ones, so its inverse temperature grows
    # with that rate instead.
    batch_least: Annotated[int, Origin.RULE] = 30
    batch_rate: Annotated[float, Origin.RULE] = 0.04
    batch_rates: Annotated[Range, Origin.TUNED] = (0.015, 0.03)
    batch_inverse_temperature: Annotated[Range, Origin.TUNED] = (1, 1.25)
    batch_rate_strength: Annotated[float, Origin.TUNED] = 200.0
    batch_least_rate: Annotated[float, Origin.TUNED] = 0.001

    # How many images the larger backbone of `--thorough` embeds: so many for each class, within a
    # range of shares of the set, and no fewer than a least number.
    thorough_per_class: Annotated[int, Origin.TUNED] = 50
    thorough_share: Annotated[Range, Origin.COST] = (0.3, 0.5)
    thorough_least: Annotated[int, Origin.TUNED] = 1000
    thorough_doubtful: Annotated[float, Origin.RULE] = 0.7  # the rest are drawn at random
    thorough_weight: Annotated[float, Origin.TUNED] = 0.7

    # When not to judge. See `reliability.py`.
    trusted_agreement: Annotated[Range, Origin.RULE] = (0.1, 0.3)  # above chance
    trusted_skill: Annotated[Range, Origin.RULE] = (0.45, 0.65)
    least_crossings: Annotated[int, Origin.RULE] = 5  # mix-ups between an inseparable pair
    least_crossing_share: Annotated[float, Origin.RULE] = 0.2
    # Two classes are separable above this AUC. A pair with few images needs the higher value.
    separable_auc: Annotated[Range, Origin.OBSERVED] = (0.57, 0.68)
    muted: Annotated[float, Origin.RULE] = 0.45  # a probability times this is never a flag

    # Sizes.
    candidates: Annotated[tuple[int, int], Origin.COST] = (24, 128)
    candidate_cells: Annotated[int, Origin.COST] = 4_000_000
    kept_kernel_cells: Annotated[int, Origin.COST] = 25_000_000
    sampled_cells: Annotated[int, Origin.COST] = 2_000_000


CONSTANTS = Constants()
# For the first ranking.
QUICK = Constants(
    landmarks=300, folds=3, rounds=2, mixture_rounds=0, further_rounds=0, crowd_rounds=1
)
