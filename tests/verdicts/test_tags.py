import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score
from sklearn.preprocessing import normalize

from cleanlab_cs.verdicts.tags import noise_model, sampling
from cleanlab_cs.verdicts.tags.from_image import from_image, inputs_of
from cleanlab_cs.verdicts.tags.head import fit_tag_head
from cleanlab_cs.verdicts.tags.judge import judge_tags
from cleanlab_cs.verdicts.tags.noise_model import Cells, NoiseModel, posterior

SIZE = 900
EVERY = np.arange(SIZE)


def made(tags=6, blur=0.8, seed=0):
    """The true tags, features that show them, and a generator."""
    random = np.random.default_rng(seed)
    truth = random.random((SIZE, tags)) < 0.3
    return truth, shown(truth, blur, random), random


def shown(truth, blur, random):
    features = truth @ random.normal(size=(truth.shape[1], 24)) + blur * random.normal(
        size=(SIZE, 24)
    )
    return normalize(features - features.mean(0)).astype(np.float32)


def errors(features, states, rows=EVERY, twins=None):
    return judge_tags(features, states.astype(np.int8), rows, twins).error_probability


def test_the_posterior_is_bayes_rule():
    chances = np.array([0.9, 0.2, 0.05])[:, None]
    expected = [0.72 / (0.72 + 0.005), 0.18 / (0.18 + 0.095), 0.9]
    assert posterior(chances, np.array([1, 0, -1])) == pytest.approx(expected)


@given(st.integers(0, 1000))
def test_the_gradient_is_that_of_the_likelihood(seed):
    random = np.random.default_rng(seed)
    inputs, weights = random.normal(size=(1, 30, 4)), random.normal(size=(1, 4))
    cells = Cells(inputs, random.random((1, 30)) < 0.5, random.random((1, 30)))

    def likelihood(weights):
        a, b, c, d = (inputs[0] * weights).T
        true, forgotten, stray = np.array([[1], [0.8], [0.2]]) / (
            1 + np.exp(-np.stack([a + b, c, d]))
        )
        chance = (1 - forgotten) * true + stray * (1 - true)
        return np.log(np.where(cells.given[0], chance, 1 - chance)) @ cells.weights[0]

    slopes = noise_model._derivatives(NoiseModel(np.array([0, 0, 1, 2]), weights), cells, slice(1))[
        0
    ]
    steps = 1e-5 * np.eye(4)
    expected = [(likelihood(weights + s) - likelihood(weights - s)) / 2e-5 for s in steps]
    assert slopes[0] == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_both_kinds_of_error_are_found_at_their_rates():
    truth, features, random = made()
    draw = random.random(truth.shape)
    states = np.where(truth, draw >= 0.2, draw < 0.03).astype(np.int8)
    flagged = errors(features, states) > 0.5
    for kind in (truth, ~truth):
        assert f1_score((states != truth)[kind], flagged[kind]) > 0.8
    rates = from_image(features, states, EVERY, EVERY).model.chances(inputs_of(np.zeros((6, 1))))
    assert rates[1:].mean((1, 2)) == pytest.approx([0.2, 0.03], rel=0.25)


@pytest.mark.parametrize("blur", [0.8, 5])
@pytest.mark.parametrize("seed", range(3))
def test_right_tags_are_left_alone_however_well_the_features_show_them(blur, seed):
    truth, features, _ = made(blur=blur, seed=seed)
    assert (errors(features, truth) > 0.5).sum() <= 1


def test_a_tag_that_is_often_forgotten_gets_a_rate_of_its_own():
    truth, features, random = made()
    error = errors(features, truth & (random.random(truth.shape) >= [0.5, 0, 0, 0, 0, 0]))
    assert error[:, 0].sum() == pytest.approx(truth[:, 0].sum() / 2, rel=0.3)
    assert error[:, 1:].sum(0).max() < 0.1 * error[:, 0].sum()


def test_a_tag_that_always_comes_with_another_is_found_by_it():
    truth, _, random = made()
    truth[:, 1] = truth[:, 0]
    features = shown(truth, 5, random)
    states = truth & (random.random(truth.shape) >= 0.2)
    found = {}
    for name, chosen in (("together", [0, 1, 2, 3, 4, 5]), ("alone", [0, 2, 3, 4, 5])):
        error = errors(features, states[:, chosen])[:, 0]
        found[name] = average_precision_score((states != truth)[:, 0], error)
    assert found["together"] > found["alone"] + 0.1


def test_an_image_that_has_lost_one_tag_is_suspected_of_losing_others():
    truth, features, random = made(tags=12, blur=1.5)
    hurried = random.random(SIZE) < 0.2
    states = truth & (random.random(truth.shape) >= np.where(hurried, 0.7, 0.02)[:, None])
    error = errors(features, states)
    lost = truth & ~states
    assert error[lost & hurried[:, None]].mean() > error[lost & ~hurried[:, None]].mean() + 0.1


def test_a_tag_that_the_features_do_not_show_is_never_flagged():
    truth, features, random = made()
    states = truth & (random.random(truth.shape) >= 0.3)
    states[:, 0] = random.random(SIZE) < 0.8
    verdicts = judge_tags(features, states.astype(np.int8), EVERY)
    assert verdicts.is_telling.tolist() == [False] + [True] * 5
    assert verdicts.error_probability[:, 0].max() <= 0.5


def test_unknown_states_are_not_judged_nor_taken_for_absent():
    truth, features, random = made()
    unknown = truth & (random.random(truth.shape) < 0.3)
    error = errors(features, np.where(unknown, -1, truth))
    assert np.array_equal(np.isnan(error), unknown)
    assert np.nansum(error) < 10


def test_held_out_tags_are_judged_but_teach_nothing():
    truth, features, random = made()
    states, training = truth & (random.random(truth.shape) >= 0.2), EVERY[:600]
    error = errors(features, states, training)
    assert f1_score((states != truth)[600:].ravel(), error[600:].ravel() > 0.5) > 0.9
    states[600:] = ~states[600:]
    assert np.array_equal(errors(features, states, training)[:600], error[:600])


def test_a_copy_cannot_vouch_for_a_wrong_tag():
    truth, features, random = made(blur=2)
    states, twins = truth & (random.random(truth.shape) >= 0.2), np.r_[EVERY, EVERY]
    error = errors(features[twins], states[twins], EVERY, twins)
    assert error[SIZE:] == pytest.approx(error[:SIZE], abs=2e-3)


def test_a_sample_of_cells_stands_for_them_all(monkeypatch):
    truth, features, random = made()
    states = np.where(
        random.random(truth.shape) < 0.1, -1, truth & (random.random(truth.shape) >= 0.2)
    )
    whole = errors(features, states)
    monkeypatch.setattr(sampling, "_A_TAG", 400)
    monkeypatch.setattr(sampling, "_CELLS", 0)
    sample = from_image(features, states.astype(np.int8), EVERY, EVERY).sample
    assert sample.rows.shape == (6, 400)
    for state in (0, 1, -1):
        total = sample.weights[sample.of(states.T) == state].sum()
        assert total == pytest.approx((states == state).sum() * (state >= 0), rel=0.05)
    assert np.nanmean(np.abs(errors(features, states) - whole)) < 0.005


def test_the_head_gives_the_probability_of_the_true_tag():
    truth, features, random = made()
    states = (truth & (random.random(truth.shape) >= 0.3)).astype(np.int8)
    head, scale = fit_tag_head(features[:600], states[:600])
    chances = 1 / (1 + np.exp(-scale(head.logits(features[600:]))))
    assert ((chances > 0.5) == truth[600:]).mean() > 0.95
    assert chances.mean() == pytest.approx(truth.mean(), abs=0.03)


def test_errors_are_found_where_the_images_fall_into_two_clumps():
    """Such scores fit a gentle curve with no errors as well as a steep one with some."""
    truth, features, random = made(tags=3, blur=0.01)
    draw = random.random(truth.shape)
    states = np.where(truth, draw >= 0.1, draw < 0.03)
    assert np.array_equal(errors(features, states) > 0.5, states != truth)


@pytest.mark.parametrize("tags", [1, 3])
@pytest.mark.parametrize("spread", [0, 1])
def test_the_smallest_and_emptiest_inputs_give_probabilities(tags, spread):
    features = normalize(spread * np.random.default_rng(0).normal(size=(10, 4))).astype("f")
    states = np.tile(np.arange(10)[:, None] % 2, tags)
    error = errors(features, states, np.arange(10))
    assert ((error >= 0) & (error <= 1)).all()
    head, scale = fit_tag_head(features, states.astype(np.int8))
    assert np.isfinite(scale(head.logits(features))).all()
