"""What the trained networks say of every image, as plain arrays."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from cleanlab_cs.methods.codivide import Mixture, fit_mixture, with_class_floor
from cleanlab_cs.training.inputs import Inputs
from cleanlab_cs.training.loop import Training


@dataclass(frozen=True, kw_only=True)
class Readout:
    content: np.ndarray  # the first network's factors
    model_class: np.ndarray  # and its answer
    candidates: np.ndarray  # N × K: the pair's likeliest classes, and those asked for
    scores: np.ndarray  # their mean log-probabilities
    clean_probability: np.ndarray  # NaN with no label
    confident: np.ndarray
    mixture: Mixture  # the first network's


def read_out(training: Training, given: np.ndarray, width: int) -> Readout:
    """Candidates include each image's class in `given` and in `training.labels`."""
    count, width = len(given), min(width, training.classes)
    content = np.empty((count, training.recipe.content_size), np.float32)
    model_class, candidates = np.empty(count, int), np.empty((count, width), int)
    scores, losses = np.empty((count, width), np.float32), np.empty((count, 2), np.float32)
    wanted = torch.stack([training.labels, torch.tensor(given)], dim=1)
    readers = [training.read(learner, torch.arange(count)) for learner in training.learners]
    part = slice(0, 0)
    for (factors, first), (_, second) in zip(*readers, strict=True):
        part = slice(part.stop, part.stop + len(first))
        each = torch.stack([first, second]).log_softmax(2).cpu()
        pair, columns = each.mean(0), wanted[part].clamp(min=0)
        best = pair.scatter_add(1, columns, 1e6 * (wanted[part] >= 0)).topk(width).indices
        content[part], model_class[part] = factors.cpu().numpy(), each[0].argmax(1).numpy()
        candidates[part], scores[part] = best.numpy(), pair.gather(1, best).numpy()
        losses[part] = -each[:, torch.arange(len(pair)), columns[:, 0]].T.numpy()

    labels, threshold = training.labels.numpy(), training.recipe.threshold
    labelled = labels >= 0
    mixtures = [fit_mixture(column) for column in losses[labelled].T]
    clean, floored = np.full(count, np.nan), np.zeros(count)
    clean[labelled] = np.mean([mixture.clean_probability for mixture in mixtures], axis=0)
    floored[labelled] = np.mean(
        [with_class_floor(m, labels[labelled], threshold) for m in mixtures], 0
    )
    return Readout(
        content=content,
        model_class=model_class,
        candidates=candidates,
        scores=scores,
        clean_probability=clean,
        confident=(floored > threshold) | training.trusted.numpy(),
        mixture=mixtures[0],
    )


def classify(training: Training, inputs: Inputs, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Other images' classes: by the first network, and by the sum of both networks' logits."""
    elsewhere = replace(training, inputs=inputs)
    readers = [elsewhere.read(learner, torch.arange(count)) for learner in training.learners]
    answers = [
        torch.stack([first.argmax(1), (first + second).argmax(1)])
        for (_, first), (_, second) in zip(*readers, strict=True)
    ]
    alone, together = torch.cat(answers, dim=1).cpu().numpy()
    return alone, together
