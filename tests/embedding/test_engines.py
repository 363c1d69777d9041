import numpy as np
import pytest
import timm
import torch
from making import picture

from cleanlab_cs.embedding import engines
from cleanlab_cs.models.backbones import Backbone, build_backbone
from cleanlab_cs.models.plain_vit import is_plain_vit

CPU = torch.device("cpu")
IMAGES = np.stack([picture(n % 3, n, 32) for n in range(4)]).transpose(0, 3, 1, 2).copy()


@pytest.fixture(scope="module")
def choose(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    torch.manual_seed(0)
    backbone = build_backbone("test_vit", 32)
    return lambda key, notices: engines.choose_engine(
        backbone, CPU, folder, {}, lambda: IMAGES, key, notices
    )


def test_a_transformer_runs_in_int8_and_no_image_affects_another(choose, notices):
    engine = choose("a", notices)
    exact = engines.TorchEngine(engine.backbone, CPU, notices)(IMAGES)
    assert (is_plain_vit(engine.backbone), engine.precision, list(notices)) == (True, "int8", [])
    # Without VNNI, int8 sums can saturate, which costs about a hundredth.
    assert engines.cosines(engine(IMAGES), exact).min() > 0.97
    assert np.array_equal(engine(IMAGES)[2], engine(IMAGES[2:3])[0])


def test_where_int8_disagrees_fp32_is_used_and_said(choose, notices, monkeypatch):
    monkeypatch.setattr(engines, "LEAST_COSINE", 0.999999)
    assert choose("b", notices).precision == "fp32"
    assert "int8 disagrees" in notices


def test_a_vit_with_a_huge_value_in_one_token_still_runs_in_int8(tmp_path, notices):
    torch.manual_seed(0)
    net = timm.create_model("test_vit", img_size=32, num_classes=0, depth=2, reg_tokens=1)
    mlp = net.blocks[0].mlp
    # One hidden unit fires, very hard, for the register alone.
    net.reg_token.data[..., 0] = 100
    mlp.fc1.weight.data[0] = 1e4 * torch.eye(net.embed_dim)[0]
    mlp.fc1.bias.data[0], mlp.fc2.weight.data[:, 0] = -6e4, 0
    mlp.fc2.weight.data *= 10
    backbone = Backbone("test_vit", net, 32)
    engine = engines.choose_engine(backbone, CPU, tmp_path, {}, lambda: IMAGES, "a", notices)
    assert (engine.precision, list(notices)) == ("int8 by token", [])
    exact = engines.TorchEngine(backbone, CPU, notices)(IMAGES)
    assert engines.cosines(engine(IMAGES), exact).min() > 0.97


@pytest.mark.parametrize(
    "options",
    [
        {"img_size": 32, "dynamic_img_size": False},
        {"img_size": 64},  # its positions are resampled
        {"img_size": 32, "reg_tokens": 2, "no_embed_class": True},
        {"img_size": 32, "pre_norm": True, "fc_norm": True},
    ],
)
def test_a_vit_written_as_a_graph_is_the_same_function(tmp_path, notices, options):
    torch.manual_seed(0)
    net = timm.create_model("test_vit", num_classes=0, init_values=0.5, **options)
    for parameter in net.parameters():  # a new network's biases and tokens are all but zero
        parameter.data += 0.1 * torch.randn_like(parameter)
    backbone = Backbone("test_vit", net, 32)
    assert is_plain_vit(backbone)
    ours = engines.RuntimeEngine(backbone, "fp32", tmp_path, {})(IMAGES)
    assert np.allclose(ours, engines.TorchEngine(backbone, CPU, notices)(IMAGES), atol=1e-4)


def test_another_transformer_is_traced_and_quantised(tmp_path, notices):
    torch.manual_seed(0)
    net = timm.create_model("test_vit", img_size=32, num_classes=0, depth=2, global_pool="avg")
    backbone = Backbone("test_vit", net, 32)
    assert not is_plain_vit(backbone)
    engine = engines.choose_engine(backbone, CPU, tmp_path, {}, lambda: IMAGES, "a", notices)
    assert engine.precision == "int8"


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")],
)
def test_embedding_halves_its_batch_when_memory_runs_out(notices, error):
    backbone = build_backbone("test_resnet", 32)
    engine = engines.TorchEngine(backbone, CPU, notices)
    expected = engine(IMAGES)

    def cramped(module, inputs):
        if len(inputs[0]) > 2:
            raise error

    backbone.register_forward_pre_hook(cramped)
    assert np.allclose(engine(IMAGES), expected, atol=1e-5)
    assert "batch of 2" in notices
