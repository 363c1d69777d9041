"""What 150 answers from the truth find in the review page's order, and in the audit's fixed one."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import cleanlab_cs
from cleanlab_cs.review import queues
from cleanlab_cs.review.session import ReviewSession

_SETS = {
    "junk-woof": ("dirt/junk-woof.csv", "dirt/junk-woof.truth.csv"),
    "flowers": ("dirt/flowers.csv", "dirt/flowers.truth.csv"),
    "aggregate-10k": ("cifar10n/aggregate-10k.csv", "cifar10n/truth.csv"),
}
_ANSWERS, _AT_ONCE = 150, {"off_topic": 24, "other_class": 1, "label": 1}


def answer(run: cleanlab_cs.Run, truth: np.ndarray, kind: str) -> tuple[list, list, float]:
    """The rows asked about in the fixed order and in the page's, and the slowest ranking."""
    (run.folder / "decisions.jsonl").unlink(missing_ok=True)
    session, asked, slowest = ReviewSession(run), [], 0.0
    fixed = queues.queue(session.now, kind, queues.Filters())[:_ANSWERS].tolist()

    def decision(row: int) -> dict:
        if truth[row] in run.labels:
            label = {"action": "label", "label": run.labels.index(truth[row])}
            return {"row": row} | ({"action": "on-topic"} if kind == "off_topic" else label)
        return {
            "row": row,
            "action": "on-topic"
            if truth[row] and kind == "off_topic"
            else "skip"
            if truth[row]
            else "off-topic",
        }

    while len(asked) < _ANSWERS:
        started = time.perf_counter()
        rows = queues.queue(session.now, kind, queues.Filters()).tolist()
        slowest = max(slowest, time.perf_counter() - started)
        rows = [row for row in rows if row not in asked][
            : min(_AT_ONCE[kind], _ANSWERS - len(asked))
        ]
        session.decide([decision(row) for row in rows])
        asked += rows
    return fixed, asked, slowest


def measure(run: cleanlab_cs.Run, truth_file: Path) -> None:
    table = pd.read_csv(truth_file, dtype=str, keep_default_na=False)
    truth = table.set_index("path")["label"][run.report["path"]].to_numpy()
    junk, wrong = (
        truth == "",
        (truth != run.report["given_label"].to_numpy()) & (truth != "(unsure)"),
    )
    for kind in _AT_ONCE:
        fixed, asked, slowest = answer(run, truth, kind)
        print(
            f"  {kind}: junk {junk[fixed].sum()} -> {junk[asked].sum()} of {junk.sum()}; problems "
            f"{wrong[fixed].sum()} -> {wrong[asked].sum()}; slowest ranking {slowest:.2f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for name, (source, truth) in _SETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            print(name)
            measure(cleanlab_cs.audit(data / source, out=Path(scratch, "run")), data / truth)


if __name__ == "__main__":
    main()
