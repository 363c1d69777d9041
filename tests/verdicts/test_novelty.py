"""A batch beside its reference, as arrays."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

from cleanlab_cs.verdicts.novelty.batch import Batch
from cleanlab_cs.verdicts.novelty.distances import distances
from cleanlab_cs.verdicts.novelty.judge import judge_novelty
from cleanlab_cs.verdicts.novelty.new_classes import is_a_slip, new_classes

CLASSES, WIDTH, OLD = 5, 64, 600
CENTRES = np.random.default_rng(0).normal(size=(40, WIDTH))


def judged(kinds, offset=0.0, labels=None):
    """New images of those kinds. The reference has the first five."""
    rng, old = np.random.default_rng(1), np.arange(OLD) % CLASSES
    x = CENTRES[np.r_[old, kinds]]
    x = x + rng.normal(size=x.shape) * rng.uniform(0.7, 1.1, (len(x), 1))
    x[OLD:] += offset * CENTRES[-1]
    x = normalize(x).astype("f")
    predicted = (x[OLD:] @ CENTRES[:CLASSES].T).argmax(1)
    return judge_novelty(
        Batch(
            features=x[OLD:],
            anchored=x[OLD:],
            texture=x[OLD:, :0],
            labels=predicted if labels is None else labels,
            classes=CLASSES,
            predicted=predicted,
            chance_of_label=np.where(labels is None or labels == predicted, 0.9, 0.02)
            * np.ones(len(kinds)),
            novelty=distances(x, OLD).novelty,
            counted=np.ones(len(kinds), bool),
            old_features=x[:OLD],
            old_anchored=x[:OLD],
            old_texture=x[:OLD, :0],
            old_labels=old,
        )
    )


USUAL = np.arange(200) % CLASSES


@pytest.mark.parametrize(
    "kinds", [USUAL, np.zeros(150, int), USUAL[:1]], ids=["mixed", "one class", "one"]
)
def test_a_batch_like_the_reference_has_no_flag(kinds):
    found = judged(kinds)
    assert found.off_topic_probability.max() < 0.5
    assert not found.clump.any()
    assert not found.shift.is_unlike


def test_junk_of_many_kinds_is_off_topic_and_no_clump():
    found = judged(np.r_[USUAL, 10:20])
    flagged = found.off_topic_probability > 0.5
    assert flagged[200:].all()
    assert flagged[:200].mean() <= 0.02
    assert not found.clump.any()


@pytest.mark.parametrize("good", [0, 25])
def test_much_junk_does_not_excuse_itself(good):
    labels = np.arange(good + 25) % CLASSES
    flagged = judged(np.r_[labels[:good], 10:35], labels=labels).off_topic_probability > 0.5
    assert flagged[good:].mean() > 0.9
    assert flagged[:good].sum() <= 2


def test_each_unnamed_class_is_a_clump_of_its_own():
    clump = judged(np.r_[USUAL, [7] * 10, [8] * 30]).clump
    assert not clump[:200].any()
    assert (set(clump[200:210]), set(clump[210:])) == ({2}, {1})


def test_what_a_whole_batch_shares_makes_it_unlike_and_not_junk():
    found = judged(USUAL, offset=0.6)
    assert found.shift.is_unlike
    assert (found.off_topic_probability > 0.5).mean() < 0.02
    assert not found.clump.any()


@pytest.mark.parametrize(
    ("label", "novelty", "neighbour", "expected"),
    [
        ("Tulips ", 9, "roses", ("tulips", True)),
        ("tulpis", 0, "tulips", ("tulips", True)),
        ("tulpis", 0, "roses", ("roses", False)),
        ("hoses", 4, "roses", ("", False)),
        ("rosebuds", 0, "roses", ("roses", False)),
    ],
)
def test_a_slip_needs_the_images_to_agree(label, novelty, neighbour, expected):
    labels, near = pd.Series([label, "roses", ""]), np.full((3, 4), neighbour, object)
    (found,) = new_classes(labels, {"roses", "tulips"}, near, np.full(3, novelty))
    assert found == (label, 1, *expected)


@pytest.mark.parametrize(
    "pair",
    [
        ("type1", "type2"),
        ("gradea", "gradeb"),
        ("flowers", "sunflowers"),
        ("a", "ab"),
        ("typical", "atypical"),
        ("hypotension", "hypertension"),
    ],
)
def test_names_of_a_series_and_opposites_are_no_slip(pair):
    assert not is_a_slip(*pair)


def test_a_small_letter_is_no_misspelt_capital():
    (found,) = new_classes(pd.Series(["a"]), {"A", "B"}, np.full((1, 4), "A", object), np.zeros(1))
    assert not found.is_misspelt
