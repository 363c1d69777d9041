"""Each term against a value worked out by hand."""

from math import e, log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from torch import tensor

from cleanlab_cs.methods import losses
from cleanlab_cs.methods.codivide import fit_mixture, with_class_floor
from cleanlab_cs.methods.cs_isolate import id_code
from cleanlab_cs.methods.dividemix import co_refine, mixings, mixup

LOGITS = tensor([[0.8, 0.2], [0.4, 0.6]]).log()
TARGETS = tensor([[1.0, 0.0], [0.5, 0.5]])


def test_sharpening():
    assert losses.sharpen(tensor([[0.8, 0.2]]), 0.5)[0].tolist() == approx([16 / 17, 1 / 17])


def test_co_refinement():
    # 0.5 · (1, 0) + 0.5 · (0.2, 0.8) = (0.6, 0.4), then squared.
    target = co_refine(tensor([[1, 0]]), tensor([0.5]), tensor([[0.2, 0.8]]), 0.5)
    assert target[0].tolist() == approx([9 / 13, 4 / 13])


def test_labelled_loss():
    assert losses.labelled_loss(LOGITS, TARGETS) == approx(-(log(0.8) + log(0.24) / 2) / 2)


def test_unlabelled_loss_is_divided_by_the_classes():
    assert losses.unlabelled_loss(LOGITS, TARGETS) == approx((0.08 / 2 + 0.02 / 2) / 2)


def test_prior_loss():
    # The mean prediction is (0.6, 0.4).
    expected = 0.25 * log(0.25 / 0.6) + 0.75 * log(0.75 / 0.4)
    assert losses.prior_loss(LOGITS, tensor([0.25, 0.75])) == approx(expected, abs=1e-6)


def test_confidence_penalty():
    assert losses.negative_entropy(LOGITS[:1]) == approx(0.8 * log(0.8) + 0.2 * log(0.2))


def test_refinement_counts_confident_images_only():
    labels = tensor([1, 1])
    assert losses.masked_cross_entropy(LOGITS, labels, tensor([False, True])) == approx(-log(0.6))
    assert losses.masked_cross_entropy(LOGITS, labels, tensor([False, False])) == 0


def test_gaussian_kl():
    kl = losses.gaussian_kl(tensor([[3.0, 0.0]]), tensor([[0.0, log(4)]]), tensor([[1.0, 0.0]]))
    assert kl == approx(0.5 * (4 + (4 - 1 - log(4))))


@pytest.mark.parametrize(
    ("eta", "x", "expected"),
    [
        (1, 0.25, log(e - 1) - 0.25),
        (-2, 1, log((1 - e**-2) / 2) + 2),
        (0, 0.3, 0),
        (200, 1, -log(200)),
    ],
)
def test_continuous_bernoulli(eta, x, expected):
    loss = losses.continuous_bernoulli_loss(tensor([float(eta)]), tensor([x]))
    assert loss == approx(expected, abs=1e-4)


@given(st.floats(-20, 20, width=32))
def test_continuous_bernoulli_is_a_density_with_finite_gradients(value):
    eta = tensor([value], requires_grad=True)
    values = [losses.continuous_bernoulli_loss(eta, tensor([(x + 0.5) / 100])) for x in range(100)]
    assert torch.stack(values).neg().exp().mean().item() == approx(1, abs=0.005)
    assert torch.autograd.grad(values[0], eta)[0].isfinite()


def test_samples_are_normal():
    torch.manual_seed(0)
    sample = losses.gaussian_sample(torch.full((20_000,), 1.0), torch.full((20_000,), log(9)))
    assert (sample.mean().item(), sample.std().item()) == approx((1, 3), abs=0.06)


def test_id_codes():
    expected = [np.sin(3e6), np.cos(3e6), np.sin(3e4), np.cos(3e4)]
    assert id_code(tensor([3_000_000]), 4)[0].tolist() == approx(expected, abs=1e-6)


def test_mixup_mixes_inputs_and_targets_alike_and_keeps_the_larger_share():
    torch.manual_seed(0)
    inputs, targets = mixup(torch.eye(8), torch.eye(8), *mixings(1, 8, 4, torch.device("cpu")))
    assert torch.equal(inputs, targets)
    assert 0.5 <= inputs.diag().min() < 1
    assert inputs.sum(0).tolist() == approx([1] * 8)


@given(st.lists(st.floats(0, 50), min_size=2, max_size=60))
def test_the_clean_probability_never_rises_with_the_loss(values):
    clean = fit_mixture(np.sort(values)).clean_probability
    assert (np.diff(clean) <= 1e-12).all()
    assert ((clean >= 0) & (clean <= 1)).all()


def test_the_mixture_splits_losses_but_leaves_each_class_some():
    mixture = fit_mixture(np.r_[np.linspace(0, 0.3, 92), np.linspace(3, 4, 8)])
    assert (mixture.clean_probability > 0.5).tolist() == [True] * 92 + [False] * 8
    floored = with_class_floor(mixture, np.repeat([0, 1], [92, 8]), 0.5)
    assert (floored > 0.5).tolist() == [True] * 94 + [False] * 6
