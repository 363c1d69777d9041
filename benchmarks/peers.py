"""cleanlab on the same features, in its two usual ways."""

import contextlib
import io
import warnings

import numpy as np
from cleanlab import Datalab
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

Flags = tuple[np.ndarray, np.ndarray]  # whether each label is flagged, and how suspect it is


def datalab(features: np.ndarray, labels: np.ndarray) -> Flags:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        lab = Datalab({"label": labels}, label_name="label")
        lab.find_issues(features=features, issue_types={"label": {"clean_learning_kwargs": {}}})
    issues = lab.get_issues("label")
    return issues["is_label_issue"].to_numpy(), 1 - issues["label_score"].to_numpy()


def tuned_probe(features: np.ndarray, labels: np.ndarray) -> Flags:
    return confident_learning(probe_probabilities(features, labels), labels)


def probe_probabilities(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From a five-fold logistic regression, its penalty chosen by log loss."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        options = [
            cross_val_predict(
                LogisticRegression(C=c), features, labels, cv=folds, method="predict_proba"
            )
            for c in (0.3, 1, 3, 10)
        ]
    return min(options, key=lambda option: log_loss(labels, option))


def confident_learning(chances: np.ndarray, labels: np.ndarray) -> Flags:
    flagged = find_label_issues(labels, chances, n_jobs=1)
    return flagged, 1 - chances[np.arange(len(labels)), labels]
