"""What every method owes its user, at every depth."""

import pandas as pd
import pytest
from making import HURRIED, StopAt, interrupt, picture, save, tree

import cleanlab_cs
from cleanlab_cs.methods.table import METHODS

SHORT = """
warmup_epochs = 2
least_warmup_steps = 10
epochs = 2
least_steps = 3
generative_batch = 4
rounds = 2
passes = 2
"""
# Nearly all of the learning is in the warm-up, whose steps cost the least.
SHORTEST = """
epochs = 1
least_steps = 2
batch_size = 16
generative_batch = 4
copy_size = 16
rounds = 1
passes = 1
[frozen]
epochs = 1
most_steps = 5
generative_batch = 4
rounds = 1
passes = 1
[finetune]
most_steps = 2
batch_size = 8
[scratch]
warmup_epochs = 4  # for the batch statistics to settle
most_steps = 5
"""
ALWAYS_FILLED = [
    *("predicted_label", "predicted_probability", "is_label_issue", "error_probability"),
    *("clean_probability", "confident", "model_label", "embedding_row", "outlier_score"),
]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    misplaced = tree(folder / "images", ("a", "b", "c"), each=30, wrong=3)
    for kind, name in enumerate("abc"):
        save(picture(kind, 9000), folder / f"test/{name}/1.png")
    return folder, misplaced


def flags_for(dataset, tiny, tmp_path, recipe, **flags):
    (tmp_path / "recipe.toml").write_text(recipe)
    shared = {"source": dataset[0] / "images", "test": dataset[0] / "test"}
    return tiny | shared | {"recipe": tmp_path / "recipe.toml", "epochs": None} | flags


def interrupted_and_whole(flags, folder, title, stops):
    for _ in range(stops):
        with pytest.raises(KeyboardInterrupt):
            cleanlab_cs.audit(**flags, out=folder / "resumed", observer=StopAt(title, interrupt))
    resumed, whole = (cleanlab_cs.audit(**flags, out=folder / n) for n in ("resumed", "whole"))
    for name in ("report.csv", "epochs.csv", "model.safetensors"):
        assert (resumed.folder / name).read_bytes() == (whole.folder / name).read_bytes()
    return resumed


def assert_exports_what_it_reports(run, folder):
    predicted = cleanlab_cs.predict(cleanlab_cs.export(folder / "m.onnx", run=run), run.root)
    both = run.report.merge(predicted, on="path")
    assert (both["label"] == both["model_label"]).mean() >= 0.97


@pytest.mark.parametrize("method", METHODS)
def test_a_method_trains_resumes_and_reports(dataset, tiny, tmp_path, method):
    flags = flags_for(dataset, tiny, tmp_path, SHORT, method=method)
    run = interrupted_and_whole(
        flags, tmp_path, "Training", 8 if METHODS[method].selection == "me-momentum" else 3
    )
    assert run.report[ALWAYS_FILLED].notna().all().all()
    assert set(run.report.query("is_label_issue")["path"]) == set(dataset[1])
    assert not run.report.query("is_label_issue")["confident"].any()
    last = pd.read_csv(run.folder / "epochs.csv").iloc[-1]
    assert last["test_accuracy"] == 1
    assert 40 < last["confident_images"] <= 90
    assert run.summary["test"]["accuracy"] == 1
    if method == "instancegm":  # tracing is slow, and the exported parts are alike in all
        assert_exports_what_it_reports(run, tmp_path)


@pytest.mark.parametrize("depth", ["finetune", "scratch"])
@pytest.mark.parametrize("method", METHODS)
def test_a_method_runs_at_the_other_depths(dataset, tiny, tmp_path, method, depth):
    flags = flags_for(dataset, tiny, tmp_path, SHORTEST, method=method, train=depth)
    if depth == "scratch":
        del flags["weights"]
    run = cleanlab_cs.audit(**flags, out=tmp_path / "run")
    assert run.report[ALWAYS_FILLED].notna().all().all()
    assert run.summary["epochs"][-1]["stage"] == depth
    assert run.summary["epochs"][-1]["test_accuracy"] > 0.6
    assert set(run.report["path"][:9]) == set(dataset[1])
    assert ("reconstruction" in run.summary["epochs"][-1]) == (method in list(METHODS)[:4])


def test_dino_then_scratch_resumes_and_exports(dataset, tiny, tmp_path):
    recipe = "base = 'red-mini-imagenet-ss'\nwarmup_epochs = 2\nepochs = 1\nbatch_size = 32\n"
    recipe += "least_steps = 5\ncopy_size = 16\npretrain_epochs = 1" + HURRIED
    flags = flags_for(dataset, tiny, tmp_path, recipe, method="instancegm", weights=None)
    flags |= {"backbone": "preact_resnet18_narrow", "image_size": 16, "batch_size": 16}
    run = interrupted_and_whole(flags, tmp_path, "Training", 2)
    assert [epoch["stage"] for epoch in run.summary["epochs"]] == ["dino", *["scratch"] * 3]
    assert run.summary["test"]["accuracy"] == 1
    assert_exports_what_it_reports(run, tmp_path)
