"""`--tags` against cleanlab, its exported model against logistic regression, and its memory."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification.filter import find_multilabel_issues_per_class
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score

import cleanlab_cs
from benchmarks.measure import nlclean
from benchmarks.parts import run_parts
from benchmarks.peers import probe_probabilities
from benchmarks.synthetic import small_images
from benchmarks.tag_sets import NOISES, mosaics, planted, read_tags, write_tags
from cleanlab_cs.progress import QUIET

_SEEDS = range(1, 6)


def features_of(run: cleanlab_cs.Run, paths: pd.Index) -> np.ndarray:
    return run.features[run.report.set_index("path")["embedding_row"][paths]].astype(np.float32)


def cleanlab(features: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its flags, and how suspect each cell is, from a tuned probe for each tag."""
    chances = np.stack([probe_probabilities(features, tag.astype(int))[:, 1] for tag in given.T], 1)
    lists = [np.flatnonzero(row).tolist() for row in given]
    with warnings.catch_warnings(action="ignore"):
        flags = find_multilabel_issues_per_class(lists, chances, n_jobs=1)
    return flags, np.abs(given - chances)


def measured(given: pd.DataFrame, truth: pd.DataFrame, folder: Path) -> dict[str, float]:
    """Percentages, but for the flags on a clean set. Tags too rare to judge are left out."""
    folder.mkdir()
    source, out = write_tags(given, folder / "given.csv"), folder / "clean.csv"
    run = cleanlab_cs.clean(source, tags=True, out=out, run_dir=folder / "run", observer=QUIET).run
    given, truth = given[run.outputs], truth[run.outputs]
    ours = run.tags.pivot(index="path", columns="tag", values="error_probability")
    ours = ours.reindex_like(given).fillna(0).to_numpy()
    theirs = cleanlab(features_of(run, given.index), given.to_numpy())
    wrong, figures = (given != truth).to_numpy().ravel(), {}
    for name, (flags, scores) in {"ours": (ours > 0.5, ours), "cleanlab": theirs}.items():
        if wrong.any():
            figures[f"{name} AP"] = 100 * average_precision_score(wrong, scores.ravel())
            figures[f"{name} F1"] = 100 * f1_score(wrong, flags.ravel())
        else:
            figures[f"{name} flags"] = flags.sum()
    after = read_tags(out).reindex(columns=truth.columns, fill_value=False)
    left, before = ((each.loc[after.index] != truth.loc[after.index]) for each in (after, given))
    if not wrong.any():
        return figures | {"changed by clean": left.sum(axis=None)}
    by_theirs = ((given ^ theirs[0]) != truth).sum(axis=None)
    return figures | {
        "fewer after clean": 100 - 100 * left.sum(axis=None) / before.sum(axis=None),
        "after cleanlab's": 100 - 100 * by_theirs / wrong.sum(),
    }


def report(name: str, *trials: dict[str, float]) -> None:
    means = pd.DataFrame(trials).mean()
    print(f"{name}:", ", ".join(f"{key} {value:.1f}" for key, value in means.items()), flush=True)


def landuse(data: Path, scratch: Path) -> None:
    truth = read_tags(data / "landuse/truth.csv")
    for name in ("missing20", "mixed", "truth"):
        report(name, measured(read_tags(data / f"landuse/{name}.csv"), truth, scratch / name))


def aquarium(data: Path, scratch: Path) -> None:
    """The classes that each image shows. No constant was chosen on it."""
    truth = read_tags(data / "aquarium/truth.csv", "label")
    for noise in NOISES:
        seeds = _SEEDS[: 1 if noise == "clean" else None]
        trials = [measured(planted(truth, noise, n), truth, scratch / f"{noise}{n}") for n in seeds]
        report(f"aquarium {noise}", *trials)


def kinds(data: Path, scratch: Path) -> None:
    """Each kind of error, on the sets that the constants were chosen on."""
    sets = {
        "landuse": read_tags(data / "landuse/truth.csv"),
        "mosaics of 10": mosaics(data / "cifar10n/truth.csv", 1500, scratch / "10"),
        "mosaics of 100": mosaics(data / "cifar100n/truth.csv", 4000, scratch / "100"),
    }
    for name, truth in sets.items():
        for noise in NOISES:
            case = f"{name} {noise}"
            report(case, measured(planted(truth, noise, 1), truth, scratch / case))


def exported(data: Path, scratch: Path) -> None:
    """Mean average precision on true tags, for a random 30% that is held out."""
    for name, file, column in (("landuse", "truth", "tags"), ("aquarium", "truth", "label")):
        truth = read_tags(data / name / f"{file}.csv", column)
        held = np.random.default_rng(0).random(len(truth)) < 0.3
        test = write_tags(truth[held], scratch / "test.csv")
        whole = write_tags(truth, scratch / "all.csv")
        plain = cleanlab_cs.audit(whole, no_labels=True, out=scratch / name, observer=QUIET)
        features = features_of(plain, truth.index)
        for noise in ("clean", "missing20", "mixed"):
            given, model = planted(truth, noise, 1)[~held], scratch / "model.onnx"
            source, out = write_tags(given, scratch / "train.csv"), scratch / f"{name} {noise}"
            run = cleanlab_cs.audit(source, tags=True, out=out, observer=QUIET)
            cleanlab_cs.export(model, run=run, observer=QUIET)
            said = cleanlab_cs.predict(model, test, observer=QUIET)
            scores = {"ours": said[[f"probability_{tag}" for tag in truth]].to_numpy()}
            for c in (0.3, 1, 3, 10, 30, 100):
                fits = (LogisticRegression(C=c).fit(features[~held], given[t]) for t in given)
                scores[str(c)] = np.stack([f.decision_function(features[held]) for f in fits], 1)
            found = {k: 100 * average_precision_score(truth[held], s) for k, s in scores.items()}
            figures = {"ours": found.pop("ours"), "the best logistic": max(found.values())}
            report(f"{name} {noise}", figures)


def scale(_: Path, scratch: Path) -> None:
    """100,000 made-up images with 1,000 tags and given features, as lists and as columns."""
    paths = sorted(map(str, small_images(scratch / "images", 1000, 100).glob("*/*")))
    random, shares = np.random.default_rng(0), 1 / np.arange(10, 1010)
    truth = np.zeros((len(paths), 1000), bool)
    np.put_along_axis(truth, random.choice(1000, (len(paths), 4), p=shares / shares.sum()), True, 1)
    features = truth.astype("f") @ random.standard_normal((1000, 384), "f")
    np.save(scratch / "features.npy", features + 2 * random.standard_normal(features.shape, "f"))
    given = planted(pd.DataFrame(truth, paths, [f"tag{n}" for n in range(1000)]), "mixed", 1)
    write_tags(given, scratch / "lists.csv")
    given.astype("i1").to_csv(scratch / "columns.csv", index_label="path")
    for form in ("lists", "columns"):
        out, run = scratch / f"{form}-clean.csv", scratch / form
        flags = "--tags", "--embeddings", scratch / "features.npy", "--split", "val=0.1"
        cost = nlclean("clean", scratch / f"{form}.csv", *flags, "--out", out, "--run-dir", run)
        timings = json.loads((run / "summary.json").read_text())["timings"]
        flagged = cleanlab_cs.Run(run).tags.query("error_probability > 0.5")
        cells = given.index.get_indexer(flagged["path"]), given.columns.get_indexer(flagged["tag"])
        wrong = given.to_numpy() != truth
        f1 = 200 * wrong[cells].sum() / (wrong.sum() + len(flagged))
        print(f"{form}: {cost}; F1 {f1:.1f}; {timings}", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, landuse, aquarium, kinds, exported, scale)
