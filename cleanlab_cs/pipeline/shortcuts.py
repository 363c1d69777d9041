"""Looking for shortcuts: ways to tell the classes apart without looking at the subject."""

from dataclasses import replace

import numpy as np
import torch

from cleanlab_cs.dataset.arrays import release
from cleanlab_cs.methods.cs_isolate import CSIsolate
from cleanlab_cs.models import augment
from cleanlab_cs.models.devices import as_images
from cleanlab_cs.models.randomness import own_generator
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.networks import FirstNetwork
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.reports.findings import Findings
from cleanlab_cs.verdicts.shortcuts.judge import judge_shortcuts
from cleanlab_cs.verdicts.shortcuts.style import StyleScore, style_score

_STYLE_SAMPLE, _STYLE_SAMPLE_A_CLASS = 2000, 10


def find(
    data: EmbeddedDataset, issues: ImageIssues, network: FirstNetwork, findings: Findings
) -> Findings:
    """Only the training rows count: they are what a model learns from, and hold no spare copies."""
    rows = issues.train_rows[data.labels[issues.train_rows] >= 0]
    return replace(
        findings,
        shortcuts=judge_shortcuts(data.measures, data.labels, rows),
        style=_style(data, rows, network),
    )


@torch.no_grad()
def _style(data: EmbeddedDataset, rows: np.ndarray, network: FirstNetwork) -> StyleScore | None:
    if not (state := network.style_weights):
        return None
    width, classes = state["content_log_variance.weight"].shape[1], len(data.classes)
    with own_generator():
        isolate = CSIsolate(network.recipe, width, classes, len(state["own_id"])).eval()
    isolate.load_state_dict(state)
    most = max(_STYLE_SAMPLE, _STYLE_SAMPLE_A_CLASS * classes)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    size = network.recipe.architecture.copy_size
    batches = torch.from_numpy(data.embeddings.pixels[rows]).split(256)
    release(data.embeddings.pixels)
    factors = [isolate.style(augment.small_copy(as_images(batch), size)) for batch in batches]
    return style_score(torch.cat(factors).numpy(), data.labels[rows])
