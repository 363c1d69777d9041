"""How much the classes overlap, and whether the errors look like people's."""

import numpy as np

from cleanlab_cs.verdicts.labels.predictions.clusters import Clusters
from cleanlab_cs.verdicts.labels.predictions.model import updated_rates
from cleanlab_cs.verdicts.labels.predictions.rows import Rows, doubt_of

# The inverse temperature grows over the second range as the excess doubt grows over the first.
_EXCESS_DOUBT, _INVERSE_TEMPERATURE = (3.5, 8.5), (1, 6)
_FEW_CLASSES, _VALLEY = 5, (1.12, 1.35)


def overlap_of(rows: Rows, scores: np.ndarray, rates: np.ndarray, clusters: Clusters) -> float:
    """The doubt that is left once the classes have been fitted as clusters of predictions."""
    soft = rows.posterior(scores, rates)
    for _ in range(6):
        scores = clusters.scores_with_sizes(soft)
        soft = rows.posterior(scores, rates)
        rates = updated_rates(rows, soft, rates)
    return doubt_of(scores)


def inverse_temperature(scores: np.ndarray, overlap: float, classes: int) -> float:
    """It is 1 for errors at random, and grows where they look like people's.

    People err on rows that look like the wrong class, and the fit takes those errors for overlap.
    It then has far more doubt than the clusters have.
    """
    doubt = doubt_of(scores)
    # The ratio is higher among many classes, whatever their labels.
    excess_doubt = (doubt + 0.004) / (overlap + 0.004) / (classes / 10) ** 0.2
    factor = np.interp(excess_doubt, _EXCESS_DOUBT, _INVERSE_TEMPERATURE)
    if classes <= _FEW_CLASSES:
        # A flexible classifier levels off at the error rate, which makes clusters too. So there
        # must also be a valley between them. This ratio is 1 if there is none.
        valley = (doubt + 1e-3) / (4 * doubt_of(4 * scores) + 1e-3)
        factor = min(factor, np.interp(valley, _VALLEY, (1.5, _INVERSE_TEMPERATURE[1])))
    return float(factor)
