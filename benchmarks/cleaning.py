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
    """Every fourth row is kept back, and scored if it truly shows one of the classes."""
    rows, truth = (read_rows(data / f"dirt/flowers{end}.csv") for end in ("", ".truth"))
    held = np.arange(len(rows)) % 4 == 0
    test = truth[truth["path"].isin(rows["path"][held]) & truth["label"].isin(rows["label"])]
    test[["path", "label"]].to_csv(scratch / "test.csv", index=False)
    rows[~held].to_csv(scratch / "dirty.csv", index=False)
    for method in ("cs-isolate-dm", "instancegm"):
        flags = {"method": method, "test": scratch / "test.csv", "observer": QUIET}
        dirty = cleanlab_cs.audit(scratch / "dirty.csv", out=scratch / f"dirty {method}", **flags)
        drop, out = "copies,off-topic,defects", scratch / f"{method}.csv"
        done = cleanlab_cs.apply(run=dirty, drop=drop, accept_above=0.9, out=out, observer=QUIET)
        clean = cleanlab_cs.audit(out, out=scratch / f"clean {method}", **flags)
        before, after = (run.summary["test"]["accuracy"] for run in (dirty, clean))
        print(
            f"{method}: {before:.1%}, then {after:.1%} after {len(done.changes)} changes, "
            f"on {len(test)} images",
            flush=True,
        )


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
