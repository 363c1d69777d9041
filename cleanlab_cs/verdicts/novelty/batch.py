"""What the verdicts in this folder are reached from."""

from dataclasses import dataclass

import numpy as np

FEW_OF_A_CLASS = 15  # With fewer old images than this, a class's other looks pass for new ones.


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Arrays have a row for each new image, but for the last four."""

    features: np.ndarray  # centred, and of length 1
    anchored: np.ndarray  # see `features/normalising.py`
    texture: np.ndarray  # the backbone's middle blocks, which see colour and blur. It may be empty.
    labels: np.ndarray  # class indices, or -1
    classes: int
    predicted: np.ndarray  # by a classifier that the reference taught
    chance_of_label: np.ndarray  # by the same
    novelty: np.ndarray  # see `distances.py`
    counted: np.ndarray  # those that speak for the batch: no relatives, and none of a new class
    # The same for a random sample of the reference.
    old_features: np.ndarray
    old_anchored: np.ndarray
    old_texture: np.ndarray
    old_labels: np.ndarray
