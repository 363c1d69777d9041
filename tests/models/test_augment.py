import pytest
import torch
from toy import PIXELS

from cleanlab_cs.models import augment


def test_style_zero_changes_nothing():
    same = augment.apply_style(PIXELS, augment.style_bank()[[0] * len(PIXELS)])
    assert torch.allclose(same, PIXELS, atol=1e-4)


def test_a_style_replays_whatever_else_is_in_the_batch():
    together = augment.apply_style(PIXELS[:8], augment.style_bank()[1:9])
    alone = augment.apply_style(PIXELS[5:6], augment.style_bank()[6:7])
    assert torch.allclose(together[5], alone[0], atol=1e-5)
    assert not torch.allclose(alone, PIXELS[5:6], atol=0.05)
    assert 0 <= together.min() <= together.max() <= 1


def test_each_image_of_a_batch_gets_its_own_view():
    torch.manual_seed(0)
    for view in (augment.weak, augment.strong):
        assert len(view(PIXELS[:1].repeat(16, 1, 1, 1)).unique(dim=0)) > 12


def test_crops_change_brightness_by_dinos_four_tenths_at_most():
    torch.manual_seed(0)
    greys = augment.crops(torch.full((500, 3, 4, 4), 0.5), 2, (0.5, 1), 4, ())
    assert (greys.min().item(), greys.max().item()) == pytest.approx((0.3, 0.7), abs=0.005)


def test_switches_keep_colour_and_direction():
    torch.manual_seed(0)
    off, ramp = ("colour", "flips", "rotation"), torch.linspace(0.2, 0.8, 32)
    images = (ramp * torch.tensor([1, 0.5, 0.25])[:, None, None]).expand(64, 3, 32, 32)
    for views in (
        augment.weak(images, off),
        augment.strong(images, off),
        augment.apply_style(images, augment.style_bank(off)[:64]),
        augment.crops(images, 2, (0.1, 1), 32, off),
    ):
        middle = views[:, :, 8:24, 8:24]
        assert torch.allclose(middle[:, 1], middle[:, 0] / 2, atol=1e-3)
        assert (middle[..., -1] > middle[..., 0]).all()
        assert torch.allclose(middle[:, :, 0], middle[:, :, -1], atol=1e-3)
