import torch
from toy import PIXELS

from cleanlab_cs.training import augment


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
