"""Choosing the features to judge and classify by: the class token, or the middle blocks too."""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.models import ranks
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import Observer
from cleanlab_cs.training.sampling import halves
from cleanlab_cs.verdicts.features.groups import DuplicateGroups, duplicate_groups
from cleanlab_cs.verdicts.features.mixing import Mixer, mixer_of, weighted
from cleanlab_cs.verdicts.features.selection import clearly_better

_TRIED_ON, _A_CLASS = 3000, 20  # the images in the trial: this many in all, or for each class


def choose(
    data: EmbeddedDataset, issues: ImageIssues, observer: Observer
) -> tuple[EmbeddedDataset, ImageIssues]:
    """This follows screening, as copies in both halves of the trial would favour the blocks."""

    def mixed() -> tuple[Mixer, np.ndarray, DuplicateGroups] | None:
        mixer = helpful_mixer(data.embeddings, data.features, issues.labels, issues.train_rows)
        if mixer is None:
            return None
        features = mixer(data.embeddings.plain, data.embeddings.middle)
        return mixer, features, duplicate_groups(features, issues.copies.representative)

    if (chosen := ranks.on_rank_zero(mixed)) is None:
        return data, issues
    observer.notice(
        "The backbone's middle blocks tell these classes apart better, so they judge too."
    )
    mixer, features, groups = chosen
    return replace(data, features=features, mixer=mixer), replace(issues, groups=groups)


def helpful_mixer(
    embeddings: Embeddings, features: np.ndarray, labels: np.ndarray, train_rows: np.ndarray
) -> Mixer | None:
    """A mixer, if the middle blocks predict the labels clearly better than `features` alone."""
    if not embeddings.middle.size:
        return None
    most = max(_TRIED_ON, _A_CLASS * (labels[train_rows].max() + 1))
    rows = np.sort(np.random.default_rng(0).permutation(train_rows)[:most])
    trial = weighted(embeddings.plain[rows], embeddings.middle[rows])[0]
    sides = halves(np.arange(len(rows)), labels[rows], 0)
    if not clearly_better(normalize(trial - trial.mean(0)), features[rows], labels[rows], *sides):
        return None
    return mixer_of(embeddings.plain, embeddings.middle)
