"""Whether cleaning gives a better model, and whether `compare` says so only when it does."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import cleanlab_cs
from benchmarks.cases import read_rows
from benchmarks.parts import run_parts
from cleanlab_cs.progress import QUIET


def flowers(data: Path, scratch: Path) -> None:
    """Each quarter in turn is kept back, and scored where it truly shows one of the classes."""
    rows, truth = (read_rows(data / f"dirt/flowers{end}.csv") for end in ("", ".truth"))
    truth = truth[truth["label"].isin(rows["label"])][["path", "label"]]
    for method in ("cs-isolate-dm", "instancegm"):
        right = []
        for quarter in range(4):
            (folder := scratch / f"{method} {quarter}").mkdir()
            held = np.arange(len(rows)) % 4 == quarter
            truth[truth["path"].isin(rows["path"][held])].to_csv(folder / "test.csv", index=False)
            rows[~held].to_csv(folder / "dirty.csv", index=False)
            right.append(_right_before_and_after(folder, method))
        before, after = np.sum(right, 0) / len(truth)
        print(f"{method}: {before:.2%}, then {after:.2%}, of {len(truth)}: {right}", flush=True)


def _right_before_and_after(folder: Path, method: str) -> list[int]:
    flags = {"method": method, "test": folder / "test.csv", "observer": QUIET}
    dirty = cleanlab_cs.audit(folder / "dirty.csv", out=folder / "dirty", **flags)
    drop, out = "copies,off-topic,defects", folder / "clean.csv"
    cleanlab_cs.apply(run=dirty, drop=drop, accept_above=0.9, out=out, observer=QUIET)
    clean = cleanlab_cs.audit(out, out=folder / "clean", **flags)
    tests = (run.summary["test"] for run in (dirty, clean))
    return [round(test["accuracy"] * test["images"]) for test in tests]


def compared(data: Path, scratch: Path) -> None:
    woof = data / "imagewoof/truth.csv"
    run = cleanlab_cs.audit(woof, out=scratch / "run", method="ce", observer=QUIET)
    report = run.report.sort_values("embedding_row")
    labels, features = pd.factorize(report["given_label"])[0], np.asarray(run.features, "f")
    chances = cross_val_predict(LogisticRegression(), features, labels, method="predict_proba")
    easy = np.sort(np.argsort(chances[np.arange(len(labels)), labels])[len(labels) // 10 :])
    read_rows(woof).iloc[easy].to_csv(scratch / "easy.csv", index=False)
    for name, pair in {
        "worst-10k to its true labels": [
            data / f"cifar10n/{n}-10k.csv" for n in ("worst", "truth")
        ],
        "Imagewoof to itself": [woof, woof],
        "Imagewoof to its easier nine tenths": [woof, scratch / "easy.csv"],
    }.items():
        started, result = time.perf_counter(), cleanlab_cs.compare(*pair, observer=QUIET)
        print(
            f"{name}: {result.before.accuracy:.1%} to {result.after.accuracy:.1%}. "
            f"{result.sentence} {time.perf_counter() - started:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    run_parts(__doc__, flowers, compared)
