import numpy as np
import pytest
from scipy.special import expit

from cleanlab_cs import find_label_issues
from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.result import LabelVerdicts, with_off_topic
from cleanlab_cs.verdicts.off_topic import names
from cleanlab_cs.verdicts.off_topic.judge import judge_topics, log_odds
from cleanlab_cs.verdicts.off_topic.signals import Signals, TopicEvidence

WIDTH, NAMES = 384, ["ant", "bee", "cat", "dog"]
CENTRES, TRUTH = np.random.default_rng(0).normal(size=(12, WIDTH)), np.arange(800) % 4


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def around(rng, kinds, spread=0.8):
    return (CENTRES[kinds] + spread * rng.normal(size=(len(kinds), WIDTH))).astype("f")


def judged(rng, extra, labels):
    table = find_label_issues(np.r_[TRUTH, labels], np.r_[around(rng, TRUTH), extra])
    return table, table["is_off_topic"].to_numpy(bool)


JUNK = {
    "lone": lambda rng: (rng.normal(size=(40, WIDTH)), rng.integers(0, 4, 40)),
    "clumps under any label": lambda rng: (
        around(rng, 4 + np.arange(80) % 4),
        rng.integers(0, 4, 80),
    ),
    "a clump under one": lambda rng: (around(rng, np.full(50, 5), 0.3), np.zeros(50, int)),
    "one tile many times": lambda rng: (np.repeat(around(rng, [6]), 50, axis=0), np.zeros(50, int)),
}


@pytest.mark.parametrize("kind", JUNK)
def test_junk_is_found_and_given_no_class(rng, kind):
    table, off_topic = judged(rng, *JUNK[kind](rng))
    assert f1_score(off_topic, np.arange(len(table)) >= 800) > 0.95
    assert table["is_label_issue"][off_topic].all()
    assert table["predicted_probability"][off_topic].max() < 0.5
    assert (table["off_topic_probability"] <= table["error_probability"] + 1e-9).all()


def test_neither_a_rare_look_nor_a_wrong_label_is_off_topic(rng):
    table, off_topic = judged(
        rng, np.r_[around(rng, [0] * 30) + 0.9 * CENTRES[7], around(rng, [1] * 30)], [0] * 60
    )
    assert not off_topic.any()
    assert np.flatnonzero(table["is_label_issue"]).tolist() == list(range(830, 860))


def test_the_three_way_choice_by_hand():
    given = {"alternative": np.array([1]), "inverse_temperature": 1, "trust": 1, "inseparable": []}
    before = LabelVerdicts(
        soft_labels=None,
        error_probability=np.array([0.5]),
        alternative_probability=np.array([0.4]),
        **given,
    )
    after = with_off_topic(before, np.array([0.2]))
    assert (after.error_probability[0], after.alternative_probability[0]) == pytest.approx(
        (0.6, 0.32)
    )


def consulted(rng, kinds, labels, texts=NAMES):
    """The model is played by vectors near each kind's own, and a name's is its kind's."""
    features, asked = around(rng, kinds), []
    pictures, train_mask = (
        duplicate_groups(normalised(features), np.arange(len(kinds))),
        labels >= 0,
    )
    topics = judge_topics(pictures, features, labels, train_mask)
    seen = 0.08 * np.eye(20)[kinds] + 0.005 * rng.normal(size=(len(kinds), 20))

    def read(prompts):
        return np.eye(20)[[next((k for k, n in enumerate(NAMES) if n in p), 19) for p in prompts]]

    def look(chosen):
        asked.extend(chosen)
        return seen[chosen]

    return (
        names.judge_names(pictures, topics, labels, train_mask, texts, read, look),
        topics,
        set(asked),
    )


def test_swapped_folders_are_put_right_from_a_sample(rng):
    found, _, asked = consulted(rng, TRUTH, np.array([1, 0, 2, 3])[TRUTH])
    assert (found.swapped, found.subgroups) == ({0: 1, 1: 0}, [])
    assert (found.labels == TRUTH).all()
    assert len(asked) < 0.25 * len(TRUTH)


@pytest.mark.parametrize(("kind", "looks_like"), [(8, -1), (1, 1)])
def test_a_subgroup_under_the_wrong_name(rng, kind, looks_like):
    found = consulted(rng, np.r_[TRUTH, [kind] * 150], np.r_[TRUTH, [0] * 150])[0]
    assert found.subgroups == [names.Subgroup(0, 150, looks_like)]
    changed = (expit(found.log_odds) > 0.5) | (found.labels != np.r_[TRUTH, [0] * 150])
    assert np.flatnonzero(changed).tolist() == list(range(800, 950))


@pytest.mark.parametrize(
    "texts", [["n02086240", "class_3", "7", "B"], ["foo", "bar", "qux", "zed"]]
)
def test_meaningless_names_change_nothing(rng, texts):
    found, topics, _ = consulted(rng, TRUTH, TRUTH, texts)
    assert not found.trusted.any()
    assert np.array_equal(found.log_odds, topics.log_odds)
    assert np.array_equal(found.labels, TRUTH)


@pytest.mark.parametrize("classes", [2, 4])
def test_shuffled_labels_make_nothing_off_topic(rng, classes):
    assert not find_label_issues(rng.integers(0, classes, 800), around(rng, TRUTH))[
        "is_off_topic"
    ].any()


def test_the_border_of_two_classes_is_not_taken_for_contamination():
    """Two classes leave a discriminant one axis, on which every image near the border is weak."""
    signals = Signals(*np.zeros((len(Signals._fields), 300)))
    border = np.where(np.arange(300) < 60, 1.0, 0)
    signals = signals._replace(weak=border, unlike_label=border, off_centre=0.9 * border)
    every = np.ones(300, int)

    def flagged(classes):
        evidence = TopicEvidence(signals, every, 0.9, every > 0, every, classes)
        return (log_odds(evidence) > 0).sum()

    assert (flagged(2), flagged(5)) == (0, 60)


@pytest.mark.parametrize("seed", range(5))
def test_a_subject_that_is_small_in_its_scene_is_not_junk_in_a_small_set(seed):
    rng, labels = np.random.default_rng(seed), np.arange(100) % 2
    subjects = 1.5 * rng.beta(2, 3, (100, 1)) * CENTRES[labels]
    features = (subjects + 0.8 * rng.normal(size=(100, WIDTH)) + 0.3 * CENTRES[11]).astype("f")
    assert not find_label_issues(labels, features)["is_off_topic"].any()


def test_a_small_set_still_shows_plain_junk(rng):
    features = np.r_[around(rng, TRUTH[:100]), rng.normal(size=(5, WIDTH))]
    off_topic = find_label_issues(TRUTH[:105], features)["is_off_topic"]
    assert f1_score(off_topic.to_numpy(bool), np.arange(105) >= 100) > 0.85


def flagged_beside_junk(images, junk, spread):
    """Whether one unusual member is flagged, where the others' `off_centre` has that spread."""
    is_junk = 1.0 * (np.arange(images) < junk)
    signals = Signals(*np.tile(is_junk, (len(Signals._fields), 1)))
    signals.off_centre[junk:] = np.linspace(-spread, spread, images - junk)
    signals.off_core[-1], signals.off_centre[-1], signals.off_core_around[-1] = 0.6, 0.8, 0.4
    every = np.ones(images, int)
    flagged = log_odds(TopicEvidence(signals, every, 0.9, every > 0, every, 7)) > 0
    assert flagged[:junk].all()
    return flagged[-1]


def test_an_unusual_member_is_judged_by_how_much_the_others_vary():
    assert [flagged_beside_junk(400, 8, spread) for spread in (0.2, 0.5)] == [True, False]


def test_one_odd_image_does_not_make_a_small_set_contaminated():
    assert (flagged_beside_junk(400, 8, 0.2), flagged_beside_junk(50, 1, 0.2)) == (True, False)
