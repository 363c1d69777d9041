"""How good the verdicts are, beside cleanlab's on the same features.

Each result is kept in --out as it comes, so a repeated command goes on where it stopped and
prints the tables. Embeddings come from nlclean's cache after the first audit of a set.
"""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

import cleanlab_cs
from benchmarks.cases import CASES, prepare
from benchmarks.quality_report import draw, tables
from cleanlab_cs.evaluation.scoring import f1_score


def measure(name: str, variant: str, seed: int, data: Path, out: Path, alone: bool) -> None:
    """`variant` is a method, or `thorough` for the default method with that flag."""
    with tempfile.TemporaryDirectory() as scratch:
        source, truth = prepare(CASES[name], data, Path(scratch), seed)
        flags = {"thorough": True} if variant == "thorough" else {"method": variant}
        run = cleanlab_cs.audit(source, seed=seed, out=Path(scratch, "run"), **flags)
        result = asdict(cleanlab_cs.score(truth, run=run))
        report = run.report.sort_values("embedding_row")
        true = pd.read_csv(truth, dtype=str).set_index("path")["label"][report["path"]].to_numpy()
        wrong, flagged = (
            report["given_label"].to_numpy() != true,
            report["is_label_issue"].to_numpy(bool),
        )
        rare = np.isin(true, pd.Series(true).value_counts().index[-3:]) & ~wrong
        result |= {
            "split_f1": f1_score(~report["confident"].to_numpy(bool), wrong),
            "argmax_f1": f1_score(
                (report["model_label"] != report["given_label"]).to_numpy(), wrong
            ),
            "model_accuracy": float((report["model_label"] == true).mean()),
            "rare_false_flags": float(flagged[rare].mean()),
            "sharpness": run.summary["verdict"]["sharpness"],
        }
        own = cleanlab_cs.find_label_issues(report["given_label"], features=run.features)
        result["features_alone_f1"] = f1_score(
            own["is_label_issue"].fillna(False).to_numpy(bool), wrong
        )
        curves = {"wrong": wrong, "nlclean": report["error_probability"].to_numpy()}
        # cleanlab has no seed of ours, so fixed labels need it only once.
        if not alone and variant == "cs-isolate-dm" and (seed == 0 or CASES[name].noise):
            from benchmarks import peers  # only here, so that --alone needs no cleanlab

            labels = pd.factorize(report["given_label"], sort=True)[0]
            for peer in (peers.datalab, peers.tuned_probe):
                theirs, curves[peer.__name__] = peer(np.asarray(run.features, np.float32), labels)
                result[f"{peer.__name__}_f1"] = f1_score(theirs, wrong)
                result[f"{peer.__name__}_flagged"] = float(theirs.mean())
    stem = out / f"{name}.{variant}.{seed}"
    np.savez(f"{stem}.npz", **curves)
    Path(f"{stem}.json").write_text(json.dumps({"case": name, "variant": variant, **result}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("local/quality"))
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--variants", nargs="*", default=["cs-isolate-dm"], metavar="METHOD")
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--alone", action="store_true", help="without cleanlab")
    parser.add_argument("--plots", type=Path, help="a folder for the two plots")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for seed in args.seeds:
        for name in args.cases:
            for variant in args.variants:
                if not (args.out / f"{name}.{variant}.{seed}.json").exists():
                    measure(name, variant, seed, args.data.resolve(), args.out, args.alone)
    print(tables(args.out))
    if args.plots:
        draw(args.out, args.plots)


if __name__ == "__main__":
    main()
