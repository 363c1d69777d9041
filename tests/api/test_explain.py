import numpy as np
import pytest
import torch
from making import picture, save
from PIL import Image

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.methods.explaining import Explainer
from cleanlab_cs.models.backbones import random_backbone
from cleanlab_cs.models.gradcam import backbone_heat, grad_cam, on_one_scale
from cleanlab_cs.reports.heat_maps import sheet


def test_grad_cam_by_hand():
    maps = torch.tensor([[[4.0, 2], [0, 1]], [[1, 1], [3, 2]]])
    gradients = torch.tensor([[[2.0, 2], [2, 2]], [[-1, -1], [-1, -1]]])
    assert grad_cam(maps, gradients).flatten().tolist() == pytest.approx([1, 3 / 7, 0, 0])
    gradients[0, 0, 1] = 0  # a patch that the class token does not read
    assert grad_cam(maps, gradients).flatten().tolist() == pytest.approx([1, 0, 0, 0])


def test_weak_evidence_looks_weak_beside_strong(tutorial):
    heat, logits = torch.tensor([1, 0.5]), torch.tensor([16.0, 1]).log() + 3
    assert torch.cat(on_one_scale([heat, heat], logits)).tolist() == pytest.approx(
        [1, 0.5, 0.5, 0.25]
    )
    run, explainer = tutorial.run, Explainer(tutorial.run)
    labels = [run.classes.index(run.report[c][0]) for c in ("given_label", "alternative_label")]
    given, suggested = explainer.class_heats(explainer.load(run.store, 0), labels)
    assert given.max() < suggested.max() == 1


@pytest.mark.parametrize(
    ("name", "size", "cells"),
    [
        ("preact_resnet18_narrow", 128, 16),
        ("test_vit", 128, 8),
        ("cait_xxs24_224", 96, 6),
        ("pit_ti_224", 128, 4),
        ("coat_lite_tiny", 128, 4),
        ("swin_tiny_patch4_window7_224", 224, 7),
    ],
)
def test_the_heat_lies_where_the_evidence_is(name, size, cells):
    backbone = random_backbone(name, size, 0, on_cpu=True).requires_grad_(False)
    empty = torch.full((3, size, size), 0.45)
    image = empty.clone()
    image[0, : size // 4, -size // 4 :] = 3
    change = backbone(image[None]) - backbone(empty[None])
    heat = backbone_heat(backbone, image, lambda features: (features * change).sum())
    assert heat.shape == (cells, cells)
    row, column = divmod(int(heat.argmax()), cells)
    assert row < cells / 2 <= column


def test_explain_takes_report_paths_and_new_files(audited, tmp_path, cli):
    suspect, stranger = audited.run.report["path"][0], save(picture(0, 1), tmp_path / "$x$.png")
    result = cli("explain", suspect, stranger, "--run", audited.run.folder, "--out", tmp_path / "o")
    assert "Wrote 2 pictures" in result.out
    # The image, two classes and two factors, side by side.
    assert [Image.open(file).width for file in (tmp_path / "o").iterdir()] == [1265] * 2
    with pytest.raises(InputError, match="neither a file nor a path"):
        cleanlab_cs.explain("nowhere.png", run=audited.run, out=tmp_path / "p")
    with pytest.raises(InputError, match="a web page"):
        cleanlab_cs.explain("train/a&b/page.jpg", run=audited.run, out=tmp_path / "p")
    assert not (tmp_path / "p").exists()


def test_one_content_is_decoded_differently_in_each_style(tutorial):
    explainer = Explainer(tutorial.run)
    views, decoded = explainer.restyled(explainer.load(tutorial.run.store, 0))
    assert views.shape == decoded.shape == (6, 16, 16, 3)
    assert decoded.std(0).mean() > 0.1 * views.std(0).mean()


def test_a_class_name_is_never_read_as_mathematics():
    assert sheet(picture(0, 0), {r"$\frac$ 猫": np.eye(2, dtype="f")}, None).startswith(b"\x89PNG")
