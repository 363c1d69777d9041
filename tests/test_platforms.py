"""What other systems and devices do differently, as far as it can be staged on a CPU."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import timm
import torch
from making import tree

import cleanlab_cs
from cleanlab_cs import InputError, shell, workspace
from cleanlab_cs.embedding.cache import Cache, machine_folder
from cleanlab_cs.models import devices
from cleanlab_cs.models.storage import load_classifier
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.training.recipe import Recipe


@pytest.fixture
def images(tmp_path):
    tree(tmp_path / "images")
    return tmp_path / "images"


@pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU that works")
def test_a_gpu_that_torch_cannot_use_is_passed_over_or_refused(monkeypatch, notices):
    def no_kernels(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernels)
    assert devices.choose_device("auto", notices).type == "cpu"
    assert "no kernel image" in notices
    with pytest.raises(InputError, match="cannot use the GPU"):
        devices.choose_device("cuda", notices)


def test_sgd_goes_on_from_no_momentum_if_its_first_step_overflows(monkeypatch):
    # Memory that was never set may hold zeros by chance.
    monkeypatch.setattr(torch, "empty_like", lambda like: torch.full_like(like, torch.nan))
    model = torch.nn.ModuleDict({"trunk": torch.nn.Linear(2, 2), "head": torch.nn.Linear(2, 2)})
    recipe = Recipe().with_values(optimiser="sgd", lr=0.5, weight_decay=0)
    learner = Learner(model, None, recipe, torch.device("cpu"))
    learner.scaler, weight = torch.amp.GradScaler("cpu"), model["head"].weight
    before = weight.detach().clone()
    for gradient in (torch.inf, 1, 1):
        learner.backward(gradient * weight.sum())
        learner.update()
    torch.testing.assert_close(weight.detach(), before - 0.5 * (1 + 1.9))


def test_commands_are_quoted_for_the_systems_shell(monkeypatch):
    words = ["echo", r"C:\runs\a", "a&b c", "it's $5"]
    printed = subprocess.run(
        shell.line(["printenv", "A"], A="it's $5"), shell=True, capture_output=True
    )
    assert printed.stdout == b"it's $5\n"
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="win32"))
    assert shell.line(words, A="x y") == r"""$env:A='x y'; echo C:\runs\a "a&b c" 'it''s $5'"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_scratch_file_is_mapped_when_it_is_deleted(images, tmp_path, tiny, hurried, monkeypatch):
    maps = []
    monkeypatch.setattr(workspace, "sys", SimpleNamespace(platform="win32"))
    removal = SimpleNamespace(
        rmtree=lambda *_, **__: maps.append(Path("/proc/self/maps").read_text())
    )
    monkeypatch.setattr(workspace, "shutil", removal)
    cleanlab_cs.audit(images, out=tmp_path / "run", recipe=hurried, **tiny)
    assert str(tmp_path / "run/.work") not in maps[0]


def test_audits_in_threads_do_not_disturb_each_other(images, tmp_path, tiny, hurried):
    def epochs(name):
        run = cleanlab_cs.audit(images, out=tmp_path / name, recipe=hurried, method="ce", **tiny)
        return run.summary["epochs"]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(epochs, "ab")
    assert first == second


def test_a_run_outlives_the_folder_of_its_backbone(images, tmp_path, tiny, hurried):
    net = timm.create_model("test_vit", img_size=(48, 32), depth=1)
    net.pretrained_cfg |= {"input_size": (3, 48, 32)}
    (folder := tmp_path / "backbone").mkdir()
    arguments = {"img_size": (48, 32), "depth": 1}
    timm.models.save_for_hf(net, folder, model_args=arguments)
    flags = tiny | {"backbone": f"local-dir:{folder}", "weights": None, "image_size": 48}
    run = cleanlab_cs.audit(images, out=tmp_path / "run", recipe=hurried, method="ce", **flags)
    shutil.rmtree(folder)
    classifier = load_classifier(run.folder / "model.safetensors", flags["backbone"], 48)
    assert len(classifier.trunk.net.blocks) == 1


def test_each_machines_cache_is_apart_and_is_cleared(tmp_path):
    Cache(machine_folder(tmp_path, "one"), {}).put({"key": b"value"})
    assert not list(Cache(machine_folder(tmp_path, "two"), {}).get(["key"]))
    cleanlab_cs.cache(cache_dir=tmp_path, clear=True)
    assert not list(tmp_path.rglob("*.sqlite"))
