"""A backbone that learns must not judge labels that it has learnt."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from making import picture, save, tree
from PIL import Image
from safetensors.torch import load_file

import cleanlab_cs
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import random_backbone
from cleanlab_cs.pipeline import depths, judge, setup
from cleanlab_cs.pipeline.setup import resolve
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe_files import with_recipe
from cleanlab_cs.verdicts.labels.judge import judge_labels


@pytest.fixture
def images(tmp_path):
    tree(tmp_path / "images", ("a", "b", "c"), each=20, wrong=2)
    return tmp_path / "images"


def test_finetuning_that_shows_no_gain_gives_the_frozen_run(
    images, tmp_path, tiny, notices, hurried
):
    flags = tiny | {"recipe": hurried, "method": "dividemix", "observer": notices}
    tuned = cleanlab_cs.audit(images, out=tmp_path / "tuned", train="finetune", **flags)
    frozen = cleanlab_cs.audit(images, out=tmp_path / "frozen", **flags | {"epochs": None})
    assert "did not do clearly better" in notices
    for name in ("report.csv", "model.safetensors"):
        assert (tuned.folder / name).read_bytes() == (frozen.folder / name).read_bytes()


@pytest.mark.parametrize(("device", "depth"), [("cpu", "frozen"), ("cuda", "finetune")])
def test_auto_fine_tunes_only_on_cuda(tiny, device, depth):
    settings = Settings(backbone=tiny["backbone"], weights=tiny["weights"])
    assert resolve(settings, torch.device(device))[0].train == depth


@pytest.mark.parametrize(("size", "dtype"), [(32, torch.float32), (112, torch.bfloat16)])
def test_dino_keeps_a_cpus_bf16_away_from_maps_of_one_pixel(
    images, tmp_path, notices, monkeypatch, size, dtype
):
    """At 32 px its local crops come to that, and bf16 would fill the gradients with garbage."""
    used, autocast = set(), devices.autocast
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(devices, "autocast", lambda *to: used.add(to[1]) or autocast(*to))
    (recipe := tmp_path / "dino.toml").write_text("[dino]\nepochs = 1\nmost_steps = 2")
    files, none = sorted(map(str, images.glob("a/*")))[:4], np.zeros(4, bool)
    data = depths.TrainData(
        settings=with_recipe(Settings(device="cpu", pretrain="dino"), recipe),
        pretrained=random_backbone("test_resnet", size, 0, on_cpu=True),
        embeddings=SimpleNamespace(images=ImageStore(images, files)),
        **dict.fromkeys(("labels", "given", "pool"), np.arange(4)),
        **dict.fromkeys(("trusted", "held"), none),
        test=None,
        work=tmp_path,
        observer=notices,
    )
    assert all(weight.isfinite().all() for weight in depths.pretrain(data)[0].parameters())
    assert used == {dtype}


@pytest.fixture
def auto(monkeypatch, tiny, hurried, notices, tmp_path):
    """Flags under which `auto` chooses as it does on CUDA."""

    def as_on_cuda(*arguments):
        settings, backbone = resolve(*arguments)
        return replace(settings, train="finetune"), backbone

    monkeypatch.setattr(setup, "resolve", as_on_cuda)
    return tiny | {"recipe": hurried, "method": "ce", "observer": notices, "out": tmp_path / "run"}


def test_auto_skips_fine_tuning_that_has_nothing_to_gain(images, auto, notices):
    summary = cleanlab_cs.audit(images, **auto).summary
    assert "already separate the classes" in notices
    assert {epoch["stage"] for epoch in summary["epochs"]} == {"frozen"}


def test_if_autos_fine_tuning_fails_the_frozen_run_is_given(images, auto, notices, monkeypatch):
    def fail(*_):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr("cleanlab_cs.verdicts.features.selection.well_separated", lambda *_: False)
    monkeypatch.setattr(depths, "finetune", fail)
    assert cleanlab_cs.audit(images, **auto).summary["counts"]["label_issues"] == 6
    assert "it failed: no kernel image" in notices


@pytest.fixture(scope="module")
def blind_to_blue(tmp_path_factory, tiny):
    """Flags for two classes that differ only in blue, and a backbone that must learn to see it.

    The first six of the 160 images have the wrong label.
    """
    folder = tmp_path_factory.mktemp("blue")
    for number in range(160):
        pixels = np.array(picture(0, number, 32))
        pixels[..., 2] = (40, 215)[number % 2]
        label = "ab"[(number + (number < 6)) % 2]
        save(Image.fromarray(pixels), folder / f"images/{label}/{number}.png")
    torch.manual_seed(0)
    shape = {"img_size": 32, "depth": 1}
    net = timm.create_model("test_vit", **shape)
    net.patch_embed.proj.weight.data[:, 2] = 0
    timm.models.save_for_hf(net, folder, model_args=shape, safe_serialization=True)
    (folder / "recipe.toml").write_text(
        "[frozen]\nlr = 0.01\nepochs = 1\n"
        "[finetune]\ntrunk_lr = 0.001\nbatch_size = 16\nleast_steps = 6"
    )
    return tiny | {
        "source": folder / "images",
        "backbone": f"local-dir:{folder}",
        "weights": folder / "model.safetensors",
        "train": "finetune",
        "method": "ce",
        "recipe": folder / "recipe.toml",
    }


@pytest.mark.parametrize("seed", [1, 2])
def test_fine_tuning_that_really_wins_is_kept(blind_to_blue, tmp_path, notices, seed):
    run = cleanlab_cs.audit(**blind_to_blue, out=tmp_path / "run", seed=seed, observer=notices)
    assert run.summary["finetuning"]["kept"]
    assert run.summary["finetuning"]["lead_in_standard_errors"] > 6  # Two would be enough.
    assert "is kept" in notices
    flagged = run.report.query("is_label_issue")["path"]
    assert set(flagged) == {"b/0.png", "a/1.png", "b/2.png", "a/3.png", "b/4.png", "a/5.png"}


def test_kept_fine_tuning_judges_each_image_by_a_backbone_that_never_saw_it(
    blind_to_blue, tmp_path, monkeypatch
):
    pools, results, train, judge_all = [], [], depths._train, judge.judge
    monkeypatch.setattr(depths, "_train", lambda d, *rest: pools.append(d.pool) or train(d, *rest))
    monkeypatch.setattr(judge, "judge", lambda *given: results.append(given) or judge_all(*given))
    run = cleanlab_cs.audit(**blind_to_blue, out=tmp_path / "run")
    before, after = load_file(blind_to_blue["weights"]), load_file(run.folder / "model.safetensors")
    name = "blocks.0.attn.qkv.weight"
    assert not torch.equal(before[name], after[f"trunk.net.{name}"])
    assert run.summary["counts"]["label_issues"] == 6
    assert (run.summary["quality"]["images"], run.summary["quality"]["blind"]) == (80, True)

    (data, issues, trained, _), (_, *halves) = results[0], pools
    said = run.report.sort_values("embedding_row")["error_probability"].to_numpy()
    assert sorted(np.concatenate(halves)) == list(range(160))
    for outputs, other_half in zip(trained.outputs, halves[::-1], strict=True):
        alone = judge_labels(judge.with_networks(data, issues, trained, outputs))
        assert said[other_half] == pytest.approx(alone.error_probability[other_half], abs=1e-3)


def test_networks_that_memorise_give_way_to_earlier_ones(images, tmp_path, tiny):
    (recipe := tmp_path / "r.toml").write_text(
        "optimiser = 'adamw'\nlr = 0.003\nwarmup_epochs = 1\nleast_warmup_steps = 12\n"
        "batch_size = 30\nflips = false\n[scratch]\nleast_steps = 70"
    )
    flags = tiny | {"weights": None, "train": "scratch", "method": "ce", "recipe": recipe}
    run = cleanlab_cs.audit(images, out=tmp_path / "run", **flags)
    assert (run.report["model_label"] == run.report["given_label"]).mean() > 0.95
    assert run.summary["verdict"]["memorised"]
    assert "came to repeat the given labels" in run.summary["warnings"][0]
    assert run.summary["counts"]["label_issues"] == 6
    assert not run.summary["quality"]["blind"]


@pytest.mark.parametrize("method", ["cs-isolate-dm", "instancegm"])
def test_a_backward_pass_on_another_core_trains_alike(method, tmp_path, tiny, monkeypatch):
    tree(tmp_path / "images", each=12)
    flags = tiny | {"source": tmp_path / "images", "method": method}
    helped = cleanlab_cs.audit(**flags, out=tmp_path / "helped").summary["epochs"]
    monkeypatch.setattr("cleanlab_cs.pipeline.depths.ThreadPoolExecutor", lambda _: nullcontext())
    alone = cleanlab_cs.audit(**flags, out=tmp_path / "alone").summary["epochs"]
    assert [*helped[-1].values()][1:] == pytest.approx([*alone[-1].values()][1:], 1e-3, 1e-5)
