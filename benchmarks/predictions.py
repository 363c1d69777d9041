"""`find_label_issues` on `pred_probs` alone: its calibration, and its ranking against sorting.

The numbers in `verdicts/labels/predictions/` were chosen on cases 0 to 399. By default this
measures the next 400.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import cleanlab_cs
from benchmarks.prediction_sets import Labelled, draw, image_sets, probabilities
from cleanlab_cs.evaluation.scoring import calibration_error
from cleanlab_cs.progress import QUIET

_HEAVY = 0.25  # the share of wrong labels from which a case is listed apart


def measure(labelled: Labelled, chances: np.ndarray) -> dict[str, float]:
    """Percentages. A gain is over sorting by the given label's probability."""
    given, wrong = labelled.given, labelled.given != labelled.truth
    table = cleanlab_cs.find_label_issues(given, pred_probs=chances, observer=QUIET)
    stated = table["error_probability"].fillna(0).to_numpy()
    flagged, by_sorting = stated > 0.5, -chances[np.arange(len(given)), given]
    error = calibration_error(stated, wrong)
    shares = {"calibration error": error, "within 3": error <= 0.03, "flagged": flagged.mean()}
    if flagged.sum() >= 10:
        shares |= {"stated": stated[flagged].mean(), "precision": wrong[flagged].mean()}
    if wrong.sum() >= 3:
        for name, score in (("AP", average_precision_score), ("AUROC", roc_auc_score)):
            shares[f"{name} gain"] = score(wrong, stated) - score(wrong, by_sorting)
        shares["AP over 1 behind"] = shares["AP gain"] < -0.01
    return {name: 100 * float(share) for name, share in shares.items()}


def describe(labelled: Labelled, classifier: str) -> dict[str, object]:
    errors = {"none": "none", "people": "people's"}.get(labelled.noise)
    heavy = np.mean(labelled.given != labelled.truth) >= _HEAVY
    return {
        "errors": errors or ("planted, heavy" if heavy else "planted"),
        "noise": labelled.noise,
        "classes": labelled.truth.max() + 1,
        "votes": classifier in ("neighbours", "forest"),
        "classifier": classifier,
        "source": labelled.source,
    }


def report(cases: pd.DataFrame) -> None:
    planted, heavy = (cases[cases["errors"] == kind] for kind in ("planted", "planted, heavy"))
    for title, part, by in (
        ("All cases", cases, ["votes", "errors"]),
        ("Planted errors, no votes", planted[~planted["votes"]], ["classes"]),
        ("Heavy planted errors, no votes", heavy[~heavy["votes"]], ["classes", "noise"]),
        ("Planted errors", planted, ["classifier"]),
        ("All cases", cases, ["classes"]),
        ("All cases", cases, ["errors", "source"]),
    ):
        groups = part.groupby(by)
        means = groups[list(part.select_dtypes(float))].mean().round(1)
        print(f"\n{title}\n{means.assign(cases=groups.size()).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", nargs=2, type=int, default=(400, 800), metavar=("FROM", "TO"))
    args = parser.parse_args()
    sets, cases = image_sets(args.data.resolve()), []
    for number in range(*args.cases):
        labelled, classifier = draw(number, sets)
        chances = probabilities(labelled, classifier)
        cases.append(describe(labelled, classifier) | measure(labelled, chances))
    report(pd.DataFrame(cases))


if __name__ == "__main__":
    main()
