"""The arithmetic of boxes, the heads' losses, and the counting of errors."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cleanlab_cs.dataset.boxes import geometry
from cleanlab_cs.embedding.patches import Patches
from cleanlab_cs.training.boxes.fitting import box_loss, centre_loss
from cleanlab_cs.training.boxes.recipe import BoxRecipe
from cleanlab_cs.training.boxes.scenes import Projection, Scene, Scenes
from cleanlab_cs.verdicts.boxes.planting import loosened, on_background
from cleanlab_cs.verdicts.boxes.unmixing import Ranking

boxes = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2).map(
    lambda b: np.array([b[0], b[1], b[0] + b[2], b[1] + b[3]], float)
)


@given(boxes, boxes, st.tuples(st.booleans(), st.booleans()).map(np.array))
def test_overlaps_are_those_of_the_pixels_and_offsets_lead_back(first, second, flips):
    masks = np.zeros((2, 40, 40), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, np.array([first, second], int), strict=True):
        mask[y0:y1, x0:x1] = True
    assert geometry.iou(first, second) == pytest.approx(masks.all(0).sum() / masks.any(0).sum())
    assert geometry.share_inside(first, second) == pytest.approx(
        masks.all(0).sum() / masks[0].sum()
    )
    moves = geometry.offsets(first, second)
    assert geometry.shifted(first, moves) == pytest.approx(second)
    seen = (geometry.mirrored(each, flips, 40) for each in (first, second))
    assert geometry.offsets(*seen) == pytest.approx(geometry.mirrored(moves, flips))


@given(boxes, st.integers(0, 100))
def test_planted_boxes_are_loose_or_clear_of_every_object(box, seed):
    rng, size = np.random.default_rng(seed), np.array([60, 40])
    loose = loosened(box[None], size[None], rng)
    assert 0.25 < geometry.iou(loose, box) < 0.62
    crowd = np.array([[50, 0, 60, 40]])
    empty = on_background(np.tile(box, (20, 1)), box[None], crowd, size, rng)
    assert (geometry.iou(empty, box) < 0.1).all()
    assert (geometry.share_inside(empty, crowd) <= 0.1).all()
    assert (np.r_[loose, empty].clip(0, [60, 40] * 2) == np.r_[loose, empty]).all()


def test_a_window_shows_its_box_in_pixels_and_in_patches_however_it_is_mirrored():
    pixels, values = np.zeros((32, 64, 3), np.uint8), np.zeros((8, 8, 1), np.int8)
    pixels[8:16, 16:32], values[2:4, 2:4] = 255, 1  # the box's top left quarter
    patches = Patches(pixels, {"values": values, "scales": np.ones(1, "f")})
    box, none = np.array([[32.0, 16, 96, 48]]), np.zeros((0, 4))
    plain = Projection(np.zeros(1, "f"), np.ones((1, 1), "f"))
    scenes = Scenes([Scene(patches, np.array([128, 64]), box, none, none)], plain)
    for flips in ([0, 0], [1, 0], [0, 1], [1, 1]):
        for window in scenes.windows(np.zeros(1, int), box, np.array([flips], bool), 1):
            quarters = torch.nn.functional.adaptive_avg_pool2d(window[0, None, ..., 0], 2)
            assert quarters.argmax() == flips[0] + 2 * flips[1]


def test_the_losses_have_their_hand_computed_values():
    recipe = BoxRecipe(robustness=0.5, offset_weight=3, background_weight=0.1)
    logits, kinds = torch.tensor([[math.log(2), 0, 0]] * 2), torch.tensor([0, 2])
    moves = torch.tensor([[0.3, 0, 0, 0], [9, 9, 9, 9]])
    kind = ((1 - 0.5**0.5) + (1 - 0.25**0.5)) / 2 / 0.5
    assert box_loss(logits, moves, kinds, torch.zeros(2, 4), recipe) == pytest.approx(
        kind + 3 * 0.25 / 4
    )

    # One patch at a centre, one on the background, and one in a crowd.
    heat, weights = torch.tensor([1.0, 0, 0]), torch.tensor([1.0, 0, -1])
    said, wanted = torch.tensor([[0.0, 0, 2, 1]] * 3), torch.tensor([[0.0, 0, 2, 2]] * 3)
    expected = (1.1 * math.log(2) + 2 * (0.5 + 0.5 / 4)) / 2
    assert centre_loss(torch.zeros(3), said, heat, weights, wanted, recipe) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("members", [0, 40, 200])
def test_about_as_many_are_flagged_as_there_are(members):
    rng = np.random.default_rng(0)
    examples, mixed = rng.normal(3, 1, (2000, 2)), rng.normal(0, 1, (2000, 2))
    mixed[:members] += 3
    ranking = Ranking.of(examples, mixed)
    chances = ranking.probabilities(ranking.like_the_examples(0.5))
    assert (chances[members:] > 0.5).sum() <= members / 10
    assert (chances[:members] > 0.5).sum() >= members / 2


def test_errors_that_were_half_learnt_still_stand_apart():
    examples, mixed = np.random.default_rng(0).normal([[[20]], [[0]]], 1, (2, 500, 1))
    assert Ranking.of(examples, mixed).apart() == 0
    mixed[:20] += 11
    ranking = Ranking.of(examples, mixed)
    assert (ranking.like_the_examples(0.85), ranking.apart()) == (0, 20)


def test_signs_that_tell_nothing_flag_nothing():
    ranking = Ranking.of(*np.random.default_rng(0).normal(0, 1, (2, 500, 3)))
    assert ranking.probabilities(100).max() < 0.01
