"""The heads' sizes and schedules.

They were chosen by hand, on seed 0 and the even-numbered images of `benchmarks/boxes.py`.
"""

from typing import NamedTuple


class BoxRecipe(NamedTuple):
    channels: int = 128
    whitening: float = 0.2
    weight_decay: float = 0.1
    # Neither head takes more steps than this many for each box, or it would learn them by heart.
    steps_a_box: float = 0.4
    least_steps: int = 150

    centre_width: int = 48
    centre_blocks: int = 1
    centre_steps: int = 600
    centre_rate: float = 8e-3
    crops: int = 24  # in a step
    crop_side: int = 16  # in patches
    spread: float = 0.2  # of a centre's Gaussian, as a share of the box's side
    # An object with no box is no background, so what lies outside the boxes counts for little.
    background_weight: float = 0.03

    box_heads: int = 2
    box_channels: int = 64  # the most important of `channels`
    box_width: int = 64
    box_steps: int = 1000
    box_rate: float = 5e-3
    pairs: int = 27  # of a given box and a loosened one, in a step
    backgrounds: int = 10
    context: float = 1.7  # a window's side, as a multiple of its box's
    robustness: float = 0.6  # q of the generalised cross-entropy
    offset_weight: float = 3

    proposals: float = 4  # for each given box

    def steps(self, most: int, boxes: int) -> int:
        return min(most, max(self.least_steps, round(self.steps_a_box * boxes)))


RECIPE = BoxRecipe()
