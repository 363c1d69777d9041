"""`--annotators` against the majority, Dawid-Skene and cleanlab's CROWDLAB."""

from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from scipy import sparse
from scipy.special import softmax
from scipy.stats import spearmanr

import cleanlab_cs
from benchmarks.cases import read_rows
from benchmarks.crowds import CROWDS, answers_of
from benchmarks.parts import run_parts
from benchmarks.peers import probe_probabilities
from cleanlab_cs.progress import QUIET
from cleanlab_cs.review.handoff.selection import select

_IMAGES, _BUSY = 5000, 20


def dawid_skene(votes: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """Thirty rounds of EM from the votes' shares, smoothed towards right answers."""
    classes, chances = counts.shape[1], counts / counts.sum(1, keepdims=True)
    cells = votes["row"], pd.factorize(votes["annotator"])[0] * classes + votes["label"]
    shape = len(counts), votes["annotator"].nunique() * classes
    said = sparse.csr_array((np.ones(len(votes)), cells), shape)
    for _ in range(30):
        habits = (said.T @ chances).reshape(-1, classes, classes) + 0.1 + np.eye(classes)
        habits = np.log(habits / habits.sum(1, keepdims=True)).reshape(-1, classes)
        chances = softmax(said @ habits + np.log(chances.mean(0)), axis=1)
    return chances.argmax(1)


def compare(
    name: str, votes: pd.DataFrame, truth: pd.DataFrame, scratch: Path, accuracy: pd.Series | None
) -> None:
    """`votes` numbers the rows of `truth` and the classes. With no `accuracy`, it is counted."""
    true, classes = pd.factorize(truth["label"], sort=True)
    answers = {"path": truth["path"].to_numpy()[votes["row"]], "label": classes[votes["label"]]}
    votes.assign(**answers).drop(columns="row").to_csv(file := scratch / f"{name}.csv", index=False)
    run = cleanlab_cs.audit(file, annotators="annotator", out=scratch / name, observer=QUIET)
    report = run.report.set_index("path").loc[truth["path"]]

    counts = pd.crosstab(votes["row"], votes["label"]).to_numpy()
    majority = (counts + np.random.default_rng(0).random(counts.shape) / 2).argmax(1)
    features = run.features[report["embedding_row"].to_numpy(int)].astype(np.float32)
    wide = votes.pivot(index="row", columns="annotator", values="label")
    crowdlab = get_label_quality_multiannotator(
        wide, probe_probabilities(features, majority), verbose=False, return_detailed_quality=False
    )
    right = {
        "majority": majority == true,
        "Dawid-Skene": dawid_skene(votes, counts) == true,
        "CROWDLAB": crowdlab["label_quality"]["consensus_label"] == true,
        "ours": report["predicted_label"].to_numpy() == truth["label"].to_numpy(),
    }
    errors = {method: 1 - each.mean() for method, each in right.items()}
    best = min(error for method, error in errors.items() if method != "ours")
    print(
        f"{name}:",
        *(f"{m} {1 - e:.2%}," for m, e in errors.items()),
        f"errors {errors['ours'] / best:.2f} of the best's",
    )

    counted = (votes["label"] == true[votes["row"]]).groupby(votes["annotator"]).mean()
    people = (
        run.annotators.set_index("annotator").loc[counted.index.astype(str)].set_axis(counted.index)
    )
    covered = (counted if accuracy is None else accuracy[counted.index]).between(
        people["low"], people["high"]
    )
    busy = people["answers"] >= _BUSY
    theirs = crowdlab["annotator_stats"]["annotator_quality"][counted.index]
    ranks = [spearmanr(counted[busy], each[busy])[0] for each in (people["accuracy"], theirs)]
    sent = select(run, "labels", len(truth) // 10)["path"]
    wrong = truth["path"][~right["ours"]]
    print(
        f"  rank correlation of {busy.sum()}: {ranks[0]:.2f} (CROWDLAB {ranks[1]:.2f}); intervals "
        f"cover {covered.mean():.1%} of {len(covered):,}; handoff's first tenth has "
        f"{wrong.isin(sent).mean():.0%} of the wrong, and the most suspect tenth "
        f"{wrong.isin(run.report['path'][: len(sent)]).mean():.0%}; {run.summary['timings']}",
        flush=True,
    )


def labelme(data: Path, scratch: Path) -> None:
    truth, answers = (read_rows(data / f"labelme/{name}.csv") for name in ("truth", "answers"))
    row = pd.Index(truth["path"]).get_indexer(answers["path"])
    votes = answers.assign(row=row, label=pd.factorize(answers["label"], sort=True)[0])
    compare("labelme", votes, truth, scratch, None)


def simulated(data: Path, scratch: Path) -> None:
    """On images and a seed that no constant was chosen on."""
    truth, human = (
        read_rows(data / f"cifar10n/{n}-10k.csv")[-_IMAGES:] for n in ("truth", "random1")
    )
    labels = [pd.factorize(each["label"], sort=True)[0] for each in (truth, human)]
    for name, crowd in CROWDS.items():
        votes, accuracy = answers_of(crowd, *labels, seed=1)
        compare(name, votes, truth, scratch, pd.Series(accuracy))


if __name__ == "__main__":
    run_parts(__doc__, labelme, simulated)
