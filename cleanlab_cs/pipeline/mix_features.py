"""Choosing the features that labels are judged by: the class token, or the middle blocks too."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from cleanlab_cs.models import ranks
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.progress import Observer
from cleanlab_cs.training.sampling import halves
from cleanlab_cs.verdicts.comparison import clearly_better
from cleanlab_cs.verdicts.features import normalised, side_by_side
from cleanlab_cs.verdicts.pictures import Pictures, pictures_of

_WEIGHT = 0.7  # of the middle blocks; from 0.5 to 1.4, all do about as well on EuroSAT
_TRIED_ON, _A_CLASS = 3000, 20  # pictures


def mix_features(
    data: EmbeddedDataset, screened: Screened, work: Path, observer: Observer
) -> tuple[EmbeddedDataset, Screened]:
    """After screening, since copies on both sides of the trial would favour the middle blocks."""
    plain, middle = data.embeddings.plain, data.embeddings.middle[: len(data.rows)]

    def mixed() -> tuple[np.ndarray, Pictures] | None:
        pool, most = screened.pool(data), max(_TRIED_ON, _A_CLASS * len(data.classes))
        rows = np.sort(np.random.default_rng(0).permutation(pool)[:most])
        trial = side_by_side(plain[rows], middle[rows], _WEIGHT, work / "trial")
        labels = screened.labels[rows]
        sides = halves(np.arange(len(rows)), labels, 0)
        if not clearly_better(
            normalize(trial - trial.mean(0)), data.features[rows], labels, *sides
        ):
            return None
        features = normalised(side_by_side(plain, middle, _WEIGHT, work / "mixed"))
        return features, pictures_of(features, screened.original)

    if not middle.size or (chosen := ranks.on_rank_zero(mixed)) is None:
        return data, screened
    observer.notice(
        "The backbone's middle blocks tell these classes apart better, so they judge too."
    )
    return replace(data, features=chosen[0], mixed=True), replace(screened, pictures=chosen[1])
