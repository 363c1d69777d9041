"""Torch is imported late here, since the process that directs the workers reads this file too."""

import contextlib
import functools
import gc
import json
import multiprocessing
import multiprocessing.forkserver
import os
import shutil
import sys
from types import SimpleNamespace

import batches
import boxed
import hypothesis
import pytest
import tagged
from filelock import FileLock
from making import AWKWARD_CLASSES, CHECKOUT, HURRIED, Notices, picture, save, tree
from tutorial import follow

import cleanlab_cs

gc.set_threshold(20_000)  # as the command line does
gc.disable()  # until the test modules, and so torch, have been imported
# Torch compiles a kernel for each convolution and batch size. The suite needs many times its 1,024.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16384")
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The first worker gets the first tests, so only it waits for the two slowest fixtures."""
    items.sort(key=lambda item: [f not in item.fixturenames for f in ("tutorial", "in_a_process")])


def pytest_collection_finish():
    gc.freeze()  # The imported modules are never garbage, and each search of them takes a second.
    gc.enable()


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` is a folder that `make` fills once for all of this run's workers."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def folder_of(name, make):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def tiny(made_once):
    """Flags for a quick audit: a real but very small timm network, with random weights."""
    import timm
    import torch
    from safetensors.torch import save_file

    def make(folder):
        torch.manual_seed(0)
        save_file(timm.create_model("test_resnet").state_dict(), folder / "weights.safetensors")

    folder = made_once("tiny", make)
    return {
        "backbone": "test_resnet",
        "weights": folder / "weights.safetensors",
        "image_size": 32,
        "epochs": 2,
        "device": "cpu",
        "cache_dir": folder / "cache",
    }


@pytest.fixture(scope="session")
def audited(made_once, tiny):
    """One run for many tests, on a folder with every kind of problem. Do not change it."""

    def make(folder):
        images = folder / "images"
        misplaced = tree(images / "train", AWKWARD_CLASSES, each=30, wrong=3)
        (folder / "misplaced.json").write_text(json.dumps(misplaced))
        tree(images / "val", AWKWARD_CLASSES, each=5, first=100)
        shutil.copy(images / "train/007/007 10.png", images / "val/007/leak.png")
        save(picture(2, 11).resize((96, 96)), images / "train/007/=larger.jpg", quality=90)
        save(picture(4, 0), images / "train/rare/only.png")
        save(picture(1, 500), images / "train/loose.png")
        (images / "train/a&b/page.jpg").write_text("<html>404</html>")
        cleanlab_cs.audit(images, out=folder / "run", **tiny)

    folder = made_once("audited", make)
    misplaced = json.loads((folder / "misplaced.json").read_text())
    return SimpleNamespace(
        images=folder / "images",
        run=cleanlab_cs.Run(folder / "run"),
        misplaced={f"train/{path}": label for path, label in misplaced.items()},
    )


@pytest.fixture
def run(audited, tmp_path):
    """A copy of that run, for a test to decide in."""
    return cleanlab_cs.Run(shutil.copytree(audited.run.folder, tmp_path / "run"))


@pytest.fixture(scope="session")
def week(made_once, tiny):
    """A folder with a reference, `old`, a batch, `new`, and their `run`. Do not change it."""

    def make(folder):
        new = batches.new_set(folder / "new", batches.old_set(folder / "old"))
        cleanlab_cs.audit(new, against=folder / "old", out=folder / "run", **tiny)

    return made_once("week", make)


@pytest.fixture
def batch_run(week, tmp_path):
    return cleanlab_cs.Run(shutil.copytree(week / "run", tmp_path / "run"))


@pytest.fixture
def crowd_run(made_once, tiny, tmp_path):
    def make(folder):
        cleanlab_cs.audit(batches.crowd(folder), annotators="worker", out=folder / "run", **tiny)

    return cleanlab_cs.Run(shutil.copytree(made_once("crowd", make) / "run", tmp_path / "run"))


@pytest.fixture(scope="session")
def tag_flags(tiny):
    return {name: value for name, value in tiny.items() if name != "epochs"} | {"tags": True}


@pytest.fixture
def tag_run(made_once, tag_flags, tmp_path):
    def make(folder):
        cleanlab_cs.audit(tagged.dataset(folder), out=folder / "run", **tag_flags)

    return cleanlab_cs.Run(shutil.copytree(made_once("tagged", make) / "run", tmp_path / "run"))


@pytest.fixture(scope="session")
def box_flags(tiny):
    flags = {name: value for name, value in tiny.items() if name != "epochs"}
    return flags | {"boxes": True, "image_size": 192}


@pytest.fixture
def box_runs(made_once, box_flags, tmp_path):
    """`box_runs(kind)` copies the run of `boxed`'s dataset in that format."""

    def copy(kind):
        def make(folder):
            (folder / "data").mkdir()
            cleanlab_cs.audit(boxed.FORMS[kind](folder / "data"), out=folder / "run", **box_flags)

        made = made_once(f"boxed-{kind}", make)
        return cleanlab_cs.Run(shutil.copytree(made / "run", tmp_path / f"run-{kind}"))

    return copy


@pytest.fixture
def box_run(box_runs):
    return box_runs("coco")


@pytest.fixture
def crafted_run(made_once, tmp_path):
    """`crafted_run(name, rows)` copies a dataset and its run, made once, into `tmp_path`."""
    import crafted

    def copy(name, rows):
        made = made_once(name, lambda to: crafted.audit(crafted.dataset(to, rows), to / "run"))
        file = shutil.copytree(made, tmp_path, dirs_exist_ok=True) / "run/summary.json"
        moved = {"source": str(tmp_path / "data.csv"), "root": str(tmp_path)}
        file.write_text(json.dumps(json.loads(file.read_text()) | moved))
        return cleanlab_cs.Run(file.parent)

    return copy


@pytest.fixture
def tutorial(made_once, cli):
    """What the tutorial leaves: its run is the sample's, with DINOv2 and default flags."""
    made = made_once("tutorial", functools.partial(follow, cli))
    log, folder = json.loads((made / "log.json").read_text()), made / "work"
    run = cleanlab_cs.Run(folder / "tutorial/run")
    return SimpleNamespace(folder=folder, run=run, cache=folder / "cache", **log)


@pytest.fixture(scope="session")
def hurried(tmp_path_factory):
    """A recipe that caps every stage's epochs at five steps."""
    (file := tmp_path_factory.mktemp("recipe") / "hurried.toml").write_text(HURRIED)
    return file


@pytest.fixture(autouse=True)
def unrendered_charts(monkeypatch, request):
    """Charts take half of a tiny audit. `audited` is made first, and has real ones.

    The methods' contract still builds its figures, since each method has curves of its own.
    """
    two_columns = SimpleNamespace(fit_transform=lambda content: content[:, :2])
    monkeypatch.setattr("cleanlab_cs.reports.charts.TSNE", lambda **_: two_columns)
    monkeypatch.setattr("cleanlab_cs.reports.charts._png", lambda figure: b"")
    for chart in () if request.path.stem == "test_contract" else ("curves", "loss_histogram"):
        monkeypatch.setattr(f"cleanlab_cs.reports.charts.{chart}", lambda figures: b"")


@pytest.fixture(autouse=True)
def no_real_buckets(monkeypatch, request):
    """A driver would look for credentials and call its service. `buckets` gives it a local one."""

    def refuse(scheme):
        pytest.fail(f"This test would reach the real {scheme}://")

    if "buckets" not in request.fixturenames:
        monkeypatch.setattr("cleanlab_cs.dataset.storage.drivers._file_system", refuse)


@pytest.fixture(autouse=True)
def seeded():
    """Torch draws new weights from one global generator, which an earlier test may have moved."""
    import torch

    torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def one_table_of_onnx_operators():
    """Torch's exporter would spend a second of every export on building the same table."""
    with pytest.MonkeyPatch.context() as patch:
        with contextlib.suppress(ImportError, AttributeError):  # It is private, and may move.
            from torch.onnx._internal.exporter._registration import ONNXRegistry

            remembered = staticmethod(functools.cache(ONNXRegistry.from_torchlib))
            patch.setattr(ONNXRegistry, "from_torchlib", remembered)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """`fsync` guards against a power cut, which no test stages. A killed process loses nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session")
def in_a_process():
    """Calls a function in a new process that has torch imported, and returns its exit status."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["preloaded"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{CHECKOUT}{os.pathsep}{CHECKOUT / 'tests'}", os.pathsep)
        patch.setenv("OMP_NUM_THREADS", "1")
        multiprocessing.forkserver.ensure_running()

    def call(function, *arguments):
        process = processes.Process(target=function, args=arguments)
        process.start()
        process.join(300)
        process.terminate()
        return process.exitcode

    return call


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
