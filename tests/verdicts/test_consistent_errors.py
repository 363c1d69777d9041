from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.answers import Doubts, after_answers, worth_of_answers
from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.labels.evidence import Evidence
from cleanlab_cs.verdicts.labels.judge import judge_labels

TRUTH = np.repeat(np.arange(4), 150)
PART = np.arange(600) % 150 < 60  # a cluster within each class
WITHOUT_MIXTURE = replace(CONSTANTS, mixture_rounds=0)


def scenes(seed=0):
    rng = np.random.default_rng(seed)
    classes, parts = rng.normal(size=(2, 4, 48))
    return classes[TRUTH] + 0.7 * parts[TRUTH] * PART[:, None] + rng.normal(size=(600, 48)), rng


def verdicts(points, labels, answered=(), constants=CONSTANTS):
    features, rows = normalised(points.astype("f")), np.arange(len(labels))
    evidence = Evidence(
        features=features,
        groups=duplicate_groups(features, rows),
        given=labels,
        classes=labels.max() + 1,
        confirmed=np.where(np.isin(rows, answered), TRUTH, -1),
        off_topic=np.zeros(len(labels), bool),
    )
    return judge_labels(evidence, constants)


def spoilt(rng, rate, swaps):
    labels = TRUTH.copy()
    for true, wrong in swaps:
        labels[(true == TRUTH) & PART & (rng.random(600) < rate)] = wrong
    return labels


def test_a_part_of_a_class_that_is_mostly_mislabelled_is_found_and_counted():
    points, rng = scenes()
    wrong = (labels := spoilt(rng, 0.65, [(0, 1), (2, 3)])) != TRUTH
    found, without = (verdicts(points, labels, constants=c) for c in (CONSTANTS, WITHOUT_MIXTURE))
    assert f1_score(without.error_probability > 0.5, wrong) < 0.6
    assert f1_score(found.error_probability > 0.5, wrong) > 0.9
    assert found.error_probability.mean() == pytest.approx(wrong.mean(), abs=0.02)


def test_two_classes_that_lend_each_other_labels_are_not_to_be_merged():
    points, rng = scenes()
    labels = np.where((TRUTH < 2) & (rng.random(600) < 0.36), 1 - TRUTH, TRUTH)
    found = verdicts(points, labels)
    assert found.inseparable == []
    assert f1_score(found.error_probability > 0.5, labels != TRUTH) > 0.9


def test_a_true_boundary_through_a_cluster_invents_no_errors():
    """A small difference, which a few columns show, puts some of class 0's cluster in class 1."""
    points, rng = scenes()
    labels = spoilt(rng, 0.5, [(0, 1)])
    points[:, :4] += 2.5 * (labels == 1)[:, None]
    assert (verdicts(points, labels).error_probability > 0.5).mean() < 0.005


def test_a_few_answers_put_many_more_labels_right():
    """The errors favour one side of the part, as a true boundary would. Only a person can say."""
    points, rng = scenes()
    labels = spoilt(rng, 0.7, [(0, 1)])
    points[:, :4] += 1.5 * (labels == 1)[:, None]
    before = verdicts(points, labels)
    log_odds = logit(before.error_probability.clip(1e-6, 1 - 1e-6))
    confusion, answered = 4 * labels + before.alternative, np.zeros(0, int)
    for _ in range(10):
        doubts = after_answers(log_odds, confusion, answered, (labels != TRUTH)[answered])
        worth = worth_of_answers(doubts, confusion)
        worth[answered] = -1
        answered = np.r_[answered, worth.argmax()]
    after = verdicts(points, labels, answered)
    unanswered = ~np.isin(np.arange(600), answered)
    mistakes = [(each.corrected(labels) != TRUTH)[unanswered].sum() for each in (before, after)]
    assert mistakes[0] - mistakes[1] > 20


def test_one_answer_by_hand():
    """With a shift s of deviation 2, the posterior after one `wrong` is 2 σ(s) N(s; 0, 4)."""
    shifts = np.linspace(-12, 12, 4801)
    posterior = expit(shifts) * np.exp(-(shifts**2) / 8)
    mean = np.average(shifts, weights=posterior)
    variance = np.average((shifts - mean) ** 2, weights=posterior)
    found = after_answers(np.zeros(3), np.array([7, 7, 8]), np.array([0]), np.array([True]))
    assert mean == pytest.approx(1.21, abs=0.01)
    assert found.log_odds[1:] == pytest.approx(
        [mean / np.sqrt(1 + np.pi * variance / 8), 0], abs=0.01
    )
    assert found.variance[1:] == pytest.approx([variance, 4], abs=0.01)


@given(st.lists(st.tuples(st.floats(-14, 14), st.integers(0, 2), st.booleans()), min_size=1))
def test_an_answer_that_a_label_is_wrong_never_clears_another(rows):
    log_odds, confusion, wrong = map(np.array, zip(*rows, strict=True))
    answered = np.arange(len(rows))
    said_right, said_wrong = (
        after_answers(np.r_[log_odds, 0], np.r_[confusion, 0], answered, np.r_[last, wrong[1:]])
        for last in (False, True)
    )
    assert said_wrong.log_odds[-1] >= said_right.log_odds[-1] - 1e-9
    assert np.isfinite(worth_of_answers(said_wrong, np.r_[confusion, 0])).all()


def test_the_first_answers_go_to_the_largest_doubts_and_then_to_others():
    confusion = np.repeat([0, 1, 2, 3], [60, 20, 1, 60])
    doubts = Doubts(np.where(confusion == 3, 12.0, 0.0), np.full(len(confusion), 4.0))
    asked = confusion[np.argsort(-worth_of_answers(doubts, confusion), kind="stable")]
    assert asked[0] == 0
    assert 1 in asked[:5]
    assert 2 not in asked[:20]
    assert 3 not in asked[:81]
