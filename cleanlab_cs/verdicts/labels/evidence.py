"""Everything that the verdict on labels is reached from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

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


class ReferenceScores(NamedTuple):
    """What a classifier that learnt from trusted labels says of each image."""

    candidates: np.ndarray  # N × K classes, among them the given one
    log_probabilities: np.ndarray  # N × K, calibrated
    trust: float  # see `reliability.py`
    inseparable: tuple[tuple[int, int], ...] = ()

    def take(self, rows: np.ndarray) -> "ReferenceScores":
        return self._replace(
            candidates=self.candidates[rows], log_probabilities=self.log_probabilities[rows]
        )

    def chance_of(self, labels: np.ndarray) -> np.ndarray:
        return (np.exp(self.log_probabilities) * (self.candidates == labels[:, None])).sum(1)


class Pairs(NamedTuple):
    """Copies that share a label get one verdict, as one (duplicate group, label) pair."""

    of_row: np.ndarray
    first: np.ndarray  # each pair's first row
    train: np.ndarray  # the pairs that are learnt from
    group: np.ndarray
    given: np.ndarray
    confirmed: np.ndarray


class Votes(NamedTuple):
    """Several people's answers. Each array has one row for each answer."""

    row: np.ndarray  # the image
    annotator: np.ndarray  # a number from 0
    label: np.ndarray  # a class, or -1 for a label that is not judged
    weight: np.ndarray  # 1, or a share of that if the person gave the image several classes

    @classmethod
    def of(cls, cast: pd.DataFrame, rows: pd.Index, classes: Sequence[object]) -> "Votes":
        """Those of the table that are on `rows`. People are numbered as they first appear."""
        row, label = rows.get_indexer(cast["row"]), pd.Index(classes).get_indexer(cast["label"])
        every = row, pd.factorize(cast["annotator"])[0], label, cast["weight"].to_numpy()
        return cls._make(every).among(row >= 0)

    def among(self, mask: np.ndarray) -> "Votes":
        return Votes._make(each[mask] for each in self)

    def take(self, rows: np.ndarray) -> "Votes":
        """The votes on those images, which are numbered anew. `rows` are in rising order."""
        kept = self.among(np.isin(self.row, rows))
        return kept._replace(row=np.searchsorted(rows, kept.row))

    def worth_weighing(self) -> "Votes | None":
        """Those for a class. One person's labels need no weighing."""
        kept = self.among(self.label >= 0)
        return kept if len(np.unique(kept.annotator)) > 1 else None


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
    votes: Votes | None = None  # with `--annotators`, where `given` is the majority's
    reference: ReferenceScores | None = None  # with `--against`

    @cached_property
    def train_mask(self) -> np.ndarray:
        return (self.given >= 0) & ~except_whole_classes(self.off_topic, self.given)

    def pairs(self) -> Pairs:
        keys = np.stack([self.groups.of_row, self.given, self.confirmed, self.train_mask], 1)
        pairs, first, of_row = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return Pairs(of_row.ravel(), first, np.flatnonzero(pairs[:, 3]), *pairs.T[:3])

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
            votes=self.votes and self.votes.take(rows),
            reference=self.reference and self.reference.take(rows),
        )
