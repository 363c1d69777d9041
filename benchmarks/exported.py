"""The exported classifier's accuracy on images whose labels were blanked, beside its rivals'."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import cleanlab_cs
from benchmarks.cases import read_rows, truth_of
from cleanlab_cs.progress import QUIET

CASES = {
    "woof-true": "imagewoof/truth.csv",
    "woof-noisy25": "imagewoof/noisy25.csv",
    "truth-10k": "cifar10n/truth-10k.csv",
    "aggregate-10k": "cifar10n/aggregate-10k.csv",
    "worst-10k": "cifar10n/worst-10k.csv",
    "cifar100-true": "cifar100n/truth.csv",
    "cifar100n": "cifar100n/noisy-10k.csv",
    "satellite-true": "dirt/satellite.truth.csv",
    "satellite": "dirt/satellite.csv",
}


def measure(
    manifest: Path, scratch: Path, through_onnx: bool, method: str, seed: int
) -> dict[str, float]:
    """`model_label` is the exported file's answer, but for the rounding of int8 features.

    The seed also chooses which quarter of the labels is blanked.
    """
    rows = read_rows(manifest)
    is_true = manifest.name.endswith("truth.csv")
    truth = read_rows(manifest if is_true else truth_of(manifest)).set_index("path")["label"]
    blank = np.arange(len(rows)) % 4 == seed % 4
    rows.assign(label=rows["label"].mask(blank)).to_csv(source := scratch / "a.csv", index=False)
    run = cleanlab_cs.audit(source, out=scratch / "run", observer=QUIET, method=method, seed=seed)
    report = run.report.set_index("path").loc[rows["path"]]
    features = np.asarray(run.features, np.float32)[report["embedding_row"].to_numpy(int)]
    probe = LogisticRegression().fit(features[~blank], rows["label"][~blank])
    tuned = GridSearchCV(LogisticRegression(max_iter=300), {"C": [0.3, 1, 3, 10, 30, 100]}, cv=3)
    tuned.fit(features[~blank], rows["label"][~blank])
    answers = {
        "model_label": report["model_label"][blank],
        "logistic regression": probe.predict(features[blank]),
        "tuned": tuned.predict(features[blank]),
        "verdict": report["predicted_label"][blank],
    }
    if through_onnx:
        rows[blank].to_csv(asked := scratch / "asked.csv", index=False)
        model = cleanlab_cs.export(scratch / "model.onnx", run=run)
        answers["exported file"] = cleanlab_cs.predict(model, asked)["label"]
    true = truth[rows["path"][blank]].to_numpy()
    return {name: 100 * (np.asarray(said) == true).mean() for name, said in answers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--methods", nargs="*", default=["cs-isolate-dm", "instancegm"])
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2, 3])
    parser.add_argument("--onnx", action="store_true", help="also export and run the file")
    args = parser.parse_args()
    for case in args.cases:
        for method in args.methods:
            results = []
            for seed in args.seeds:
                with tempfile.TemporaryDirectory() as scratch:
                    place = args.data.resolve() / CASES[case], Path(scratch)
                    results.append(measure(*place, args.onnx, method, seed))
            print(case, method, pd.DataFrame(results).mean().round(2).to_dict(), flush=True)


if __name__ == "__main__":
    main()
