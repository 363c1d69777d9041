"""`find_label_issues` against the audit on its features, and against cleanlab on probabilities."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cleanlab_cs
from benchmarks import peers
from benchmarks.cases import CASES, read_rows
from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts.labels.initial_scores import candidate_count

_CASES = ("aggregate-10k", "worst-10k", "woof-noisy25", "cifar100n", "200-classes")


def audited(manifest: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """The report, with each row's `truth`, and the features, in one order."""
    with tempfile.TemporaryDirectory() as scratch:
        run = cleanlab_cs.audit(manifest, out=Path(scratch, "run"))
        report = run.report.sort_values("embedding_row", ignore_index=True)
        truth = read_rows(manifest.with_name("truth.csv")).set_index("path")["label"]
        report["truth"] = truth[[str(manifest.parent / path) for path in report["path"]]].to_numpy()
        return report, np.array(run.features, np.float32)


def two_hundred_classes(data: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """CIFAR-100N, with half of its images turned into a second hundred classes.

    Their features are rotated at random, so each hundred keeps its real overlap and errors.
    """
    report, features = audited(data / CASES["cifar100n"].manifest)
    turned = np.arange(len(report)) % 2 == 1
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(features.shape[1],) * 2))[0]
    features[turned] = features[turned] @ rotation
    report.loc[turned, ["given_label", "truth"]] += " 2"
    return report.drop(columns="is_label_issue"), features


def measure(report: pd.DataFrame, features: np.ndarray) -> dict[str, str]:
    labels, classes = pd.factorize(report["given_label"], sort=True)
    chances = peers.probe_probabilities(features, labels)

    def ours(**arrays: np.ndarray) -> pd.Series:
        return cleanlab_cs.find_label_issues(labels, **arrays)["is_label_issue"].fillna(False)

    flags = {
        "audit": report.get("is_label_issue"),
        "features": ours(features=features),
        "pred_probs": ours(pred_probs=chances),
        "both": ours(features=features, pred_probs=chances),
        "cleanlab": peers.confident_learning(chances, labels)[0],
    }
    wrong = (report["given_label"] != report["truth"]).to_numpy()
    return {
        "classes": len(classes),
        "candidates": min(len(classes), candidate_count(len(labels))),
    } | {
        name: f"{100 * f1_score(np.asarray(flagged, bool), wrong):.1f}"
        for name, flagged in flags.items()
        if flagged is not None
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", nargs="*", choices=[*CASES, _CASES[-1]], default=_CASES)
    args = parser.parse_args()
    for name in args.cases:
        data = args.data.resolve()
        arrays = (
            audited(data / CASES[name].manifest) if name in CASES else two_hundred_classes(data)
        )
        print(name, measure(*arrays), flush=True)


if __name__ == "__main__":
    main()
