"""DivideMix's split: a two-component Gaussian mixture over the images' losses."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

_FITTED_ON = 5000  # evenly spaced quantiles stand for a larger set
_CLASS_FLOOR = 0.25  # a rule of thumb: every class keeps this share of its labels


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """Two Gaussians fitted to the losses, scaled to 0..1. The one of low losses comes first."""

    scaled: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    clean_probability: np.ndarray  # for each image; the paper calls it w

    def described(self) -> dict[str, list[float]]:
        """The components, and a histogram of what they were fitted to."""
        shown = {"weights": self.weights, "means": self.means, "deviations": self.deviations}
        shown["histogram"] = np.histogram(self.scaled, 50, (0, 1))[0]
        return {name: values.tolist() for name, values in shown.items()}


def fit_mixture(losses: np.ndarray) -> Mixture:
    # Clipped, or one extreme loss would squeeze all others below the variance floor.
    low, high = losses.min(), np.quantile(losses, 0.999)
    scaled = np.clip((losses.astype(np.float64) - low) / max(high - low, 1e-8), 0, 1)
    sample = np.sort(scaled)[:: -(-len(scaled) // _FITTED_ON), None]
    model = GaussianMixture(2, max_iter=10, tol=1e-2, reg_covar=5e-4, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # ten iterations are the method's own limit
        model.fit(sample)
    order = model.means_[:, 0].argsort(kind="stable")
    # With unequal variances, the wider Gaussian wins in both tails. The probability is therefore
    # forced never to rise as the loss grows.
    grid = np.linspace(0, 1, 1001)
    posterior = model.predict_proba(grid[:, None])[:, order[0]]
    peak = int(posterior[grid <= model.means_[order[0], 0] + 1e-3].argmax())
    posterior[:peak] = posterior[peak]
    posterior = np.minimum.accumulate(posterior) if scaled.any() else np.ones_like(grid)
    return Mixture(
        scaled=scaled,
        weights=model.weights_[order],
        means=model.means_[order, 0],
        deviations=np.sqrt(model.covariances_[order, 0, 0]),
        clean_probability=np.interp(scaled, grid, posterior),
    )


def with_class_floor(mixture: Mixture, labels: np.ndarray, threshold: float) -> np.ndarray:
    """The clean probabilities, raised so that the best quarter of every class counts as clean.

    Rare and hard classes have high losses throughout, and would otherwise never be learnt.
    """
    best, clean = best_of_each_class(mixture.scaled, labels), mixture.clean_probability
    return np.where(best & (clean <= threshold), (1 + threshold) / 2, clean)


def best_of_each_class(losses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    by_class = pd.Series(losses).groupby(labels)
    floor = np.ceil(_CLASS_FLOOR * by_class.transform("size"))
    return (by_class.rank(method="first") <= floor).to_numpy()


def mixture_split(
    losses: np.ndarray, agrees: np.ndarray, labels: np.ndarray, threshold: float
) -> np.ndarray:
    clean = [with_class_floor(fit_mixture(own), labels, threshold) for own in losses]
    return np.mean(clean, axis=0) > threshold
