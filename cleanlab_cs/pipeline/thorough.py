"""`--thorough`: a larger backbone embeds the images whose verdict it may change."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cleanlab_cs.embedding.embedder import Embedder
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone, thorough_backbone
from cleanlab_cs.pipeline import held_out_labels
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.judge import evidence_of
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.features.normalising import normaliser_of, side_by_side
from cleanlab_cs.verdicts.labels.constants import QUICK
from cleanlab_cs.verdicts.labels.evidence import ThoroughFeatures
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.labels.thorough import rows_to_embed

# Both were chosen by hand, on the noisy sets of docs/results.md.
_FIRST_WEIGHT = 0.5  # the first backbone's features count this much beside the larger one's
_NOISY = 0.05  # `clean` turns `--thorough` on if the first ranking flags this share of the labels


def embed_again(
    data: EmbeddedDataset,
    issues: ImageIssues,
    first_verdicts: LabelVerdicts,
    backbone: Backbone,
    larger: Backbone | None,
    settings: Settings,
    cache: Path,
    work: Path,
    observer: Observer,
) -> EmbeddedDataset:
    """If `larger` is None, it is loaded only if the first ranking finds many wrong labels."""
    held, group = held_out_labels.held_mask(data), issues.groups.of_row
    error = ranks.on_rank_zero(
        lambda: held_out_labels.verdicts_by_side(
            first_verdicts, evidence_of(data, issues), held, QUICK
        )
    ).error_probability
    if not (larger := larger or _larger_if_noisy(error[~held], backbone, settings, observer)):
        return data

    def chosen_from(side: np.ndarray) -> np.ndarray:
        labelled = np.flatnonzero(side & (issues.labels >= 0))
        one_of_each = labelled[np.unique(group[labelled], return_index=True)[1]]
        return one_of_each[rows_to_embed(error[one_of_each], len(data.classes))]

    # Training and held-out rows are chosen apart, and only training rows set the features' scale.
    training = chosen_from(~held)
    rows = np.r_[training, chosen_from(~held_out_labels.has_training_file(issues.groups, held))]
    every, keys, device = (
        data.embeddings.images,
        data.embeddings.keys,
        torch.device(settings.device),
    )
    embedder = Embedder(larger, device, every, keys, cache, observer, settings.switched_off)
    chosen = every.take(rows), [keys[row] for row in rows]
    second = embedder.embed(*chosen, work / "again", "Embedding for --thorough", "mirrored")
    if second.failures:
        raise InputError(f"Images under {data.manifest.root} changed. Repeat the command.")
    first = data.features[rows]
    both = side_by_side(second.plain, first, _FIRST_WEIGHT, work / "both", len(training))
    parts = np.split(both, [len(training)])
    normalise = normaliser_of(parts[0])
    features = np.concatenate([normalise(part) for part in parts])
    place = np.full(len(issues.groups.first), -1)
    place[group[rows]] = np.arange(len(rows))
    return replace(data, thorough=ThoroughFeatures(features, place[group]))


def _larger_if_noisy(
    error: np.ndarray, first: Backbone, settings: Settings, observer: Observer
) -> Backbone | None:
    """Where `clean` is about to change many labels, better evidence is worth its time."""
    judged = error[~np.isnan(error)]
    if (share := (judged > 0.5).mean()) < _NOISY:
        return None
    observer.notice(
        f"{share:.0%} of the labels look wrong, so a larger network will check the doubtful "
        "images. It is downloaded once (346 MB). --no-thorough leaves this step out."
    )
    try:
        return thorough_backbone(first, settings.device == "cpu")
    except InputError:
        observer.notice("The larger network could not be downloaded, so the audit goes on without.")
        return None
