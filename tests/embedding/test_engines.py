from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from making import picture

from cleanlab_cs.embedding import choosing, engines
from cleanlab_cs.embedding.vit_fused import FusedViT
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone, build_backbone
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.models.plain_vit import is_plain_vit, with_middle

CPU = torch.device("cpu")
IMAGES = np.stack([picture(n % 3, n, 32) for n in range(4)]).transpose(0, 3, 1, 2).copy()
needs_bf16 = pytest.mark.skipif(not devices.has_bf16(), reason="this CPU has no bf16 instructions")


def exact(backbone):
    return engines.TorchCpuEngine(backbone, torch.float32)(IMAGES)


@pytest.fixture
def choose(tmp_path, notices, monkeypatch):
    """On a CPU without AMX, where no timing is a clear lead, and for a backbone of any size."""
    monkeypatch.setattr(choosing, "SMALL_BACKBONE", 0)
    monkeypatch.setattr(choosing, "_CLEAR_LEAD", np.inf)
    monkeypatch.setattr(devices, "has_amx", lambda: False)
    return lambda backbone, key="a": choosing.choose_engine(
        backbone, CPU, tmp_path, {}, lambda: IMAGES, key, notices
    )


def test_a_transformer_runs_in_int8_and_no_image_affects_another(choose, notices):
    engine = choose(build_backbone("test_vit", 32))
    assert (is_plain_vit(engine.backbone), engine.precision, list(notices)) == (True, "int8", [])
    # Without VNNI, int8 sums can saturate, which costs about a hundredth.
    assert choosing.cosines(engine(IMAGES), exact(engine.backbone)).min() > 0.97
    assert np.array_equal(engine(IMAGES)[2], engine(IMAGES[2:3])[0])


@pytest.mark.parametrize(
    "precision", ["fp32", "int8", pytest.param("cpu-bfloat16", marks=needs_bf16)]
)
def test_every_engine_gives_the_same_grid_of_patches(precision, tmp_path, notices):
    maps = PatchMaps(build_backbone("test_vit", 32))
    engine = choosing.patch_engine(maps, precision, CPU, tmp_path, {}, notices)
    assert (engine.precision, maps.blocks, maps.grid) == (precision, [2, 3], 2)
    least = 0.9999 if precision == "fp32" else 0.97
    assert choosing.cosines(engine(IMAGES), exact(maps)).min() > least


@needs_bf16
@pytest.mark.parametrize("name", ["test_vit", "test_resnet"])
def test_with_amx_it_runs_in_bf16_and_no_image_affects_another(choose, monkeypatch, name):
    monkeypatch.setattr(devices, "has_amx", lambda: True)
    engine = choose(build_backbone(name, 32))
    assert engine.precision == "cpu-bfloat16"
    assert choosing.cosines(engine(IMAGES), exact(engine.backbone)).min() > 0.995
    assert np.array_equal(engine(IMAGES)[2], engine(IMAGES[2:3])[0])


def test_a_clearly_faster_engine_wins_and_the_trial_is_not_repeated(choose, monkeypatch):
    backbone, clock = build_backbone("test_vit", 32), [0]
    seconds = {engines.RuntimeEngine: 2, engines.TorchCpuEngine: 1}

    def run(engine, images):
        clock[0] += seconds[type(engine)]
        return np.ones((len(images), backbone.width))

    for kind in seconds:
        monkeypatch.setattr(kind, "__call__", run)
    monkeypatch.setattr(choosing, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    monkeypatch.setattr(choosing, "_CLEAR_LEAD", 1.5)
    assert type(choose(backbone)) is engines.TorchCpuEngine
    seconds[engines.TorchCpuEngine], before = 100, clock[0]
    assert (type(choose(backbone)), clock[0]) == (engines.TorchCpuEngine, before)
    assert type(choose(backbone, "other images")) is engines.TorchCpuEngine


def test_where_lower_precisions_disagree_fp32_is_used_and_said(choose, notices, monkeypatch):
    monkeypatch.setattr(choosing, "LEAST_COSINE", 0.999999)
    assert choose(build_backbone("test_vit", 32)).precision == "fp32"
    assert "int8 disagrees" in notices


def test_a_very_small_backbone_gets_no_trial(tmp_path, notices):
    backbone = build_backbone("test_resnet", 32)
    engine = choosing.choose_engine(backbone, CPU, tmp_path, {}, pytest.fail, "a", notices)
    assert (engine.precision, list(tmp_path.iterdir())) == ("cpu-float32", [])
    assert np.array_equal(engine(IMAGES)[2], engine(IMAGES[2:3])[0])


def test_a_vit_with_a_huge_value_in_one_token_still_runs_in_int8(choose, notices):
    torch.manual_seed(0)
    net = timm.create_model("test_vit", img_size=32, num_classes=0, depth=2, reg_tokens=1)
    mlp = net.blocks[0].mlp
    # One hidden unit fires, very hard, for the register alone.
    net.reg_token.data[..., 0] = 100
    mlp.fc1.weight.data[0] = 1e4 * torch.eye(net.embed_dim)[0]
    mlp.fc1.bias.data[0], mlp.fc2.weight.data[:, 0] = -6e4, 0
    mlp.fc2.weight.data *= 10
    backbone = Backbone("test_vit", net, 32)
    engine = choose(backbone)
    assert (engine.precision, list(notices)) == ("int8 by token", [])
    assert choosing.cosines(engine(IMAGES), exact(backbone)).min() > 0.97


@pytest.mark.parametrize(
    "options",
    [
        {"img_size": 32, "dynamic_img_size": False},
        {"img_size": 64},  # its positions are resampled
        {"img_size": 32, "reg_tokens": 2, "no_embed_class": True},
        {"img_size": 32, "pre_norm": True, "fc_norm": True},
    ],
)
def test_a_vit_written_out_by_hand_is_the_same_function(tmp_path, options):
    torch.manual_seed(0)
    net = timm.create_model("test_vit", num_classes=0, init_values=0.5, **options)
    for parameter in net.parameters():  # a new network's biases and tokens are all but zero
        parameter.data += 0.1 * torch.randn_like(parameter)
    backbone = Backbone("test_vit", net, 32)
    assert is_plain_vit(backbone)
    with torch.no_grad():
        floats = torch.tensor(IMAGES) / 255
        by_timm, both = backbone(floats), with_middle(backbone, floats)
        assert np.allclose(both[:, : backbone.width], by_timm, atol=1e-4)
        if torch.backends.mkldnn.is_available():
            assert np.allclose(FusedViT(backbone, torch.float32, 4)(floats), both, atol=1e-4)
    assert np.allclose(
        engines.RuntimeEngine(backbone, "fp32", tmp_path, {})(IMAGES), both, atol=1e-4
    )


def test_another_transformer_is_traced_and_quantised(choose):
    torch.manual_seed(0)
    net = timm.create_model("test_vit", img_size=32, num_classes=0, depth=2, global_pool="avg")
    backbone = Backbone("test_vit", net, 32)
    assert not is_plain_vit(backbone)
    assert choose(backbone).precision == "int8"


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")],
)
def test_embedding_halves_its_batch_when_memory_runs_out(notices, error):
    backbone = build_backbone("test_resnet", 32)
    engine = engines.GpuEngine(backbone, CPU, notices)
    expected = engine(IMAGES)

    def cramped(module, inputs):
        if len(inputs[0]) > 2:
            raise error

    backbone.register_forward_pre_hook(cramped)
    assert np.allclose(engine(IMAGES), expected, atol=1e-5)
    assert "batch of 2" in notices
