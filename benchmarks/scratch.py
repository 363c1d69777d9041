"""The methods from scratch, with equal settings, on Fashion-MNIST with instance-dependent noise."""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path

import pandas as pd

import cleanlab_cs
from benchmarks.cases import NARROW, fashion_truth
from cleanlab_cs.progress import QUIET

SHORT_RECIPE = {
    "base": "fashion-mnist",
    "backbone": NARROW,
    "image_size": 16,
    "flips": False,
    "rotation": False,
    "optimiser": "adamw",
    "lr": 0.003,
    "weight_decay": 0.01,
    "warmup_epochs": 15,
    "epochs": 45,
    "lr_drops": [0.8],
    "least_steps": 1,
    "least_warmup_steps": 1,
    "mixup_alpha": 1,
    "copy_size": 16,
    "generative_batch": 32,
    "unlabelled_weight": 25,
    "unlabelled_above": 0,
}


def write_recipe(folder: Path, values: dict[str, object]) -> Path:
    file = folder / "recipe.toml"
    file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items()))
    return file


def measure(data: Path, scratch: Path, method: str, seed: int, changes: dict[str, object]) -> str:
    """Few images and many epochs, since `ce` suffers only once it has had time to memorise."""
    truth, test = fashion_truth(data, scratch, 1000), data / "fashion/test.csv"
    cleanlab_cs.corrupt(truth, noise="idn", rate=0.4, out=(noisy := scratch / "a.csv"), seed=seed)
    flags = {
        "method": method,
        "recipe": write_recipe(scratch, SHORT_RECIPE | changes),
        "seed": seed,
    }
    run = cleanlab_cs.audit(noisy, out=scratch / "run", observer=QUIET, **flags)
    # Once, at the end: --test after every epoch would take longer than the training.
    said = cleanlab_cs.predict(cleanlab_cs.export(scratch / "model.onnx", run=run), test)
    answers = pd.read_csv(test, dtype=str).set_index("path")["label"]
    return (
        f"test accuracy {(said['label'] == said['path'].map(answers)).mean():.1%}, "
        f"F1 {cleanlab_cs.score(truth, run=run).f1:.1%}, reliable: {run.summary['reliable']}, "
        f"memorised: {run.summary['verdict']['memorised']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--methods", nargs="*", default=["ce", "dividemix", "cs-isolate-dm", "instancegm"]
    )
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="for ablations")
    args = parser.parse_args()
    changes = tomllib.loads("\n".join(args.set))
    for seed in args.seeds:
        for method in args.methods:
            with tempfile.TemporaryDirectory() as scratch:
                result = measure(args.data.resolve(), Path(scratch), method, seed, changes)
            print(f"{method}, seed {seed}, {changes}: {result}", flush=True)


if __name__ == "__main__":
    main()
