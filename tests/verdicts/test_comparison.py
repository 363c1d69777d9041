import numpy as np

from cleanlab_cs.verdicts.comparison import (
    CONVINCING,
    advantage,
    clearly_better,
    memorised,
    well_separated,
)
from cleanlab_cs.verdicts.features import normalised
from cleanlab_cs.verdicts.neighbours import nearest

RNG = np.random.default_rng(0)
TRUTH = np.arange(2000) % 5
GIVEN = np.where(RNG.random(2000) < 0.25, RNG.integers(0, 5, 2000), TRUTH)
TEACHERS, HELD = np.arange(1600), np.arange(1600, 2000)


def features(signal, labels=TRUTH):
    return (signal * np.eye(5, 16)[labels] + RNG.normal(size=(2000, 16))).astype(np.float32)


def test_only_features_that_are_really_better_convince():
    old = features(2)
    assert advantage(features(4), old, GIVEN, TEACHERS, HELD) > CONVINCING
    assert advantage(features(1), old, GIVEN, TEACHERS, HELD) < -CONVINCING
    assert advantage(old, old, GIVEN, TEACHERS, HELD) == 0
    assert advantage(features(4), old, GIVEN, TEACHERS, HELD[:20]) == 0


def test_features_that_memorised_the_labels_do_not():
    by_heart = np.concatenate([features(8, GIVEN)[TEACHERS], features(1.5)[HELD]])
    assert advantage(by_heart, features(2), GIVEN, TEACHERS, HELD) < CONVINCING


def test_coming_round_to_firmly_disputed_labels_is_memorising_and_to_hard_ones_is_not():
    margins = np.r_[np.zeros(60), np.linspace(-0.1, -1, 30), np.linspace(-4, -8, 10)]
    assert memorised(margins, np.ones(100, bool))
    assert not memorised(margins, margins > -2)
    assert not memorised(np.zeros(100), np.ones(100, bool))


def test_only_features_with_overlapping_classes_leave_something_to_gain():
    for signal, separated in ((8, True), (2, False)):
        points = normalised(features(signal))
        assert well_separated(points[:, :5].argmax(1), nearest(points)) == separated


def test_a_lead_must_be_worthwhile_as_well_as_sure():
    old, sides = features(2), np.split(np.arange(2000), 2)
    hint = np.eye(5, 16, dtype="f")[GIVEN]
    assert clearly_better(features(3), old, GIVEN, *sides)
    assert advantage(old + 0.02 * hint, old, GIVEN, *sides) > CONVINCING
    assert not clearly_better(old + 0.02 * hint, old, GIVEN, *sides)
