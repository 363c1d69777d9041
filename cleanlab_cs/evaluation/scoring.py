"""Scores a report against the true labels. A positive is a wrong label, and shares are 0 to 1."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from cleanlab_cs.reports.columns import is_true


@dataclass(frozen=True, kw_only=True)
class Scores:
    """A score with a denominator of zero, such as the precision of no flags, is `None`."""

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


@dataclass(frozen=True, kw_only=True)
class JunkScores(Scores):
    """With `--junk`. Here a positive is an image of none of the classes."""

    off_topic: int
    off_topic_flagged: int
    off_topic_precision: float | None
    off_topic_recall: float | None
    off_topic_f1: float | None
    off_topic_average_precision: float | None


def score_with_junk(report: pd.DataFrame, truth: np.ndarray) -> JunkScores:
    junk, flagged = truth == "", is_true(report["is_off_topic"]).to_numpy()
    chances = report["off_topic_probability"].fillna(0).to_numpy()
    return JunkScores(
        **asdict(score_report(report, truth)),
        off_topic=int(junk.sum()),
        off_topic_flagged=int(flagged.sum()),
        off_topic_precision=_share((junk & flagged).sum(), flagged.sum()),
        off_topic_recall=_share((junk & flagged).sum(), junk.sum()),
        off_topic_f1=f1_score(flagged, junk),
        off_topic_average_precision=float(average_precision_score(junk, chances))
        if junk.any()
        else None,
    )


def score_report(report: pd.DataFrame, truth: np.ndarray) -> Scores:
    """`report` holds judged rows only, and `truth` their true labels, empty for junk."""
    wrong = report["given_label"].to_numpy() != truth
    flagged, confident = (report[name].to_numpy(bool) for name in ("is_label_issue", "confident"))
    chances, found = report["error_probability"].to_numpy(), (wrong & flagged).sum()
    corrected = report["predicted_label"]
    if "is_off_topic" in report:
        corrected = corrected.mask(is_true(report["is_off_topic"]), "")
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
        corrected_accuracy=float((corrected.to_numpy() == truth).mean()),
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
