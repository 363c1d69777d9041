"""Everything that an audit found. Each array has one row for each readable image."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.verdicts.boxes.judge import BoxVerdicts
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.novelty.new_classes import NewClass
from cleanlab_cs.verdicts.novelty.shift import Shift
from cleanlab_cs.verdicts.off_topic.names import NameVerdicts
from cleanlab_cs.verdicts.shortcuts.judge import Shortcut
from cleanlab_cs.verdicts.shortcuts.style import StyleScore


@dataclass(frozen=True, kw_only=True)
class LabelFindings:
    verdicts: LabelVerdicts
    content: np.ndarray
    clean_probability: np.ndarray
    confident: np.ndarray
    mixture: dict[str, list[float]] | None  # None for a batch, as no network is trained
    names: NameVerdicts | None
    memorised: bool = False  # The last networks memorised the labels, so earlier ones judged them.


@dataclass(frozen=True, kw_only=True)
class BatchFindings:
    """What `--against` adds."""

    reference: Manifest
    example_rows: np.ndarray  # of the reference, for the review page to show
    example_features: np.ndarray  # one for each of those
    copy_of: np.ndarray  # a row of the reference, or -1
    relative: np.ndarray  # the same for a copy or a near relative
    predicted: np.ndarray  # from the image alone
    clump: np.ndarray  # a number from 1, or 0
    shift: Shift
    differences: list[str]  # the cues that tell an unlike batch from the reference
    new_classes: list[NewClass]
    outlier_threshold: float


@dataclass(frozen=True, kw_only=True)
class TagFindings:
    """What `--tags` adds."""

    cells: pd.DataFrame  # the manifest's `row`, a `tag`, `given` and `error_probability`
    judged: list[str]
    unclear: list[str]  # those of them that the features do not show
    train_rows: np.ndarray
    corrected: np.ndarray  # their states for the judged tags, once every flag is accepted
    expected_errors: np.ndarray


@dataclass(frozen=True, kw_only=True)
class BoxFindings:
    """What `--boxes` adds."""

    judged: pd.Index  # the lines of `Boxes.edited` that the verdicts are about, in their order
    classes: list[str]
    verdicts: BoxVerdicts
    # With `--predictions`: the share of boxes that a detection matches, and that agree in class.
    agreement: tuple[float, float] | None = None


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
    labels: LabelFindings | None  # None with --no-labels, --tags or --boxes
    missed_relatives: bool = False  # so `similar` may be incomplete
    shortcuts: list[Shortcut] = field(default_factory=list)
    style: StyleScore | None = None  # with CS-Isolate
    batch: BatchFindings | None = None
    tags: TagFindings | None = None
    boxes: BoxFindings | None = None

    @property
    def content(self) -> np.ndarray:
        return self.labels.content if self.labels else np.zeros((len(self.features), 0), np.float32)
