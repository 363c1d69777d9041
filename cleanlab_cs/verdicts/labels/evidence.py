"""Everything that the verdict on labels is reached from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.features.groups import DuplicateGroups, duplicate_groups
from cleanlab_cs.verdicts.off_topic.judge import except_whole_classes


class ModelScores(NamedTuple):
    """What a classifier says of each image: the audit's networks, or the user's `pred_probs`."""

    candidates: np.ndarray  # N × K classes, among them the given and the confirmed one
    log_probabilities: np.ndarray  # N × K
    # The classifier's answers if it was trained on these very labels, and otherwise None.
    in_sample_predictions: np.ndarray | None = None


class ThoroughFeatures(NamedTuple):
    """A larger backbone's features for some of the images, as `--thorough` gives."""

    features: np.ndarray  # of length 1
    of_row: np.ndarray  # each image's row in `features`, or -1


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Arrays have one row for each image."""

    features: np.ndarray  # N × width, centred and of length 1
    groups: DuplicateGroups  # of those features
    given: np.ndarray
    classes: int
    confirmed: np.ndarray  # the class that a person chose, or -1
    off_topic: np.ndarray  # true for junk, which is judged but not learnt from
    model: ModelScores | None = None
    thorough: ThoroughFeatures | None = None

    @cached_property
    def train_mask(self) -> np.ndarray:
        return (self.given >= 0) & ~except_whole_classes(self.off_topic, self.given)

    def take(self, rows: np.ndarray) -> "Evidence":
        """The evidence on those rows, as if there were no others."""
        features, model, thorough = self.features[rows], self.model, self.thorough
        _, first, group = np.unique(
            self.groups.of_row[rows], return_index=True, return_inverse=True
        )
        return Evidence(
            features=features,
            groups=duplicate_groups(features, first[group]),
            given=self.given[rows],
            classes=self.classes,
            confirmed=self.confirmed[rows],
            off_topic=self.off_topic[rows],
            model=model and ModelScores._make(a if a is None else a[rows] for a in model),
            thorough=thorough and thorough._replace(of_row=thorough.of_row[rows]),
        )
