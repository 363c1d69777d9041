"""`--thorough`: the larger backbone embeds the pictures that it may change the verdict on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cleanlab_cs.embedding.embedder import Embedder
from cleanlab_cs.errors import InputError
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.closer_look import CloserLook, worth_a_look
from cleanlab_cs.verdicts.features import normalised, side_by_side
from cleanlab_cs.verdicts.label_issues import Verdicts

_FIRST_WEIGHT = 0.5  # of the first backbone's features, beside the larger one's


def look_closer(
    data: EmbeddedDataset,
    screened: Screened,
    hasty: Verdicts,
    larger: Backbone,
    settings: Settings,
    cache: Path,
    work: Path,
    observer: Observer,
) -> EmbeddedDataset:
    labelled, picture = np.flatnonzero(screened.labels >= 0), screened.pictures.of_row
    one_of_each = labelled[np.unique(picture[labelled], return_index=True)[1]]
    rows = one_of_each[worth_a_look(hasty.error_probability[one_of_each], len(data.classes))]
    every, device = data.embeddings.images, torch.device(settings.device)
    keys = every.cache_keys(data.rows["digest"])
    embedder = Embedder(larger, device, every, keys, cache, observer, settings.switched_off)
    chosen = every.take(rows), [keys[row] for row in rows]
    second = embedder.embed(*chosen, work / "again", "Embedding for --thorough", "mirrored")
    if second.failures:
        raise InputError(f"Images under {data.manifest.root} changed. Repeat the command.")
    both = side_by_side(second.plain, data.features[rows], _FIRST_WEIGHT, work / "both")
    place = np.full(len(screened.pictures.first), -1)
    place[picture[rows]] = np.arange(len(rows))
    return replace(data, closer=CloserLook(normalised(both), place[picture]))
