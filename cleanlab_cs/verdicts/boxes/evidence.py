"""Everything that the verdict on boxes is reached from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd


class Looks(NamedTuple):
    """What the heads say of N boxes."""

    image: np.ndarray
    boxes: np.ndarray
    kinds: np.ndarray  # N × 3 log-probabilities: right, loose, and on the background
    better: np.ndarray  # the box as the head would draw it
    heat: np.ndarray  # the chance of an object's centre there
    features: np.ndarray  # the mean of its patches

    @classmethod
    def joined(cls, parts: Sequence["Looks"]) -> "Looks":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, which: np.ndarray) -> "Looks":
        return Looks._make(each[which] for each in self)


class Examined(NamedTuple):
    given: Looks
    loosened: Looks  # planted
    background: Looks  # planted
    found: Looks  # every object that was seen, whether it has a box or not


class Regions(NamedTuple):
    image: np.ndarray
    boxes: np.ndarray


class Detections(NamedTuple):
    image: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray  # -1 for a class that is not judged


@dataclass(frozen=True, kw_only=True)
class BoxEvidence:
    examined: Examined
    labels: np.ndarray  # of each given box, or -1
    classes: int
    train_mask: np.ndarray  # the given boxes that the classes may be learnt from
    seen: np.ndarray  # the images that the heads learnt from
    ignored: Regions  # where nothing is missing: crowds, and boxes that are not judged
    refused: Regions  # where a person has said that no box belongs
    detections: Detections | None = None


def by_image(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each image that both arrays of images have, its positions in each."""
    ours, theirs = (pd.Series(each).groupby(each).indices for each in (first, second))
    return ((ours[image], theirs[image]) for image in ours if image in theirs)


def most(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    own: Looks | Regions,
    others: Looks | Regions | Detections,
) -> np.ndarray:
    """For each box, the highest `measure` against the others in its image, or 0."""
    result = np.zeros(len(own.image))
    for ours, theirs in by_image(own.image, others.image):
        result[ours] = measure(own.boxes[ours, None], others.boxes[theirs]).max(1)
    return result
