"""Where the papers' methods pay: wrong labels that follow a style, or follow the picture."""

import colorsys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

import cleanlab_cs
from benchmarks.cases import CLEAN, Case, prepare, read_rows
from benchmarks.parts import run_parts
from benchmarks.scratch import SHORT_RECIPE, write_recipe
from cleanlab_cs.progress import QUIET

METHODS = ("ce", "dividemix", "cs-isolate-dm", "instancegm")
_CLASSES, _EACH, _TESTED, _SWAYED = 5, 120, 100, 0.35


def tinted(data: Path, scratch: Path) -> pd.DataFrame:
    """Each class has a tint. A picture gets any tint, and 35% take their tint's class as label.

    Each test picture has the tint of a class other than its own.
    """
    rng, rows = np.random.default_rng(0), read_rows(data / "fashion/truth.csv")
    names = np.array(sorted(rows["label"].unique())[::2][:_CLASSES])
    rows = rows[rows["label"].isin(names)].groupby("label").head(_EACH + _TESTED)
    is_test = (rows.groupby("label").cumcount() >= _EACH).to_numpy()
    true = np.searchsorted(names, rows["label"])
    style = (true + rng.integers(is_test.astype(int), _CLASSES)) % _CLASSES
    paths = [str(scratch / f"{number}.png") for number in range(len(rows))]
    for source, tint, path in zip(rows["path"], style, paths, strict=True):
        grey = np.asarray(Image.open(source).convert("L"))[..., None]
        Image.fromarray((grey * colorsys.hsv_to_rgb(tint / _CLASSES, 0.5, 1)).astype("B")).save(
            path
        )
    rows = rows.assign(path=paths)
    given = names[np.where(rng.random(len(rows)) < _SWAYED, style, true)]
    rows[is_test].to_csv(scratch / "test.csv", index=False)
    rows[~is_test].to_csv(scratch / "truth.csv", index=False)
    rows.assign(label=given)[~is_test].to_csv(scratch / "noisy.csv", index=False)
    return rows.assign(style=style)[~is_test].set_index("path")


def measure(scratch: Path, name: str, styles: pd.Series | None = None, **flags: object) -> None:
    source, test = scratch / "noisy.csv", scratch / "test.csv"
    run = cleanlab_cs.audit(source, out=scratch / name, test=test, observer=QUIET, **flags)
    line = (
        f"{name}: F1 {cleanlab_cs.score(scratch / 'truth.csv', run=run).f1:.1%}, "
        f"the network's accuracy {run.summary['epochs'][-1]['test_accuracy']:.1%}, "
        f"the exported model's {run.summary['test']['accuracy']:.1%}"
    )
    if styles is not None:
        content = scale(run.embeddings[run.report["embedding_row"].to_numpy(int)])
        read = cross_val_score(
            LogisticRegression(max_iter=500), content, styles[run.report["path"]]
        )
        line += f", style read from the content factor {read.mean():.1%}"
    print(line, flush=True)


def style_frozen(data: Path, scratch: Path) -> None:
    styles = tinted(data, scratch)["style"]
    for method in METHODS:
        measure(scratch, method, styles, method=method)


def style_scratch(data: Path, scratch: Path) -> None:
    """The last row has CS-Isolate's strong view alone, with neither its ELBO nor L_ref."""
    styles = tinted(data, scratch)["style"]
    values = SHORT_RECIPE | {
        "colour": True,
        "warmup_epochs": 10,
        "epochs": 30,
        "refinement_from": 20,
    }
    for method in METHODS:
        measure(scratch, method, styles, method=method, recipe=write_recipe(scratch, values))
    strong = write_recipe(scratch, values | {"strong_view": True})
    measure(scratch, "dividemix, strong view", styles, method="dividemix", recipe=strong)


def instance_dependent(data: Path, scratch: Path) -> None:
    """Frozen. `scratch.py` has the same noise from scratch."""
    for rate in (0.4, 0.5):
        truth = prepare(Case(CLEAN, "idn", rate, 300), data, scratch, 0)[1]
        rows = read_rows(data / CLEAN)
        unseen = rows[~rows["path"].isin(pd.read_csv(truth)["path"])]
        unseen[:2000].to_csv(scratch / "test.csv", index=False)
        for method in METHODS:
            measure(scratch, f"{method} at {rate:.0%}", method=method)


if __name__ == "__main__":
    run_parts(__doc__, style_frozen, style_scratch, instance_dependent)
