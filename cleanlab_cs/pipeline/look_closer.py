"""`--thorough`: the larger backbone embeds the pictures that it may change the verdict on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cleanlab_cs.embedding.embedder import Embedder
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone, thorough_backbone
from cleanlab_cs.pipeline import blind
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.first_ranking import hasty_verdicts
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.closer_look import CloserLook, worth_a_look
from cleanlab_cs.verdicts.features import normaliser_of, side_by_side
from cleanlab_cs.verdicts.label_issues import Verdicts

_FIRST_WEIGHT = 0.5  # of the first backbone's features, beside the larger one's
_NOISY = 0.05  # of the training labels, flagged by the first ranking


def hasty_errors(data: EmbeddedDataset, screened: Screened, hasty: Verdicts) -> np.ndarray:
    """The first ranking's, but for training rows without the held-out labels."""

    def on_rows(rows: np.ndarray | None) -> Verdicts:
        return hasty if rows is None else hasty_verdicts(data, screened, rows)

    held = blind.held_mask(data)
    return ranks.on_rank_zero(lambda: blind.verdicts_by_side(on_rows, held).error_probability)


def larger_if_noisy(
    data: EmbeddedDataset,
    error: np.ndarray,
    first: Backbone,
    settings: Settings,
    observer: Observer,
) -> Backbone | None:
    """Where `clean` is about to change many labels, better evidence is worth its time."""
    judged = error[~blind.held_mask(data) & ~np.isnan(error)]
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


def look_closer(
    data: EmbeddedDataset,
    screened: Screened,
    error: np.ndarray,
    larger: Backbone,
    settings: Settings,
    cache: Path,
    work: Path,
    observer: Observer,
) -> EmbeddedDataset:
    held, picture = blind.held_mask(data), screened.pictures.of_row

    def worthwhile(side: np.ndarray) -> np.ndarray:
        labelled = np.flatnonzero(side & (screened.labels >= 0))
        one_of_each = labelled[np.unique(picture[labelled], return_index=True)[1]]
        return one_of_each[worth_a_look(error[one_of_each], len(data.classes))]

    # Each side has its own share of the looks, and the training side's set the features' scale.
    training = worthwhile(~held)
    rows = np.r_[training, worthwhile(~blind.has_training_file(screened.pictures, held))]
    every, device = data.embeddings.images, torch.device(settings.device)
    keys = every.cache_keys(data.rows["digest"])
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
    place = np.full(len(screened.pictures.first), -1)
    place[picture[rows]] = np.arange(len(rows))
    return replace(data, closer=CloserLook(features, place[picture]))
