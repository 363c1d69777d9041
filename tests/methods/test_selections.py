"""Co-teaching's and Me-Momentum's own rules."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import toy

from cleanlab_cs.methods import coteaching, me_momentum
from cleanlab_cs.training.sampling import hold_out


def test_each_network_learns_from_its_peers_smallest_losses():
    first, second = torch.tensor([1.0, 2, 3, 4, 5]), torch.tensor([50.0, 10, 40, 20, 30])
    nobody = torch.zeros(5, dtype=torch.bool)
    keep = torch.tensor(coteaching.kept_count(0.5, 5))
    # ⌊0.5 · 5⌋ = 2 are kept: the second keeps images 1 and 3, and the first 0 and 1.
    assert coteaching.exchange(first, second, keep, nobody) == [(2 + 4) / 2, (50 + 10) / 2]
    assert coteaching.exchange(first, second, keep, first == 5) == [(5 + 2) / 2, (30 + 50) / 2]


def test_the_forget_rate_climbs_to_the_estimated_noise():
    losses = np.random.default_rng(0).normal(np.repeat([0.5, 4], [700, 300]), 0.2, (2, 1000))
    assert coteaching.noise_rate(losses) == pytest.approx(0.3, abs=0.005)
    assert [coteaching.forget_rate(0.45, e, 9) for e in (1, 9, 50)] == pytest.approx(
        [0.05, 0.45, 0.45]
    )


def test_the_validation_score_weighs_classes_alike():
    agrees, labels = np.array([1, 1, 1, 0, 0], bool), np.array([0, 0, 0, 0, 1])
    assert me_momentum.class_accuracy(agrees, labels) == (0.75 + 0) / 2


def test_a_tenth_of_each_class_is_held_out():
    labels = torch.tensor([0] * 100 + [1] * 20 + [2] * 2)
    rest, held = hold_out(torch.arange(122), labels, 0)
    assert labels[held].bincount().tolist() == [10, 2]
    assert sorted([*rest.tolist(), *held.tolist()]) == list(range(122))


def test_me_momentum_stops_waiting_leaves_a_fruitless_pass_and_keeps_the_best(
    tmp_path, monkeypatch
):
    trainer = toy.trainer("me-momentum", tmp_path, warmup_epochs=100, epochs=1, passes=9, rounds=1)
    # One save, 21 epochs without; then passes: none better (the first never leaves), better, none.
    scores = iter([0.5, *[0.5] * 21, 0.4, 0.6, 0.55])
    monkeypatch.setattr(me_momentum, "class_accuracy", lambda *_: next(scores))
    seen = SimpleNamespace(epochs=0)

    def mark(trainer, learner, *_, **__):
        seen.epochs += 1
        learner.classifier.content.bias.data.fill_(seen.epochs)

    monkeypatch.setattr(me_momentum, "plain_epoch", mark)
    me_momentum.me_momentum(trainer)
    assert seen.epochs == 25
    assert trainer.learners[0].classifier.content.bias[0] == 24
