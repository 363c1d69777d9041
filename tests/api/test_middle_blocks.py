"""A small ViT whose class token is made blind, so that only its middle blocks see the classes."""

import pytest
import timm
import torch
from making import tree
from safetensors.torch import load_file, save_file

import cleanlab_cs
from cleanlab_cs.methods.explaining import Explainer
from cleanlab_cs.models.backbones import random_backbone
from cleanlab_cs.models.gradcam import backbone_heat
from cleanlab_cs.models.plain_vit import with_middle

CLASSES = tuple("abcde")


def audit(folder, blind, **flags):
    torch.manual_seed(0)
    weights = timm.create_model("test_vit", depth=6).state_dict()
    for name in weights:
        if name.endswith(("qkv.weight", "proj.weight")) and "blocks" in name:
            weights[name] *= 5
    if blind:  # one dimension cannot hold five classes
        weights["norm.weight"][1:] = 0
    save_file(weights, file := folder / "vit.safetensors")
    misplaced = tree(folder / "images", CLASSES, each=30, wrong=2)
    tree(folder / "test", CLASSES, each=6, first=100)
    flags |= {"backbone": "test_vit", "weights": file, "method": "ce", "test": folder / "test"}
    run = cleanlab_cs.audit(folder / "images", out=folder / "run", **flags)
    assert set(misplaced) <= set(run.report.query("is_label_issue")["path"])
    return run


@pytest.fixture(scope="module")
def blind(made_once, tiny, hurried):
    folder = made_once("blind", lambda to: audit(to, True, recipe=hurried, **tiny))
    return cleanlab_cs.Run(folder / "run")


def accuracy(model, images):
    answers = cleanlab_cs.predict(model, images)
    return (answers["label"] == answers["path"].str[0]).mean()


def test_they_are_left_out_where_the_class_token_sees_enough(tmp_path, tiny, hurried):
    run = audit(tmp_path, False, recipe=hurried, **tiny)
    assert not run.summary["embedding"]["middle_blocks"]
    assert "mixer.axes" not in load_file(run.folder / "model.safetensors")


def test_the_exported_file_reads_them_and_agrees_with_the_audit(blind, tmp_path):
    assert blind.summary["embedding"]["middle_blocks"]
    model = cleanlab_cs.export(tmp_path / "model.onnx", run=blind)
    answers = cleanlab_cs.predict(model, blind.root).set_index("path")["label"]
    assert answers.to_dict() == blind.report.set_index("path")["model_label"].to_dict()
    assert accuracy(model, blind.folder.parent / "test") == blind.summary["test"]["accuracy"] > 0.9


def test_so_does_the_model_of_a_cleaned_dataset(blind, tmp_path):
    model = tmp_path / "model.onnx"
    cleanlab_cs.apply(run=blind, out=tmp_path / "clean", auto=True, model=model)
    assert accuracy(model, blind.folder.parent / "test") > 0.9


def test_explain_ranks_and_draws_with_them(blind):
    explainer = Explainer(blind)
    image = explainer.load(blind.store, 0)
    label = explainer.ranking(image)[0]
    assert blind.classes[label] == blind.report["model_label"][0]
    assert explainer.class_heats(image, [label])[0].shape == (2, 2)


def test_the_heat_lies_on_the_patches_that_they_read():
    backbone = random_backbone("test_vit", 128, 0, on_cpu=True).requires_grad_(False)
    empty = torch.full((3, 128, 128), 0.45)
    image = empty.clone()
    image[0, :32, -32:] = 3
    usual, own = (with_middle(backbone, x[None])[0, backbone.width :] for x in (empty, image))
    heat = backbone_heat(backbone, image, lambda x: x[0, backbone.width :] @ (own - usual), usual)
    assert (heat > 0.5).nonzero().tolist() == [[0, 6], [0, 7], [1, 6], [1, 7]]
