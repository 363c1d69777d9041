"""`clean`, from a folder to a dataset and a model."""

import shlex
import shutil
import subprocess
import sys

import pytest
from making import CHECKOUT, Notices, StopAt, contents, flags, interrupt, tree, write_csv
from torchvision.datasets import ImageFolder

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.models.backbones import load_backbone
from cleanlab_cs.pipeline import first_ranking, setup, thorough
from cleanlab_cs.review import views
from cleanlab_cs.review.session import ReviewSession


@pytest.fixture
def quick(tiny, hurried, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree(tmp_path / "images", ("a", "b", "c"), each=30, wrong=3)
    shutil.copy("images/a/a 9.png", "images/a/again.png")
    return tiny | {"method": "ce", "recipe": hurried}


def test_one_command_makes_the_dataset_and_a_model_that_has_not_seen_its_test(quick, cli, tmp_path):
    before = contents(tmp_path / "images")
    words = ["clean", "images", "--out", "clean", "--split", "test=0.2", "--model", "m.onnx"]
    said = cli(*words, *flags(quick)).out
    assert "Relabelled 9 images and dropped 1." in said
    assert "Its accuracy on test is 100.0% (18 images)" in said
    for split, size in {"train": 72, "test": 18}.items():
        folder = ImageFolder(tmp_path / "clean" / split)
        assert len(folder) == size
        assert all(path.rpartition("/")[2][0] == "abc"[n] for path, n in folder.samples)
    assert contents(tmp_path / "images") == before
    assert "0 of the 18 images" in cli("predict", "m.onnx", "clean/test", "--out", "p.csv").err

    assert "Add --overwrite" in cli(*words, *flags(quick)).err
    session = ReviewSession(cleanlab_cs.open_run())
    session.decide([{"row": 50, "action": "drop"}])
    suggested = shlex.split(views.commands(session.now)["suggested"])
    assert {"--auto", "--overwrite", "test=0.2", str(tmp_path / "m.onnx")} <= set(suggested)
    assert "dropped 2." in cli(*(w for w in suggested[1:] if not w.endswith(("model", "onnx")))).out
    assert len(list(tmp_path.glob("clean/*/*/*"))) == 89


def test_a_stopped_clean_goes_on_and_a_cleaned_set_stays_as_it_is(quick, tmp_path, notices):
    for task in ("Training", "Copying"):
        with pytest.raises(KeyboardInterrupt):
            cleanlab_cs.clean("images", out="clean", observer=StopAt(task, interrupt), **quick)
        assert not (tmp_path / "clean").exists()
    done = cleanlab_cs.clean("images", out="clean", observer=notices, **quick)
    assert "Using the finished audit" in notices
    assert [folder.name for folder in tmp_path.glob("nlclean-runs/*")] == [done.run.folder.name]
    ReviewSession(done.run).decide([{"row": 0, "action": "drop"}])
    asked = quick | {"out": "other", "dry_run": True, "observer": notices}
    assert cleanlab_cs.clean("images", train="frozen", **asked).run.folder == done.run.folder
    assert "other" not in views.commands(ReviewSession(done.run).now)["suggested"]
    cleanlab_cs.clean("images", seed=1, **asked)
    assert f"To keep them, add --decisions {done.run.folder}" in notices
    assert cleanlab_cs.clean("clean", out="again.csv", run_dir="again", **quick).changes.empty
    with pytest.raises(InputError, match=r"run of other images, labels or flags\. Give --run-dir"):
        cleanlab_cs.clean("images", out="third", run_dir="again", **quick)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"out": "images/clean"}, "inside the dataset"),
        ({"out": "images", "overwrite": True}, "inside the dataset"),
        ({"split": "0.2"}, "such as val=0.2"),
        ({"split": "val=0.2", "group_column": "patient"}, "not one of the source's"),
        ({"model": "m.pt"}, "does not end in .onnx"),
        ({"model": "clean/m.onnx"}, "inside --out"),
        ({"run_dir": "clean/run"}, "inside --out"),
        ({"model": "m.onnx", "split": "val=0.2", "train": "finetune"}, "frozen backbone"),
    ],
)
def test_a_bad_flag_is_refused_before_the_audit(quick, tmp_path, asked, message):
    with pytest.raises(InputError, match=message):
        cleanlab_cs.clean("images", **{"out": "clean"} | quick | asked)
    assert [entry.name for entry in tmp_path.iterdir()] == ["images"]


def test_the_larger_network_looks_at_a_noisy_set_alone_and_can_be_done_without(quick, monkeypatch):
    small, asked = load_backbone("test_resnet", 32, quick.pop("weights"), True), []
    monkeypatch.setattr(setup, "load_backbone", lambda *_: small)
    monkeypatch.setattr(first_ranking, "_WORTH_IT", 0)
    monkeypatch.setattr(thorough, "thorough_backbone", lambda *_: asked.append(1) or small)
    del quick["backbone"]

    def looks(source, out, **more):
        cleanlab_cs.clean(source, out=out, observer=(said := Notices()), **quick, **more)
        return bool(asked and asked.pop()), said

    assert looks("images", "a")[0]
    assert not looks("a", "b")[0]
    assert not looks("images", "c", thorough=False)[0]

    def offline(*_):
        raise InputError

    monkeypatch.setattr(thorough, "thorough_backbone", offline)
    assert "goes on without" in looks("images", "d", seed=1)[1]


def test_an_answer_may_bring_a_new_class_into_an_audit(quick, tmp_path):
    answers = write_csv(tmp_path / "a.csv", [("path", "decision"), ("a/a 5.png", "new")])
    asked = quick | {"out": "clean", "decisions": answers}
    with pytest.raises(InputError, match="--new-classes"):
        cleanlab_cs.clean("images", **asked)
    cleanlab_cs.clean("images", new_classes=True, **asked)
    assert (tmp_path / "clean/new/a 5.png").exists()


def test_apply_auto_needs_no_torch(run, tmp_path):
    code = """
import sys, cleanlab_cs
assert len(cleanlab_cs.apply(run=sys.argv[1], out=sys.argv[2], auto=True, split="test=0.1").changes)
assert "torch" not in sys.modules
"""
    words = [sys.executable, "-c", code, run.folder, tmp_path / "clean"]
    subprocess.run(words, cwd=CHECKOUT, check=True)
