"""The verdict on labels, and the ways in which other verdicts are joined to it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from cleanlab_cs.verdicts.labels.constants import CONSTANTS


@dataclass(frozen=True, kw_only=True)
class LabelVerdicts:
    """Arrays have one row for each image."""

    error_probability: np.ndarray  # NaN with no given label, and 0 where a person confirmed it
    alternative: np.ndarray  # the likeliest class other than the given one
    alternative_probability: np.ndarray
    soft_labels: sparse.csr_array  # N × C: each class's probability, given the image and its label
    inverse_temperature: float  # see `temperature.py`
    trust: float  # from 0, where the features say nothing of the labels, to 1
    inseparable: list[tuple[int, int]]  # pairs of classes that the features cannot tell apart
    off_topic_probability: np.ndarray | None = None  # the part of the error that no class explains

    def corrected(self, given: np.ndarray) -> np.ndarray:
        """The given class where it stands, and otherwise the alternative."""
        return np.where(self.error_probability <= 0.5, given, self.alternative)

    def where(self, mask: np.ndarray, other: "LabelVerdicts") -> "LabelVerdicts":
        """With the rows of the mask taken from another verdict on the same rows."""
        return _from_both(self, other, np.arange(len(mask)) + len(mask) * mask)


def with_off_topic(verdicts: LabelVerdicts, off_topic: np.ndarray) -> LabelVerdicts:
    """One choice between three: the label is right, another class is right, or no class is."""
    off_topic = off_topic * (CONSTANTS.muted + (1 - CONSTANTS.muted) * verdicts.trust)
    known = np.nan_to_num(off_topic)
    return replace(
        verdicts,
        error_probability=known + (1 - known) * verdicts.error_probability,
        alternative_probability=(1 - known) * verdicts.alternative_probability,
        off_topic_probability=off_topic,
    )


def merged(first: LabelVerdicts, second: LabelVerdicts, from_second: np.ndarray) -> LabelVerdicts:
    """Two verdicts on the same rows as one. The mask chooses between them for each row."""
    return replace(
        first.where(from_second, second),
        inverse_temperature=(first.inverse_temperature + second.inverse_temperature) / 2,
        trust=min(first.trust, second.trust),
        inseparable=sorted({*first.inseparable, *second.inseparable}),
    )


def with_rows(whole: LabelVerdicts, part: LabelVerdicts, in_part: np.ndarray) -> LabelVerdicts:
    """`whole`, with the rows of the mask and the figures for the set taken from `part`."""
    rows = np.where(in_part, in_part.cumsum() - 1, in_part.sum() + np.arange(len(in_part)))
    return _from_both(part, whole, rows)


def _from_both(first: LabelVerdicts, second: LabelVerdicts, rows: np.ndarray) -> LabelVerdicts:
    """`rows` number the first verdict's rows, and after them the second's."""
    by_row = ("error_probability", "alternative", "alternative_probability")
    return replace(
        first,
        **{n: np.r_[getattr(first, n), getattr(second, n)][rows] for n in by_row},
        soft_labels=sparse.vstack([first.soft_labels, second.soft_labels], "csr")[rows],
    )
