"""What the trained networks say of every image, as plain arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from cleanlab_cs.dataset.arrays import on_disk, release
from cleanlab_cs.methods.codivide import Mixture, fit_mixture
from cleanlab_cs.methods.parts import Selection
from cleanlab_cs.training.trainer import Trainer, scan


@dataclass(frozen=True, kw_only=True)
class Readout:
    content: np.ndarray  # the first network's content factor of each image
    model_class: np.ndarray  # the class that the first network predicts
    candidates: np.ndarray  # N × K: each image's own label, and its likeliest other classes
    scores: np.ndarray  # N × K: their log-probabilities, averaged over the networks
    clean_probability: np.ndarray  # NaN for an image with no label
    confident: np.ndarray
    mixture: Mixture  # fitted to the first network's losses


def read_out(
    trainer: Trainer,
    selection: Selection,
    given: np.ndarray,
    held: np.ndarray,
    width: int,
    file: Path,
) -> Readout:
    """Candidates include each image's class in `given` and in `trainer.labels`.

    The labels of rows in the mask `held` have no bearing on the other rows. The content
    factors go in `file`.
    """
    count, width = len(given), min(width, trainer.classes)
    content = on_disk(file, np.float32, (count, trainer.recipe.architecture.content_size))
    model_class, candidates = np.empty(count, int), np.empty((count, width), int)
    scores = np.empty((count, width), np.float32)
    losses = np.empty((len(trainer.learners), count), np.float32)
    wanted = torch.stack([trainer.labels, torch.tensor(given)], dim=1)
    readers = [trainer.predict(learner, torch.arange(count)) for learner in trainer.learners]
    part = slice(0, 0)
    for outputs in zip(*readers, strict=True):
        factors = outputs[0][0]
        part = slice(part.stop, part.stop + len(factors))
        each = torch.stack([logits for _, logits in outputs]).log_softmax(2).cpu()
        mean, columns = each.mean(0), wanted[part].clamp(min=0)
        best = mean.scatter_add(1, columns, 1e6 * (wanted[part] >= 0)).topk(width).indices
        content[part], model_class[part] = factors.cpu().numpy(), each[0].argmax(1).numpy()
        candidates[part], scores[part] = best.numpy(), mean.gather(1, best).numpy()
        losses[:, part] = -each[:, torch.arange(len(mean)), columns[:, 0]].numpy()
        release(content)

    labels, threshold = trainer.labels.numpy(), trainer.recipe.label_selection.threshold
    clean, selected, labelled = np.full(count, np.nan), np.zeros(count, bool), labels >= 0
    for rows in [labelled, labelled & ~held] if (labelled & held).any() else [labelled]:
        mixtures = [fit_mixture(own) for own in losses[:, rows]]
        clean[rows] = np.mean([mixture.clean_probability for mixture in mixtures], axis=0)
        agrees = model_class[rows] == labels[rows]
        selected[rows] = selection.split(losses[:, rows], agrees, labels[rows], threshold)
    return Readout(
        content=content,
        model_class=model_class,
        candidates=candidates,
        scores=scores,
        clean_probability=clean,
        confident=selected | trainer.trusted.numpy(),
        mixture=mixtures[0],
    )


def trunk_features(
    trainer: Trainer, width: int, file: Path, networks: int | None = None, test: bool = False
) -> np.ndarray:
    """N × (networks · width), on disk: each network's features at unit length, side by side."""
    classifiers = [learner.eval().classifier for learner in trainer.learners[:networks]]
    source = trainer.eval_set if test and trainer.eval_set else trainer
    rows = torch.arange(len(source.labels))
    features, done = on_disk(file, np.float32, (len(rows), len(classifiers) * width)), 0

    def side_by_side(images: torch.Tensor) -> torch.Tensor:
        return torch.cat([F.normalize(each.features(images)) for each in classifiers], dim=1)

    for batch in scan(source.inputs, rows, side_by_side):
        features[done : done + len(batch)], done = batch.cpu().numpy(), done + len(batch)
        release(features)
    return features
