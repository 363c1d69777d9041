"""Two fits from different starts, and the choice between them.

A classifier learns errors that favour one wrong label. A fit that starts from scattered errors then
takes those for overlap, and never finds its way out. So a second fit starts from the clusters.
"""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.labels.predictions.clusters import Clusters, whitened
from cleanlab_cs.verdicts.labels.predictions.model import (
    Model,
    fit,
    updated_rates,
    with_destinations,
)
from cleanlab_cs.verdicts.labels.predictions.rows import Rows, standardised

# The `offset_spread` and `rate_spread` of each fit. Systematic errors differ more between classes.
_SCATTERED_SPREADS, _SYSTEMATIC_SPREADS = (0.3, 0.5), (1, 0.8)
_CLUSTER_ROUNDS = 8
# The second fit has more freedom, so its cost must be lower by this much for each class.
_MARGIN = 3


class Fit(NamedTuple):
    rows: Rows  # with the destinations and the last signal that belong to the model
    model: Model
    clusters: Clusters  # the source of that signal


def first_model(rows: Rows) -> Model:
    """It takes all wrong labels to be equally likely, and needs no clusters."""
    offsets, deviations = np.zeros((2, rows.classes))
    return fit(rows.sample(), Model(-1.5, np.r_[1, 2, 0], offsets, deviations, *_SCATTERED_SPREADS))


def best_fit(rows: Rows, first: Model, logs: np.ndarray, clusters: Clusters) -> Fit:
    scattered = _refined(rows, first, first.scores(rows), clusters)
    systematic = _from_clusters(rows, Clusters(whitened(logs), rows))
    gain = scattered.model.cost - systematic.model.cost
    return systematic if gain > _MARGIN * rows.classes else scattered


def _from_clusters(rows: Rows, clusters: Clusters) -> Fit:
    """It starts with sharp scores and many errors, and lets the clusters settle before it fits."""
    offsets, deviations = np.zeros((2, rows.classes))
    start = Model(0, np.r_[1, 3, 0], offsets, deviations, *_SYSTEMATIC_SPREADS)
    scores, rates = start.scores(rows), start.rates
    for _ in range(_CLUSTER_ROUNDS):
        rows = with_destinations(rows, scores, rates)
        soft = rows.posterior(scores, rates)
        scores, rates = clusters.scores_with_sizes(soft), updated_rates(rows, soft, rates)
    return _refined(rows, start, scores, clusters)


def _refined(rows: Rows, model: Model, scores: np.ndarray, clusters: Clusters) -> Fit:
    """Learn the destinations and the clusters, which are the last signal, and fit again."""
    rows = rows._replace(signals=rows.signals.copy())
    for _ in range(2):
        rows = with_destinations(rows, scores, model.rates)
        rows.signals[-1] = standardised(clusters.scores(rows.posterior(scores, model.rates)))
        model = fit(rows.sample(), model)
        scores = model.scores(rows)
    return Fit(rows, model, clusters)
