"""Errors that are made consistently: LabelMe's real ones, planted ones, and what answers teach."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cleanlab_cs
from benchmarks import peers
from benchmarks.cases import read_rows, truth_of
from benchmarks.consistent_cases import load_source, planted
from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.progress import QUIET
from cleanlab_cs.review import queues
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.verdicts.features.mixing import mixer_of
from cleanlab_cs.verdicts.features.normalising import normalised

_ANSWERS, _SEEDS, _SPOILT, _MOST = 50, 5, 3, 3000
_METHODS = ("ce", "dividemix", "cs-isolate-dm", "instancegm")
_RELEASED = """
import sys, numpy as np, cleanlab_cs
case = np.load(sys.argv[1])
tables = [cleanlab_cs.find_label_issues(each, features=case["features"]) for each in case["labels"]]
np.save(sys.argv[2], [table["is_label_issue"].to_numpy(bool) for table in tables])
"""


def true_labels(run: cleanlab_cs.Run, manifest: Path) -> np.ndarray:
    """By row of the report."""
    truth = read_rows(truth_of(manifest)).set_index("path")["label"]
    return truth[[str(manifest.parent / path) for path in run.report["path"]]].to_numpy()


def labelme(data: Path, scratch: Path, _release: Path | None) -> None:
    """The audit by each method, and the verdict on the same features with no networks."""
    manifest = data / "labelme/majority.csv"
    for method in _METHODS:
        run = cleanlab_cs.audit(manifest, method=method, out=scratch / method, observer=QUIET)
        report = run.report.assign(truth=true_labels(run, manifest)).sort_values("embedding_row")
        wrong = (report["given_label"] != report["truth"]).to_numpy()
        flags, split = (report[name].to_numpy(bool) for name in ("is_label_issue", "confident"))
        print(
            f"{method}: F1 {f1_score(flags, wrong):.1%}, precision {wrong[flags].mean():.1%}, "
            f"estimated {run.summary['estimated_noise_rate']:.1%} of {wrong.mean():.1%}; "
            f"the method's own split, F1 {f1_score(~split, wrong):.1%}",
            flush=True,
        )
    features, labels = np.asarray(run.features, "f"), pd.factorize(report["given_label"])[0]
    alone = cleanlab_cs.find_label_issues(labels, features=features)["is_label_issue"]
    print(f"no networks: F1 {f1_score(alone.to_numpy(bool), wrong):.1%}")
    for peer in (peers.datalab, peers.tuned_probe):
        print(f"cleanlab's {peer.__name__}: F1 {f1_score(peer(features, labels)[0], wrong):.1%}")
    run = cleanlab_cs.audit(truth_of(manifest), out=scratch / "true", observer=QUIET)
    print(f"true labels: {run.report['is_label_issue'].mean():.1%} flagged", flush=True)


def answers(data: Path, scratch: Path, _release: Path | None) -> None:
    """`clean`, true answers on one screen of the review page, and `clean --decisions`."""
    manifest = data / "labelme/majority.csv"

    def cleaned(name: str, **flags: object) -> cleanlab_cs.Run:
        out = scratch / f"{name}.csv"
        run = cleanlab_cs.clean(
            manifest, out=out, run_dir=scratch / name, observer=QUIET, **flags
        ).run
        rows, truth = read_rows(out), read_rows(truth_of(manifest))
        both = rows.assign(path=rows["path"].map(lambda path: str(Path(path).resolve()))).merge(
            truth, on="path"
        )
        print(
            f"{name}: {(both['label_x'] == both['label_y']).mean():.1%} of {len(both)} right",
            flush=True,
        )
        return run

    first = cleaned("no answers")
    truth = true_labels(first, manifest)
    for name, kind in (("top suspects", "other_class"), ("doubts", "doubt")):
        reviewed = shutil.copytree(first.folder, scratch / kind)
        session = ReviewSession(cleanlab_cs.Run(reviewed))
        for _ in range(_ANSWERS):
            row = int(queues.queue(session.now, kind, queues.Filters())[0])
            session.decide(
                [{"row": row, "action": "label", "label": first.labels.index(truth[row])}]
            )
        cleaned(name, decisions=reviewed)


def plants(data: Path, scratch: Path, release: Path | None) -> None:
    """Every tool gets the same features. A mistake is a false flag or a missed error."""
    for name in ("cifar10", "imagewoof", "satellite"):
        plain, middle, truth, _ = (each[:_MOST] for each in load_source(data, name))
        # These are the features that an audit of the set chooses.
        features = (
            mixer_of(plain, middle)(plain, middle) if name == "satellite" else normalised(plain)
        )
        for rate in (30, 45, 60):
            seeds = (np.random.default_rng([rate, seed]) for seed in range(_SEEDS))
            labels = np.stack([planted(features, truth, rate / 100, _SPOILT, rng) for rng in seeds])
            tables = (cleanlab_cs.find_label_issues(each, features=features) for each in labels)
            flags = {
                "nlclean": np.stack([table["is_label_issue"].to_numpy(bool) for table in tables])
            }
            for peer in (peers.datalab, peers.tuned_probe):
                flags[peer.__name__] = np.stack([peer(features, each)[0] for each in labels])
            if release:
                files = scratch / "case.npz", scratch / "flags.npy"
                np.savez(files[0], features=features, labels=labels)
                subprocess.run([sys.executable, "-c", _RELEASED, *files], cwd=release, check=True)
                flags["release"] = np.load(files[1])
            wrong = labels != truth
            scores = (
                f"{tool} F1 {f1_score(found.ravel(), wrong.ravel()):.1%} {(found != wrong).sum(1)}"
                for tool, found in flags.items()
            )
            print(f"{name}, {rate}%, errors {wrong.sum(1)}:", "; ".join(scores), flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (labelme, answers, plants)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", type=Path, help="A checkout of e094cd4.")
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](args.data.resolve(), Path(scratch), args.release)


if __name__ == "__main__":
    main()
