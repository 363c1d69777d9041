"""Choosing the features that labels are judged by: the class token, or the middle blocks too."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from cleanlab_cs.models import ranks
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import Observer
from cleanlab_cs.training.sampling import halves
from cleanlab_cs.verdicts.features.groups import DuplicateGroups, duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised, side_by_side
from cleanlab_cs.verdicts.features.selection import clearly_better

_WEIGHT = 0.7  # for the middle blocks. By hand: on EuroSAT, 0.5 to 1.4 do about as well
_TRIED_ON, _A_CLASS = 3000, 20  # the images in the trial: this many in all, or for each class


def choose(
    data: EmbeddedDataset, issues: ImageIssues, work: Path, observer: Observer
) -> tuple[EmbeddedDataset, ImageIssues]:
    """This follows screening, as copies in both halves of the trial would favour the blocks."""
    plain, middle = data.embeddings.plain, data.embeddings.middle[: len(data.rows)]

    def mixed() -> tuple[np.ndarray, DuplicateGroups] | None:
        most = max(_TRIED_ON, _A_CLASS * len(data.classes))
        rows = np.sort(np.random.default_rng(0).permutation(issues.train_rows)[:most])
        trial = side_by_side(plain[rows], middle[rows], _WEIGHT, work / "trial")
        labels = issues.labels[rows]
        sides = halves(np.arange(len(rows)), labels, 0)
        if not clearly_better(
            normalize(trial - trial.mean(0)), data.features[rows], labels, *sides
        ):
            return None
        features = normalised(side_by_side(plain, middle, _WEIGHT, work / "mixed"))
        return features, duplicate_groups(features, issues.copies.representative)

    if not middle.size or (chosen := ranks.on_rank_zero(mixed)) is None:
        return data, issues
    observer.notice(
        "The backbone's middle blocks tell these classes apart better, so they judge too."
    )
    return replace(data, features=chosen[0], mixed=True), replace(issues, groups=chosen[1])
