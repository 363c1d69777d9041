"""Everything that an audit found. Each array has one row for each readable image."""

from dataclasses import dataclass, field

import numpy as np

from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.off_topic.names import NameVerdicts
from cleanlab_cs.verdicts.shortcuts.judge import Shortcut
from cleanlab_cs.verdicts.shortcuts.style import StyleScore


@dataclass(frozen=True, kw_only=True)
class LabelFindings:
    verdicts: LabelVerdicts
    content: np.ndarray
    clean_probability: np.ndarray
    confident: np.ndarray
    mixture: dict[str, list[float]]
    names: NameVerdicts | None
    memorised: bool = False  # The last networks memorised the labels, so earlier ones judged them.


@dataclass(frozen=True, kw_only=True)
class Findings:
    features: np.ndarray
    representative: np.ndarray  # the row that stands for each row's copies
    similar: np.ndarray  # the row that stands for each row's copies and near relatives
    copy_rank: np.ndarray  # 0 for the file of each duplicate group to keep
    defects: np.ndarray
    useless: np.ndarray  # its defect is so grave that nothing can be learnt from it
    measures: np.ndarray
    outlier_score: np.ndarray
    labels: LabelFindings | None  # None with --no-labels
    missed_relatives: bool = False  # so `similar` may be incomplete
    shortcuts: list[Shortcut] = field(default_factory=list)
    style: StyleScore | None = None  # with CS-Isolate

    @property
    def content(self) -> np.ndarray:
        return self.labels.content if self.labels else np.zeros((len(self.features), 0), np.float32)
