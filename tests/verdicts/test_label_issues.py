from dataclasses import replace
from typing import get_type_hints

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleanlab_cs.evaluation import noise
from cleanlab_cs.evaluation.scoring import calibration_error, f1_score
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised, side_by_side
from cleanlab_cs.verdicts.labels import noise_transition
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants, Origin
from cleanlab_cs.verdicts.labels.evidence import Evidence, ModelScores
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.noise_transition import NoiseTransition
from cleanlab_cs.verdicts.labels.temperature import excess_doubt

BLUNT = replace(CONSTANTS, most_inverse_temperature=1, mixture_rounds=0)


def clusters(classes=5, each=150, apart=0.9):
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(classes), each)
    points = apart * rng.normal(size=(classes, 32))[truth] + rng.normal(size=(len(truth), 32))
    return points.astype(np.float32), truth, rng


def verdicts(points, labels, constants=CONSTANTS, **more):
    return judge_labels(evidence_of(points, labels, **more), constants)


def evidence_of(points, labels, representative=None, confirmed=None, width=None):
    """The networks' part is played by the distance to each label's mean."""
    features, classes = normalised(points), labels.max() + 1
    scores = 10 * features @ np.stack([features[labels == c].mean(0) for c in range(classes)]).T
    candidates = np.argsort(-scores - 99 * (np.arange(classes) == labels[:, None]))[:, :width]
    return Evidence(
        features=features,
        groups=duplicate_groups(
            features, np.arange(len(features)) if representative is None else representative
        ),
        given=labels,
        classes=classes,
        confirmed=np.full(len(features), -1) if confirmed is None else confirmed,
        off_topic=np.zeros(len(features), bool),
        model=ModelScores(candidates, np.take_along_axis(scores, candidates, 1)),
    )


@pytest.mark.parametrize(
    ("flip", "rate"), [(noise.symmetric, 0.03), (noise.symmetric, 0.4), (noise.pair, 0.3)]
)
def test_random_errors_are_found_corrected_and_counted(flip, rate):
    points, truth, rng = clusters()
    labels = flip(truth, 5, rate, rng)
    found, wrong = verdicts(points, labels), labels != truth
    assert f1_score(found.error_probability > 0.5, wrong) > 0.95
    assert (found.alternative == truth)[wrong].mean() > 0.97
    assert calibration_error(found.error_probability, wrong) < 0.02
    assert (found.trust, found.inseparable) == (1, [])


def test_many_classes_need_only_a_few_candidates():
    points, truth, rng = clusters(classes=60, each=25, apart=1.3)
    labels = noise.symmetric(truth, 60, 0.2, rng)
    assert (
        f1_score(verdicts(points, labels, width=12).error_probability > 0.5, labels != truth) > 0.95
    )


def test_clean_labels_are_left_alone_even_where_classes_overlap():
    points, truth, _ = clusters(apart=0.5)
    assert (verdicts(points, truth).error_probability > 0.5).mean() < 0.01


def test_close_neighbours_do_not_pass_overlap_off_as_human_error():
    points, truth, rng = clusters(apart=0.45, each=100)
    points = np.repeat(points, 3, axis=0) + 0.35 * rng.normal(size=(1500, 32)).astype(np.float32)
    found = verdicts(points, noise.symmetric(np.repeat(truth, 3), 5, 0.2, rng))
    assert found.inverse_temperature < 1.3


def test_sharpening_finds_the_errors_that_people_make():
    """People err on the images that most resemble another class, and towards that class."""
    points, truth, rng = clusters(each=400, apart=0.75)
    centres = np.stack([points[truth == kind].mean(0) for kind in range(5)])
    distances = np.square(points[:, None] - centres).sum(2)
    labels = (distances / 16 - rng.gumbel(size=distances.shape)).argmin(1)
    found = verdicts(points, labels)
    blunt = verdicts(points, labels, constants=BLUNT)
    with_it, without = (
        f1_score(v.error_probability > 0.5, labels != truth) for v in (found, blunt)
    )
    assert found.inverse_temperature > 2
    assert with_it > max(0.9, without + 0.1)


def test_every_constant_says_where_it_came_from():
    hints = get_type_hints(Constants, include_extras=True).values()
    assert all(isinstance(hint.__metadata__[0], Origin) for hint in hints)


def test_excess_doubt_by_hand():
    scores = np.log(np.full((100, 2), (0.8, 0.2)))  # 20 errors are expected
    disagrees = np.arange(100) < 6
    assert excess_doubt(scores, disagrees, np.full(100, 0.29), CONSTANTS) == pytest.approx(21 / 7)
    assert excess_doubt(scores, disagrees, np.full(100, 0.145), CONSTANTS) == pytest.approx(11 / 7)


def test_shuffled_labels_get_doubt_and_no_flags():
    points, truth, rng = clusters()
    found = verdicts(points, rng.permutation(truth))
    assert found.trust == 0
    assert found.error_probability.max() < 0.5


def test_one_class_under_two_names_is_named_and_not_flagged():
    points, labels, _ = clusters()
    labels[:150:2] = 5
    found = verdicts(points, labels)
    assert found.inseparable == [(0, 5)]
    assert (found.error_probability > 0.5).sum() <= 2


def test_copies_do_not_vouch_for_each_other():
    points, labels, _ = clusters(each=40)
    labels[0] = 1
    rows = np.r_[np.arange(len(points)), np.zeros(15, int)]
    assert (
        verdicts(points[rows], labels[rows], representative=rows).error_probability[rows == 0].min()
        > 0.5
    )
    assert verdicts(points[rows], labels[rows]).error_probability[0] < 0.5


def test_a_part_whose_only_copy_lies_outside_it_keeps_its_own_features():
    """As when the training rows are judged alone, and one is a copy of an earlier test row."""
    points, labels, _ = clusters(each=20)
    rows = np.r_[np.arange(100), 0]
    part = evidence_of(points[rows], labels[rows], representative=rows).take(np.arange(1, 101))
    assert np.allclose(part.groups.features[part.groups.of_row], part.features)
    assert part.groups.first.tolist() == list(range(100))


def test_a_confirmed_label_stands_and_an_unlabelled_image_gets_a_class():
    points, labels, _ = clusters()
    confirmed = np.full(len(labels), -1)
    labels[:3], confirmed[0] = (1, 1, -1), 1
    found = verdicts(points, labels, confirmed=confirmed)
    assert found.error_probability[0] == 0
    assert found.error_probability[1] > 0.5
    assert np.isnan(found.error_probability[2])
    assert found.alternative[2] == 0


def test_bayes_rule_by_hand():
    flips = NoiseTransition(
        np.array([[0, 1, 2]]), np.array([0]), 3
    )  # it starts from 90% kept, 5% each other
    posterior = flips.fit(np.log([[0.1, 0.8, 0.1]]), rounds=0)
    assert posterior[0].tolist() == pytest.approx([0.09 / 0.135, 0.04 / 0.135, 0.005 / 0.135])


def test_one_round_of_the_transition_by_hand():
    """Two sure flips from class 1 to label 0, and a sure image of each class with its own label."""
    given_labels, truth = np.array([0, 0, 0, 1]), np.array([1, 1, 0, 1])
    flips = NoiseTransition(np.tile([0, 1], (4, 1)), given_labels, 2)
    flips.fit(99.0 * np.eye(2)[truth], rounds=1)
    # Overall, (2 + 0.5) / (4 + 1) flip. Class 1 has two other images, with one flip or two.
    assert flips.likelihood[0, 1] == pytest.approx((1 + 20 * 0.5) / (2 + 20))
    assert flips.likelihood[3, 1] == pytest.approx(1 - (2 + 20 * 0.5) / (2 + 20))


def test_a_large_sets_parts_and_samples_give_the_same_flags(monkeypatch):
    points, truth, rng = clusters(classes=30, each=40, apart=1.2)
    labels = np.where(rng.random(len(truth)) < 0.1, rng.permutation(truth), truth)
    whole = verdicts(points, labels, width=8).error_probability
    monkeypatch.setattr(noise_transition, "_AT_ONCE", 2000)
    monkeypatch.setattr(noise_transition, "_SUMMED_AT_ONCE", 3000)
    assert verdicts(points, labels, width=8).error_probability == pytest.approx(whole, abs=1e-3)
    sampled = verdicts(points, labels, replace(CONSTANTS, ridge_rows=400), width=8)
    assert f1_score(sampled.error_probability > 0.5, labels != truth) > 0.97


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([0, 0.1, 5]))
def test_any_small_dataset_gets_probabilities(seed, classes, spread):
    labels = np.repeat(np.arange(classes), 5)
    points = spread * np.random.default_rng(seed).normal(size=(len(labels), 8)).astype(np.float32)
    found = verdicts(points, labels)
    assert ((found.error_probability >= 0) & (found.error_probability <= 1)).all()
    assert (found.alternative != labels).all()


def test_the_weaker_backbone_counts_half_whatever_its_scale(tmp_path):
    weaker, stronger = np.float32([[100], [-100]]), np.float32([[3, 4], [-3, -4]])
    both = side_by_side(stronger, weaker, 0.5, tmp_path / "both")
    assert np.allclose(both, [[0.6, 0.8, 0.5], [-0.6, -0.8, -0.5]])


def test_sharpening_finds_the_errors_that_people_make_on_look_alikes():
    points, truth, rng = clusters(apart=0.6, each=400)
    centres = np.stack([points[truth == c].mean(0) for c in range(5)])
    likeness = points @ centres.T - (centres**2).sum(1) / 2
    labels = (0.25 * likeness + rng.gumbel(size=likeness.shape)).argmax(1)
    found = verdicts(points, labels)
    blunt = verdicts(points, labels, constants=BLUNT)
    sharp_f1, blunt_f1 = (
        f1_score(v.error_probability > 0.5, labels != truth) for v in (found, blunt)
    )
    assert found.inverse_temperature > 2
    assert sharp_f1 > blunt_f1 + 0.1


def test_soft_labels_are_the_verdict_as_a_distribution():
    points, truth, rng = clusters(each=40)
    found = verdicts(points, labels := noise.symmetric(truth, 5, 0.2, rng))
    soft, rows = found.soft_labels.toarray(), np.arange(len(labels))
    assert soft.sum(1) == pytest.approx(1, abs=0.005)
    assert soft[rows, labels] == pytest.approx(1 - found.error_probability, abs=0.002)
