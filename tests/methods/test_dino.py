from math import log

import pytest
import torch

from cleanlab_cs.methods.dino import Dino, Student, crop_areas, dino_loss
from cleanlab_cs.models.backbones import random_backbone


def test_the_loss_by_hand():
    # At the student's temperature of 0.1 its three crops say (1/2, 1/2), (3/4, 1/4), (1/5, 4/5).
    said = 0.1 * torch.tensor([[[1.0, 1]], [[3, 1]], [[1, 4]]]).log()
    targets = torch.tensor([[[1.0, 0]], [[0, 1]]])
    pairs = log(3 / 4) + log(1 / 5) + log(1 / 2) + log(4 / 5)
    assert dino_loss(said, targets).item() == pytest.approx(-pairs / 4)


def test_crops_are_the_papers_except_of_tiny_images():
    assert crop_areas(224) == ((0.14, 1), (0.05, 0.14))
    assert crop_areas(32) == crop_areas(16) == ((0.7, 1), (0.2, 0.5))


@pytest.mark.parametrize(
    ("name", "accepted"),
    [("preact_resnet18_narrow", True), ("test_vit", False), ("densenet121", False)],
)
def test_a_backbone_knows_whether_it_can_read_a_local_crop(name, accepted):
    backbone = random_backbone(name, 32, 0, on_cpu=True).train()
    assert backbone.accepts(14) == accepted
    assert backbone.training


def test_only_the_student_has_gradients_and_the_teacher_follows_it():
    trunk = random_backbone("preact_resnet18_narrow", 16, 0, on_cpu=True)
    student = Student(trunk, pretrained=False).train()
    dino = Dino(student)
    dino(student, torch.rand(8, 3, 16, 16), torch.rand(24, 3, 16, 16), 0.04).backward()
    assert all(p.grad.any() for p in (*trunk.parameters(), dino.head.prototypes))
    assert all(
        p.grad is None for p in (*dino.teacher.parameters(), *dino.teacher_head.parameters())
    )
    assert dino.centre.any()
    dino.head.prototypes.data.fill_(3)
    dino.teacher_head.prototypes.fill_(1)
    dino.follow(student, 0.9)
    assert dino.teacher_head.prototypes.mean().item() == pytest.approx(1.2)
