import numpy as np

from cleanlab_cs.verdicts.comparison import CONVINCING, advantage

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
    memorised = np.concatenate([features(8, GIVEN)[TEACHERS], features(1.5)[HELD]])
    assert advantage(memorised, features(2), GIVEN, TEACHERS, HELD) < CONVINCING
