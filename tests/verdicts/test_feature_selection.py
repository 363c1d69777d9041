import numpy as np
import pytest

from cleanlab_cs.evaluation import noise
from cleanlab_cs.verdicts.features.neighbours import nearest
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.features.selection import (
    CONVINCING,
    advantage,
    clearly_better,
    memorised,
    well_separated,
)

TRUTH = np.arange(2000) % 5
GIVEN = noise.symmetric(TRUTH, 5, 0.2, np.random.default_rng(0))
TRAIN, HELD = np.arange(1600), np.arange(1600, 2000)


@pytest.fixture
def features():
    rng = np.random.default_rng(1)

    def draw(signal, labels=TRUTH):
        return (signal * np.eye(5, 16)[labels] + rng.normal(size=(2000, 16))).astype(np.float32)

    return draw


def test_only_features_that_are_really_better_convince(features):
    old = features(2)
    assert advantage(features(4), old, GIVEN, TRAIN, HELD) > CONVINCING
    assert advantage(features(1), old, GIVEN, TRAIN, HELD) < -CONVINCING
    assert advantage(old, old, GIVEN, TRAIN, HELD) == 0
    assert advantage(features(4), old, GIVEN, TRAIN, HELD[:20]) == 0


def test_features_that_memorised_the_labels_do_not(features):
    by_heart = np.concatenate([features(8, GIVEN)[TRAIN], features(1.5)[HELD]])
    assert advantage(by_heart, features(2), GIVEN, TRAIN, HELD) < CONVINCING


def test_coming_round_to_firmly_disputed_labels_is_memorising_and_to_hard_ones_is_not():
    margins = np.r_[np.zeros(60), np.linspace(-0.1, -1, 30), np.linspace(-4, -8, 10)]
    assert memorised(margins, np.ones(100, bool))
    assert not memorised(margins, margins > -2)
    assert not memorised(np.zeros(100), np.ones(100, bool))


def test_only_features_with_overlapping_classes_leave_something_to_gain(features):
    for signal, separated in ((8, True), (2, False)):
        points = normalised(features(signal))
        assert well_separated(points[:, :5].argmax(1), nearest(points)) == separated


def test_a_lead_must_be_worthwhile_as_well_as_sure(features):
    old, sides = features(2), np.split(np.arange(2000), 2)
    hint = np.eye(5, 16, dtype="f")[GIVEN]
    assert clearly_better(features(3), old, GIVEN, *sides)
    assert advantage(old + 0.02 * hint, old, GIVEN, *sides) > CONVINCING
    assert not clearly_better(old + 0.02 * hint, old, GIVEN, *sides)


def test_a_small_lead_counts_if_neighbours_also_agree_more(features):
    """A linear classifier ignores the columns that say nothing, and neighbours do not."""
    old, sides = features(2), np.split(np.arange(2000), 2)
    quieter = old * np.where(np.arange(16) < 5, 1, np.float32(0.3))
    hint = np.eye(5, 16, dtype="f")[GIVEN]
    assert clearly_better(normalised(quieter + 0.02 * hint), normalised(old), GIVEN, *sides)
