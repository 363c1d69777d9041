"""Which rows go into which batch, and which are kept back."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cleanlab_cs.models import ranks


def shuffled_batches(rows: Tensor, steps: int, size: int) -> list[Tensor]:
    """`steps` batches, going round this rank's share of `rows` as often as that takes."""
    if not len(rows):
        return [rows] * steps
    # Interleaved, since rows often come sorted by class.
    rows = rows[ranks.index() % len(rows) :: ranks.count()]
    size = min(size, len(rows))
    rounds = [rows[torch.randperm(len(rows))] for _ in range(-(-steps * size // len(rows)))]
    return list(torch.cat(rounds)[: steps * size].split(size))


def hold_out(rows: Tensor, labels: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    """Nine tenths of `rows`, and a tenth of each class of four or more. The tenth may be empty."""
    shuffled = rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))]
    place = pd.Series(labels[shuffled].numpy()).groupby(labels[shuffled].numpy()).cumcount()
    held = torch.tensor((place % 10 == 3).to_numpy())
    return shuffled[~held].sort().values, shuffled[held].sort().values


def halves(rows: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` at random into two parts, each with half of every class."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return np.sort(by_class[::2]), np.sort(by_class[1::2])
