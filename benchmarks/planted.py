"""Copies and strangers planted in Imagewoof, the exported models, and an audit with decisions."""

import shutil
from pathlib import Path

import pandas as pd
from PIL import Image
from sklearn.metrics import roc_auc_score

import cleanlab_cs
from benchmarks.cases import read_rows
from benchmarks.parts import run_parts

_COPIES_OF_A_KIND = 100


def audit(rows: pd.DataFrame, scratch: Path, name: str, **flags: object) -> cleanlab_cs.Run:
    rows[["path", "label"]].to_csv(scratch / f"{name}.csv", index=False)
    return cleanlab_cs.audit(scratch / f"{name}.csv", out=scratch / name, **flags)


def copies(data: Path, scratch: Path) -> None:
    rows = read_rows(data / "imagewoof/noisy5.csv")
    planted = rows.sample(3 * _COPIES_OF_A_KIND, random_state=0).rename(columns={"path": "of"})
    planted["kind"] = ["identical", "halved", "quality 40"] * _COPIES_OF_A_KIND
    planted["path"] = [str(scratch / f"copy-{n}.jpg") for n in range(len(planted))]
    for copy in planted.itertuples():
        if copy.kind == "identical":
            shutil.copy(copy.of, copy.path)
        elif copy.kind == "halved":
            Image.open(copy.of).reduce(2).save(copy.path)
        else:
            Image.open(copy.of).save(copy.path, quality=40)
    report = audit(pd.concat([rows, planted]), scratch, "copies", method="dividemix").report
    group = report.set_index("path")["duplicate_group"].astype(float)
    found = planted["path"].map(group) == planted["of"].map(group)
    print("copies grouped:", found.groupby(planted["kind"]).mean().to_dict())
    print(
        f"other images grouped: {group.drop([*planted['path'], *planted['of']]).notna().mean():.2%}"
    )


def outliers(data: Path, scratch: Path) -> None:
    """The strangers are CIFAR-100's photographs, of things that are no dog."""
    rows = read_rows(data / "imagewoof/noisy5.csv")
    strangers = read_rows(data / "cifar100n/truth.csv").sample(len(rows) // 50, random_state=0)
    strangers["label"] = rows["label"].sample(len(strangers), random_state=0).to_numpy()
    run = audit(pd.concat([rows, strangers]), scratch, "outliers", method="dividemix")
    foreign, scores = run.report["path"].isin(strangers["path"]), run.report["outlier_score"]
    listed = (scores > run.summary["outlier_threshold"]).groupby(foreign).mean()
    print(
        f"outliers: AUROC {roc_auc_score(foreign, scores):.3f}; listed: "
        f"{listed[True]:.0%} of the strangers, {listed[False]:.1%} of the dogs"
    )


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
    run_parts(__doc__, copies, outliers, exports, decisions)
