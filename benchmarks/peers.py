"""cleanlab on the same features, and cleanvision on the same files, at their defaults."""

import contextlib
import io
import warnings

import numpy as np
import pandas as pd
from cleanlab import Datalab
from cleanlab.filter import find_label_issues
from cleanvision import Imagelab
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


def outliers(features: np.ndarray) -> Flags:
    issues = _from_features(features, "outlier")
    return issues["is_outlier_issue"].to_numpy(), 1 - issues["outlier_score"].to_numpy()


def near_duplicates(features: np.ndarray) -> pd.Series:
    """A number shared by each group, or NaN."""
    sets = _from_features(features, "near_duplicate")["near_duplicate_sets"]
    return pd.Series([min(row, *others) if len(others) else np.nan for row, others in sets.items()])


def cleanvision(paths: list[str]) -> pd.DataFrame:
    """Each file's duplicate `group`, and whether it has a `defect`. Greyscale counts as none."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        lab = Imagelab(filepaths=paths, verbose=False)
        lab.find_issues(verbose=False, n_jobs=1)
    kinds = ["blurry", "dark", "light", "low_information", "odd_size", "odd_aspect_ratio"]
    groups = [*lab.info["exact_duplicates"]["sets"], *lab.info["near_duplicates"]["sets"]]
    numbers = {path: number for number, group in enumerate(groups) for path in group}
    defect = lab.issues[[f"is_{kind}_issue" for kind in kinds]].any(axis=1)
    return pd.DataFrame(
        {"group": pd.Series(paths).map(numbers), "defect": defect[paths].to_numpy()}
    )


def _from_features(features: np.ndarray, kind: str) -> pd.DataFrame:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        lab = Datalab({"row": np.arange(len(features))})
        lab.find_issues(features=features, issue_types={kind: {}})
    return lab.get_issues(kind)
