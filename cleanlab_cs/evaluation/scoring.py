"""A report against the true labels. A positive is a wrong label, and shares run from 0 to 1."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score


@dataclass(frozen=True, kw_only=True)
class Scores:
    """A share of nothing, such as precision with no flags, is `None`."""

    images: int
    wrong: int
    flagged: int
    precision: float | None
    recall: float | None
    f1: float | None
    average_precision: float | None
    calibration_error: float
    noise_rate: float
    estimated_noise_rate: float
    given_accuracy: float
    corrected_accuracy: float
    confident_precision: float | None  # the papers' measures: here a positive is a right label
    confident_recall: float | None


def score_report(report: pd.DataFrame, truth: np.ndarray) -> Scores:
    """`report` holds judged rows only, and `truth` their true labels."""
    wrong = report["given_label"].to_numpy() != truth
    flagged, confident = (report[name].to_numpy(bool) for name in ("is_label_issue", "confident"))
    chances, found = report["error_probability"].to_numpy(), (wrong & flagged).sum()
    return Scores(
        images=len(report),
        wrong=int(wrong.sum()),
        flagged=int(flagged.sum()),
        precision=_share(found, flagged.sum()),
        recall=_share(found, wrong.sum()),
        f1=f1_score(flagged, wrong),
        average_precision=float(average_precision_score(wrong, chances)) if wrong.any() else None,
        calibration_error=calibration_error(chances, wrong),
        noise_rate=float(wrong.mean()),
        estimated_noise_rate=float(chances.mean()),
        given_accuracy=float(1 - wrong.mean()),
        corrected_accuracy=float((report["predicted_label"].to_numpy() == truth).mean()),
        confident_precision=_share((confident & ~wrong).sum(), confident.sum()),
        confident_recall=_share((confident & ~wrong).sum(), (~wrong).sum()),
    )


def f1_score(flagged: np.ndarray, wrong: np.ndarray) -> float | None:
    return _share(2 * (flagged & wrong).sum(), flagged.sum() + wrong.sum())


def calibration_error(chances: np.ndarray, wrong: np.ndarray, bins: int = 10) -> float:
    """The gap between stated and observed error rates in equal bins, weighted by their images."""
    which = np.minimum((chances * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, chances - wrong)).sum() / len(chances))


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
