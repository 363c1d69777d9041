"""Off-topic pictures, edited copies and defects, beside cleanlab and cleanvision."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import cleanlab_cs
from benchmarks import dirt_sets, peers
from benchmarks.cases import read_rows
from benchmarks.parts import run_parts
from cleanlab_cs.evaluation.scoring import f1_score

_TRUTH = {"label": "truth", "picture": "picture", "change": "change"}


def audit(
    rows: pd.DataFrame, scratch: Path, **flags: object
) -> tuple[pd.DataFrame, cleanlab_cs.Run]:
    """`rows` with the report's columns, in the order of the run's features."""
    name = str(len(list(scratch.glob("*.csv"))))
    rows[["path", "label"]].to_csv(scratch / f"{name}.csv", index=False)
    run = cleanlab_cs.audit(scratch / f"{name}.csv", out=scratch / name, **flags)
    return run.report.merge(rows, on="path").sort_values("embedding_row", ignore_index=True), run


def dirty(data: Path, name: str) -> pd.DataFrame:
    truth = read_rows(data / f"dirt/{name}.truth.csv").fillna("").rename(columns=_TRUTH)
    return read_rows(data / f"dirt/{name}.csv").merge(truth, on="path")


def percent(*shares: float | None, digits: int = 1) -> str:
    return ", ".join(f"{100 * (share or 0):.{digits}f}" for share in shares)


def _ranking(table: pd.DataFrame, scores: np.ndarray, flags: np.ndarray) -> str:
    sure, junk = (table["truth"] != "(unsure)").to_numpy(), (table["truth"] == "").to_numpy()
    scores, flags = np.asarray(scores, float)[sure], np.asarray(flags, bool)[sure]
    return percent(average_precision_score(junk[sure], scores), f1_score(flags, junk[sure]))


def junk(data: Path, scratch: Path) -> None:
    for name in ("flowers", "junk-woof", "junk-cifar10", "junk-cifar80"):
        table, run = audit(dirty(data, name), scratch)
        theirs = peers.outliers(np.asarray(run.features, np.float32))
        ours = _ranking(table, table["off_topic_probability"], table["is_off_topic"])
        print(f"{name}: AP, F1 {ours}; cleanlab {_ranking(table, *theirs[::-1])}", flush=True)


def clumps(data: Path, scratch: Path) -> None:
    for make in (dirt_sets.text_pages, dirt_sets.greyscale):
        table = audit(make(data, scratch), scratch)[0]
        called = table.groupby("planted")["is_off_topic"].sum()
        print(f"{make.__name__}: {called[True]} of {table['planted'].sum()}; else {called[False]}")


def clean(data: Path, scratch: Path) -> None:
    fashion = read_rows(data / "fashion/truth.csv")
    for name, rows in {
        "truth-10k": read_rows(data / "cifar10n/truth-10k.csv"),
        "imagewoof": read_rows(data / "imagewoof/truth.csv"),
        "fashion": fashion.merge(read_rows(data / "fashion/sym20-5k.csv")[["path"]]),
    }.items():
        table = audit(rows, scratch)[0]
        shares = [
            table[column].mean() for column in ("is_off_topic", "is_label_issue", "is_extra_copy")
        ]
        shares.append((table["defects"] != "").mean())
        print(
            f"{name}: off topic, flagged, spare, defects", [f"{s:.2%}" for s in shares], flush=True
        )


def copies(data: Path, scratch: Path) -> None:
    for name in ("copies-woof", "copies-cifair"):
        table, run = audit(dirty(data, name), scratch)
        made, others = table[table["change"] != ""], ~table["picture"].duplicated(keep=False)
        groups = {
            "nlclean": table["duplicate_group"].astype(float),
            "nlclean with relatives": table["similar_group"].astype(float),
            "cleanlab": peers.near_duplicates(np.asarray(run.features, np.float32)),
            "cleanvision": peers.cleanvision(table["path"].tolist())["group"],
        }
        for tool, group in groups.items():
            first = group[table["change"] == ""].set_axis(table["picture"][table["change"] == ""])
            found = (group[made.index] == made["picture"].map(first)).groupby(made["change"]).mean()
            grouped, alone = group.notna(), ~group.isin(group[~others])
            shares = percent(grouped[others].mean(), (grouped & alone)[others].mean(), digits=2)
            print(f"{name}, {tool}: {found.round(3).to_dict()}")
            print(f"  others grouped, and grouped with no marked picture: {shares}")
        print(
            "  edited copy kept:", (~made["is_extra_copy"]).groupby(made["change"]).mean().to_dict()
        )


def augmented(data: Path, scratch: Path) -> None:
    for name in ("augmented-woof", "augmented-woof-plain"):
        table = audit(dirty(data, name), scratch)[0]
        wrong = (table["given_label"] != table["truth"]).to_numpy()
        print(
            f"{name}: label F1 {percent(f1_score(table['is_label_issue'].to_numpy(bool), wrong))}"
        )


def defects(data: Path, scratch: Path) -> None:
    table = audit(dirty(data, "defects-woof"), scratch, no_labels=True)[0]
    theirs, spoilt = peers.cleanvision(table["path"].tolist())["defect"], table["change"] != ""
    for tool, flags in (("nlclean", table["defects"] != ""), ("cleanvision", theirs)):
        by_kind = flags[spoilt].groupby(table["change"]).mean().to_dict()
        print(f"{tool}: {flags[spoilt].mean():.1%}, others {flags[~spoilt].mean():.2%}; {by_kind}")


def names(data: Path, scratch: Path) -> None:
    table = audit(dirty(data, "flowers"), scratch, use_names=True)[0]
    print("flowers: AP, F1", _ranking(table, table["off_topic_probability"], table["is_off_topic"]))
    for make in (dirt_sets.swapped_folders, dirt_sets.trucks_as_ships):
        table, run = audit(make(data, scratch), scratch, use_names=True)
        flagged = table.groupby("planted")["is_label_issue"].mean().round(3).to_dict()
        print(f"{make.__name__}: flagged {flagged}; {run.summary['warnings']}", flush=True)
    rows = read_rows(data / "imagewoof/noisy5.csv")
    plain, named = (audit(rows, scratch, use_names=flag)[0] for flag in (False, True))
    print("meaningless names change nothing:", plain.equals(named))


if __name__ == "__main__":
    run_parts(__doc__, junk, clumps, clean, copies, augmented, defects, names)
