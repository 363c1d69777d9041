"""The exported models, and an audit with decisions."""

from pathlib import Path

import pandas as pd

import cleanlab_cs
from benchmarks.cases import read_rows
from benchmarks.parts import run_parts


def audit(rows: pd.DataFrame, scratch: Path, name: str, **flags: object) -> cleanlab_cs.Run:
    rows[["path", "label"]].to_csv(scratch / f"{name}.csv", index=False)
    return cleanlab_cs.audit(scratch / f"{name}.csv", out=scratch / name, **flags)


def exports(data: Path, scratch: Path) -> None:
    source = data / "imagewoof/noisy25.csv"
    for method in ("cs-isolate-dm", "instancegm"):
        run = cleanlab_cs.audit(source, method=method, out=scratch / method)
        model = cleanlab_cs.export(scratch / f"{method}.onnx", run=run)
        both = run.report.merge(cleanlab_cs.predict(model, source), on="path")
        print(
            f"{method}: predict agrees with model_label on "
            f"{(both['label'] == both['model_label']).mean():.1%}"
        )


def decisions(data: Path, scratch: Path) -> None:
    rows = read_rows(data / "cifar10n/aggregate-10k.csv")
    truth = read_rows(data / "cifar10n/truth.csv").set_index("path")["label"]

    def errors(report: pd.DataFrame) -> int:
        return int((report["given_label"] != report["path"].map(truth)).sum())

    for seed in range(3):
        first = audit(rows, scratch, f"first-{seed}", seed=seed).report
        answers = scratch / "answers.csv"
        first[["path"]][:300].assign(decision=first["path"].map(truth)).to_csv(answers, index=False)
        second = audit(rows, scratch, f"second-{seed}", seed=seed, decisions=answers).report
        print(
            f"seed {seed}: of {errors(first[300:])} errors left after 300 answers, "
            f"the next 700 held {errors(first[300:1000])}, "
            f"and after a second audit {errors(second[:700])}",
            flush=True,
        )


if __name__ == "__main__":
    run_parts(__doc__, exports, decisions)
