"""The dataset that comes out of `nlclean clean`, beside an earlier release's and cleanlab's.

Each tool's result is read back from the tree that it wrote, and its files are known by content.
"""

import argparse
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import cleanlab_cs
from benchmarks import peers
from benchmarks.cases import read_rows
from benchmarks.measure import nlclean
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.progress import QUIET

_SPLIT = ("--split", "val=0.2,test=0.1")
_RELEASED = ("--drop", "copies,off-topic,defects", *_SPLIT)  # the README's command at e094cd4
_TESTED_ON = 2000


class Set(NamedTuple):
    manifest: str
    truth: str
    test: str = ""  # true labels for `compare`; without it, a quarter of the set is held out
    most: int | None = None


_CIFAR = "cifar10n/truth.csv", "cifar10n/test.csv"
SETS = {
    "products": Set("products/truth.csv", "products/truth.csv"),
    "imagewoof": Set("imagewoof/truth.csv", "imagewoof/truth.csv"),
    "labelme-truth": Set("labelme/truth.csv", "labelme/truth.csv"),
    "truth-10k": Set("cifar10n/truth-10k.csv", *_CIFAR),
    "fashion": Set("fashion/truth.csv", "fashion/truth.csv", "fashion/test.csv", 5000),
    "aggregate-10k": Set("cifar10n/aggregate-10k.csv", *_CIFAR),
    "worst-10k": Set("cifar10n/worst-10k.csv", *_CIFAR),
    "noisy25": Set("imagewoof/noisy25.csv", "imagewoof/truth.csv"),
    "labelme": Set("labelme/majority.csv", "labelme/truth.csv"),
    **{
        name: Set(f"dirt/{name}.csv", f"dirt/{name}.truth.csv")
        for name in ("flowers", "copies-woof", "defects-woof")
    },
}


def answers(data: Path, chosen: Set) -> pd.DataFrame:
    """Each file's `label`, `truth` ("" for junk), `picture`, planted `change` and `digest`."""
    truth = read_rows(data / chosen.truth).fillna("").rename(columns={"label": "truth"})
    rows = read_rows(data / chosen.manifest)[: chosen.most].merge(truth, on="path")
    if (pictures := (data / chosen.manifest).with_name("pictures.csv")).exists():
        rows = rows.merge(read_rows(pictures), on="path")
    rows["digest"] = [file_digest(Path(path)) for path in rows["path"]]
    rows = rows.reindex(columns=["path", "label", "truth", "picture", "change", "digest"])
    # Identical files are one picture, whether or not the set marks them.
    marked = rows["picture"].fillna(rows["path"]).groupby(rows["digest"]).transform("first")
    return rows.assign(picture=marked, change=rows["change"].fillna(""))


def read_tree(folder: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` for each file that is left, with its label `now` and its `side`."""
    files = [(file_digest(f), f.parent.name, f.parent.parent.name) for f in folder.rglob("*.*")]
    left = pd.DataFrame(files, columns=["digest", "now", "side"])
    shutil.rmtree(folder)
    return left.merge(rows.drop_duplicates("digest"), on="digest")


def by_clean(source: Path, work: Path, rows: pd.DataFrame, *flags: str) -> pd.DataFrame:
    shutil.rmtree(work / "clean", ignore_errors=True)
    nlclean("clean", source, "--out", work / "clean", "--run-dir", work / "run", *flags)
    return read_tree(work / "clean", rows)


def by_release(source: Path, work: Path, rows: pd.DataFrame, checkout: Path) -> pd.DataFrame:
    if not (work / "released/summary.json").exists():
        nlclean("audit", source, "--out", work / "released", checkout=checkout)
    out = work / "by-release"
    nlclean("apply", "--run", work / "released", *_RELEASED, "--out", out, checkout=checkout)
    return read_tree(out, rows)


def by_cleanlab(run: cleanlab_cs.Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Its label issues take a tuned probe's class. Its outliers and spare near duplicates go."""
    order = run.report["embedding_row"][run.files["source_row"].argsort()].to_numpy(int)
    features, (labels, names) = np.asarray(run.features, "f")[order], pd.factorize(rows["label"])
    chances = peers.probe_probabilities(features, labels)
    now = names[np.where(peers.confident_learning(chances, labels)[0], chances.argmax(1), labels)]
    groups = peers.near_duplicates(features)
    dropped = peers.outliers(features)[0] | (groups.notna() & groups.duplicated())
    return rows.assign(now=now, side="")[~dropped]


def scores(rows: pd.DataFrame, left: pd.DataFrame, marked: pd.Series | None = None) -> str:
    """`marked` says for each digest whether it needs review."""
    good = rows[~rows["truth"].isin(["", "(unsure)"])]
    spoilt = rows[(rows["change"] != "") & ~rows["picture"].duplicated(keep=False)]
    pictures = set(good["picture"]) - set(spoilt["picture"])
    judged = left[left["picture"].isin(good["picture"])]
    figures = {
        "pictures lost": len(pictures - set(left["picture"])) / len(pictures),
        "labels changed": (left["now"] != left["label"]).sum() / len(rows),
        "labels right": (judged["now"] == judged["truth"]).mean(),
        "images kept": len(left) / len(rows),
    }
    if marked is not None:
        figures["needs review"] = marked.mean()
    if len(junk := rows[rows["truth"] == ""]):
        gone = rows[~rows["picture"].isin(left["picture"]) & (rows["truth"] != "(unsure)")]
        figures["junk removed"] = (~junk["digest"].isin(left["digest"])).mean()
        figures["of the lost, junk"] = (gone["truth"] == "").mean()
    if (spare := rows["picture"].duplicated().sum()) >= 10:
        figures["spare copies removed"] = 1 - left["picture"].duplicated().sum() / spare
        if left["side"].nunique() > 1:
            parted = (left.groupby("picture")["side"].nunique() - 1).sum()
            figures["pairs on two sides"] = parted / spare
    if len(spoilt):
        unseen = spoilt["digest"].isin(left["digest"])
        figures["defects dropped"] = 1 - unseen.mean()
        if marked is not None:
            figures["or marked"] = (
                1 - (unseen & ~spoilt["digest"].isin(marked.index[marked])).mean()
            )
    return "; ".join(f"{name} {share:.2%}" for name, share in figures.items())


def compared(data: Path, chosen: Set, source: Path, work: Path, rows: pd.DataFrame) -> str:
    """On true labels that neither `clean` nor the classifiers have seen."""
    if chosen.test:
        test = read_rows(data / chosen.test)[:_TESTED_ON]
    else:
        held = pd.factorize(rows["picture"])[0] % 4 == 0
        test = rows[held & rows["truth"].isin(rows["label"]) & (rows["change"] == "")]
        test, work = test.assign(label=test["truth"]), work / "three-quarters"
        work.mkdir(exist_ok=True)
        rows[~held][["path", "label"]].to_csv(source := work / "source.csv", index=False)
    test[["path", "label"]].to_csv(work / "test.csv", index=False)
    nlclean("clean", source, "--out", work / "clean.csv", "--run-dir", work / "run")
    result = cleanlab_cs.compare(source, work / "clean.csv", test=work / "test.csv", observer=QUIET)
    change = result.difference
    return (
        f"{result.before.accuracy:.1%} to {result.after.accuracy:.1%} on {result.pictures} "
        f"({100 * change.low:+.1f} to {100 * change.high:+.1f}), {result.verdict}"
    )


def cleaned_again(source: Path, work: Path) -> str:
    nlclean("clean", source, "--out", work / "clean.csv", "--run-dir", work / "run")
    again = cleanlab_cs.clean(
        work / "clean.csv", out=work / "again.csv", run_dir=work / "again", observer=QUIET
    )
    return f"{len(again.changes) / len(again.run.report):.2%} changed"


def measure(data: Path, name: str, work: Path, release: Path | None, parts: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows, source = answers(data, SETS[name]), work / "source.csv"
    rows[["path", "label"]].to_csv(source, index=False)

    def show(what: str, text: str) -> None:
        print(f"{name}, {what}: {text}", flush=True)

    if "clean" in parts:
        left, report = by_clean(source, work, rows), cleanlab_cs.Run(work / "run").report
        flagged = f"flagged as a defect {(report['defects'] != '').mean():.2%}"
        marked = report.set_index("digest")["needs_review"]
        show("clean", f"{scores(rows, left, marked)}; {flagged}")
        if rows["picture"].duplicated().sum() >= 10:
            show("clean --split", scores(rows, by_clean(source, work, rows, *_SPLIT)))
    if "release" in parts and release:
        show("release", scores(rows, by_release(source, work, rows, release)))
    if "cleanlab" in parts:
        show("cleanlab", scores(rows, by_cleanlab(cleanlab_cs.Run(work / "run"), rows)))
    if "compare" in parts:
        show("compare", compared(data, SETS[name], source, work, rows))
    if "again" in parts:
        show("cleaned again", cleaned_again(source, work))


if __name__ == "__main__":
    every = ["clean", "release", "cleanlab", "compare", "again"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the runs, which are used again.")
    parser.add_argument("--release", type=Path, help="A checkout of e094cd4.")
    parser.add_argument("--sets", nargs="*", choices=SETS, default=list(SETS))
    parser.add_argument("--parts", nargs="*", choices=every, default=every)
    args = parser.parse_args()
    for name in args.sets:
        measure(args.data.resolve(), name, args.work.resolve() / name, args.release, args.parts)
