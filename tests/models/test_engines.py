import numpy as np
import pytest
import torch
from making import picture

from cleanlab_cs.models import engines
from cleanlab_cs.models.backbones import build_backbone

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
    assert (engine.precision, list(notices)) == ("int8", [])
    # Without VNNI, int8 sums can saturate, which costs about a hundredth.
    assert engines.cosines(engine(IMAGES), exact).min() > 0.97
    assert np.array_equal(engine(IMAGES)[2], engine(IMAGES[2:3])[0])


def test_where_int8_disagrees_fp32_is_used_and_said(choose, notices, monkeypatch):
    monkeypatch.setattr(engines, "LEAST_COSINE", 0.999999)
    assert choose("b", notices).precision == "fp32"
    assert "int8 disagrees" in notices


def test_embedding_halves_its_batch_when_memory_runs_out(notices):
    backbone = build_backbone("test_resnet", 32)
    engine = engines.TorchEngine(backbone, CPU, notices)
    expected = engine(IMAGES)

    def cramped(module, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    backbone.register_forward_pre_hook(cramped)
    assert np.allclose(engine(IMAGES), expected, atol=1e-5)
    assert "batch of 2" in notices
