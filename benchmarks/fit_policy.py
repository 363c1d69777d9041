"""Fits the numbers of `cleanlab_cs/cleaning/policy.py`.

The bar for a relabel is the one that does most good for its harm, over clean and noisy sets, with
the backbone's features and with weakened ones. For junk it prints what each bar would drop.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import cleanlab_cs
from benchmarks.cases import CASES, Case, prepare, read_rows
from cleanlab_cs.cleaning.policy import Policy, sure_labels
from cleanlab_cs.progress import QUIET

_CASES = {
    **{name: CASES[name] for name in ("random1-1k", "woof-noisy5", "woof-noisy25", "idn-20")},
    **{name: CASES[name] for name in ("symmetric-2", "30-a-class", "fashion-sym20")},
    "woof": Case("imagewoof/truth.csv"),
    "labelme": Case("labelme/majority.csv"),
    "labelme-truth": Case("labelme/truth.csv"),
}
_WEAKENED, _WIDTH = ("woof", "woof-noisy25", "labelme", "labelme-truth"), 16
_BARS = np.array([0, 0.5, 1, 2, 3, 4, 5])  # below 0, the given label is the likelier
_WEIGHTS = (1, -1.5)  # a wrong label that is left is still marked, but a spoilt one is not
_WORST = 0.002  # the share of its labels that any one set may lose


def audited(manifest: Path, folder: Path, **flags: object) -> cleanlab_cs.Run:
    if (folder / "summary.json").exists():
        return cleanlab_cs.Run(folder)
    return cleanlab_cs.audit(manifest, out=folder, observer=QUIET, **flags)


def with_truth(run: cleanlab_cs.Run, truth: Path) -> pd.DataFrame:
    labels = read_rows(truth).fillna("").set_index("path")["label"]
    labels.index = [Path(path).resolve() for path in labels.index]
    files = [Path(run.image(row)).resolve() for row in run.report.index]
    return run.report.assign(truth=labels[files].to_numpy(), reliable=run.summary["reliable"])


def reports(data: Path, work: Path) -> dict[str, pd.DataFrame]:
    found = {}
    for name, case in _CASES.items():
        (folder := work / name).mkdir(parents=True, exist_ok=True)
        manifest, truth = prepare(case, data, folder, seed=0)
        found[name] = with_truth(run := audited(manifest, folder / "run"), truth)
        if name in _WEAKENED:
            rows = run.report["embedding_row"][run.files["source_row"].argsort()].to_numpy(int)
            axes = np.random.default_rng(0).normal(size=(run.features.shape[1], _WIDTH))
            np.save(folder / "weak.npy", run.features[rows] @ axes)
            weak = audited(manifest, folder / "weak", embeddings=folder / "weak.npy")
            found[f"{name}, weak"] = with_truth(weak, truth)
    return found


def effect(report: pd.DataFrame, policy: Policy) -> tuple[int, int]:
    """The labels put right, and those spoilt."""
    taken = report[sure_labels(report, report["reliable"].iat[0], policy)]
    return tuple(
        int((taken[n] == taken["truth"]).sum()) for n in ("predicted_label", "given_label")
    )


def fit_labels(data: Path, work: Path) -> None:
    every = reports(data, work)

    def gain(policy: Policy) -> float:
        gains = [np.dot(effect(r, policy), _WEIGHTS) / len(r) for r in every.values()]
        return sum(gains) if min(gains) >= -_WORST else min(gains)

    falling = itertools.combinations_with_replacement(_BARS[::-1].tolist(), len(Policy().shares))
    options = itertools.product(falling, (0.5, 0.25, 0.1, 0))
    best = max((Policy(log_odds=a, weakness=b) for a, b in options), key=gain)  # the most careful
    print(best)
    for name, report in every.items():
        taken, all_flags = (effect(report, p) for p in (best, Policy(log_odds=(-99, -99))))
        print(f"  {name}: put right and spoilt {taken}; with every flag {all_flags}", flush=True)


def fit_junk(data: Path, work: Path) -> None:
    for name in ("flowers", "junk-woof"):
        run = audited(data / f"dirt/{name}.csv", work / name)
        report = with_truth(run, data / f"dirt/{name}.truth.csv").query("truth != '(unsure)'")
        junk = report["truth"] == ""
        for bar in (0.5, 0.6, 0.7, 0.8, 0.9):
            dropped = junk[report["off_topic_probability"] > bar]
            print(f"{name}, {bar}: {dropped.sum()} of {junk.sum()}, and {(~dropped).sum()} good")
    run = audited(data / "products/truth.csv", work / "products")
    report = run.report.query("not is_extra_copy")
    for size in (100, 200, 400, 700):
        chances = []
        for seed in range(10):
            rows = report.sample(size, random_state=seed)
            features = run.features[rows["embedding_row"].to_numpy(int)]
            found = cleanlab_cs.find_label_issues(rows["given_label"], features=features)
            chances += found["off_topic_probability"].tolist()
        shares = {bar: f"{np.mean(np.array(chances) > bar):.2%}" for bar in (0.7, 0.9, 0.995)}
        print(f"clean samples of {size} products: dropped at each bar {shares}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the runs, which are used again.")
    args = parser.parse_args()
    fit_labels(args.data.resolve(), args.work.resolve())
    fit_junk(args.data.resolve(), args.work.resolve())
