"""The ways in which the papers make labels wrong. Labels are class indices."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import truncnorm

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError

NOISES = ("idn", "symmetric", "pair")
_RATE_DEVIATION = 0.1


def symmetric(
    labels: np.ndarray, classes: int, rate: float, rng: np.random.Generator
) -> np.ndarray:
    """With probability `rate`, one of the other classes."""
    other = (labels + rng.integers(1, classes, len(labels))) % classes
    return np.where(rng.random(len(labels)) < rate, other, labels)


def pair(labels: np.ndarray, classes: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """With probability `rate`, the next class."""
    return np.where(rng.random(len(labels)) < rate, (labels + 1) % classes, labels)


def instance_dependent(
    labels: np.ndarray, classes: int, rate: float, rng: np.random.Generator, pixels: np.ndarray
) -> np.ndarray:
    """Xia et al. (2020): a random projection of the image's own 0..255 `pixels` picks the class.

    Each image has its own rate, from a normal cut to 0..1, so the realised rate is higher than
    a small `rate`. Zero means no noise.
    """
    if rate == 0:
        return labels.copy()
    low, high = -rate / _RATE_DEVIATION, (1 - rate) / _RATE_DEVIATION
    own_rates = truncnorm.rvs(low, high, rate, _RATE_DEVIATION, len(labels), random_state=rng)
    flat, other = pixels.reshape(len(labels), -1), labels.copy()
    for true_class in range(classes):
        projection = rng.standard_normal((flat.shape[1], classes), np.float32)
        members = np.flatnonzero(labels == true_class)
        for rows in (members[part] for part in chunks(len(members))):
            # The largest of scores plus Gumbel noise is a draw from their softmax.
            scores = flat[rows] @ projection + rng.gumbel(size=(len(rows), classes))
            scores[:, true_class] = -np.inf
            other[rows] = scores.argmax(1)
    return np.where(rng.random(len(labels)) < own_rates, other, labels)


def with_junk(
    manifest: Manifest, strangers: Manifest, rate: float, rng: np.random.Generator
) -> tuple[Manifest, Manifest]:
    """Add images from `strangers` until they are the share `rate` of the whole.

    In the first manifest they have random labels. In the second, the truth, they have none.
    """
    usable, offered = (
        manifest.rows[manifest.rows["status"] == "ok"],
        np.flatnonzero(strangers.present()),
    )
    wanted = round(len(usable) * rate / max(1 - rate, 1e-9))
    if wanted > len(offered):
        raise InputError(
            f"--rate {rate} needs {wanted:,} images of junk, and {strangers.source} has "
            f"{len(offered):,}. Give more, or a lower rate."
        )
    store, hosts = strangers.images(), usable.sample(wanted, replace=True, random_state=rng)
    files = [str(store.location(image)) for image in rng.choice(offered, wanted, replace=False)]
    rows = pd.concat([manifest.rows, hosts.assign(path=files, file=files)], ignore_index=True)
    planted = replace(manifest, rows=rows, extra=manifest.extra.reindex(rows.index, fill_value=""))
    return planted, planted.assign(label=rows["label"].mask(rows.index >= len(manifest.rows), ""))
