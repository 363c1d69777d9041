import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from cleanlab_cs.models.classifier import KernelHead
from cleanlab_cs.verdicts.features.logistic import fit_logistic
from cleanlab_cs.verdicts.labels.final_head import fit_final_head, targets_of


def unit(points):
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def fitted(points, labels, count):
    classes = labels.max() + 1
    soft = sparse.csr_array(np.eye(classes, dtype="f")[labels[:count]])
    candidates = np.tile(np.arange(classes), (count, 1))
    return fit_final_head(points, np.arange(count), labels[:count], soft, candidates)


def test_it_learns_classes_of_two_looks_where_a_line_cannot():
    rng = np.random.default_rng(0)
    labels, side = rng.integers(3, size=900), rng.choice([-3, 3], (900, 1))
    points = unit(side * np.eye(3, 8)[labels] + 0.5 * rng.normal(size=(900, 8)))
    head, crossed = fitted(points, labels, 600)
    line = LogisticRegression().fit(points[:600], labels[:600])
    assert (head.answers(points[600:]) == labels[600:]).mean() > 0.97
    assert (crossed == labels[:600]).mean() > 0.97
    assert line.score(points[600:], labels[600:]) < 0.7


def test_cross_fitted_answers_do_not_know_their_own_labels():
    rng = np.random.default_rng(0)
    points, labels = unit(rng.normal(size=(200, 150))), np.arange(200) % 2
    head, crossed = fitted(points, labels, 200)
    assert (head.answers(points) == labels).mean() > 0.85
    assert (crossed == labels).mean() < 0.6


@pytest.mark.parametrize("width", [16, 600])
def test_torch_computes_the_same_head(width):
    points, labels = unit(np.random.default_rng(0).normal(size=(60, width))), np.arange(60) % 3
    head = fitted(points, labels, 60)[0]
    module = KernelHead({name: torch.tensor(array) for name, array in head.arrays().items()})
    assert module(7 * torch.tensor(points)).numpy() == pytest.approx(head.logits(points), abs=2e-3)


def test_a_doubted_label_still_teaches_only_where_noise_is_low_and_it_is_plausible():
    doubted, labels = [[0.2, 0.8], [0, 1], [0.3, 0.7]], [0, 0, -1]

    def targets(clean):
        soft = sparse.csr_array(np.array(doubted + [[1, 0]] * clean))
        return targets_of(soft, np.array(labels + [0] * clean)).toarray()[:3]

    assert targets(100) == pytest.approx(np.array([[0.84, 0.16], [0, 1], [0.3, 0.7]]))
    assert targets(5) == pytest.approx(np.array(doubted))


@pytest.mark.parametrize("present", [[2], [0, 3], [0, 2, 3]])
def test_a_class_with_no_image_is_never_the_answer(present):
    labels = np.repeat(present, 10)
    points = np.eye(4, dtype="f")[labels]
    assert (
        fit_logistic(points, np.arange(len(labels)), labels, 4)(points).argmax(1) == labels
    ).all()
