import gc
import shutil
import sys
from types import SimpleNamespace

import hypothesis
import pytest
from making import AWKWARD_CLASSES, HURRIED, Notices, picture, save, tree

import cleanlab_cs

gc.set_threshold(20_000)  # as the command line does
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Flags for a quick audit: a real but very small timm network, with random weights."""
    import timm
    import torch
    from safetensors.torch import save_file

    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    save_file(timm.create_model("test_resnet").state_dict(), folder / "weights.safetensors")
    return {
        "backbone": "test_resnet",
        "weights": folder / "weights.safetensors",
        "image_size": 32,
        "epochs": 2,
        "device": "cpu",
        "cache_dir": folder / "cache",
    }


@pytest.fixture(scope="session")
def audited(tmp_path_factory, tiny):
    """One run for many tests, on a folder with every kind of problem. Do not change it."""
    folder = tmp_path_factory.mktemp("audited")
    images = folder / "images"
    misplaced = tree(images / "train", AWKWARD_CLASSES, each=30, wrong=3)
    tree(images / "val", AWKWARD_CLASSES, each=5, first=100)
    shutil.copy(images / "train/007/007 10.png", images / "val/007/leak.png")
    save(picture(2, 11).resize((96, 96)), images / "train/007/=larger.jpg", quality=90)
    save(picture(4, 0), images / "train/rare/only.png")
    save(picture(1, 500), images / "train/loose.png")
    (images / "train/a&b/page.jpg").write_text("<html>404</html>")
    run = cleanlab_cs.audit(images, out=folder / "run", **tiny)
    misplaced = {f"train/{path}": label for path, label in misplaced.items()}
    return SimpleNamespace(images=images, run=run, misplaced=misplaced)


@pytest.fixture
def cold_cache(audited, tiny, tmp_path):
    """Makes a cache that knows no image, but has the backbone's graph, which is slow to trace."""

    def make(name):
        (folder := tmp_path / name).mkdir()
        for graph in tiny["cache_dir"].glob("graph-*.onnx"):
            shutil.copy(graph, folder)
        return folder

    return make


@pytest.fixture
def run(audited, tmp_path):
    """A copy of that run, for a test to decide in."""
    return cleanlab_cs.Run(shutil.copytree(audited.run.folder, tmp_path / "run"))


@pytest.fixture(scope="session")
def hurried(tmp_path_factory):
    """A recipe that caps every stage's epochs at five steps."""
    (file := tmp_path_factory.mktemp("recipe") / "hurried.toml").write_text(HURRIED)
    return file


@pytest.fixture(autouse=True)
def unrendered_charts(monkeypatch):
    """Rendering takes a third of a tiny audit. `audited` is made first, and has real charts."""
    monkeypatch.setattr("cleanlab_cs.reports.charts._png", lambda figure: b"")


@pytest.fixture
def notices():
    return Notices()


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command line in this process, which has torch loaded already."""
    from cleanlab_cs.commands import main

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["nlclean", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return call
