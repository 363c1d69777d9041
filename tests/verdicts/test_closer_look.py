import numpy as np

from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts import label_issues, start
from cleanlab_cs.verdicts.closer_look import CloserLook, with_closer_look, worth_a_look
from cleanlab_cs.verdicts.constants import HASTY
from cleanlab_cs.verdicts.features import normalised


def test_the_pictures_nearest_the_line_are_looked_at_with_some_others():
    chances = np.r_[np.full(700, 0.6), np.full(1000, 0.001), np.full(1000, 0.999)]
    assert np.digitize(worth_a_look(chances, 5), [700, 1700]).tolist().count(0) == 700
    assert len(worth_a_look(chances, 5)) == 1000
    assert [len(worth_a_look(np.zeros(10_000), n)) for n in (10, 80, 900)] == [3000, 4000, 5000]
    assert worth_a_look(np.ones(5), 2).tolist() == [0, 1, 2, 3, 4]


def test_better_features_for_a_third_give_most_of_their_gain():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 5
    given = np.where(rng.random(3000) < 0.25, rng.integers(0, 5, 3000), truth)
    weak, strong = (
        normalised((signal * np.eye(5, 16)[truth] + rng.normal(size=(3000, 16))).astype("f"))
        for signal in (2.5, 5)
    )
    everyone = given >= 0

    def fit(features):
        candidates, scores = start.by_discriminant(features, given, everyone, 5)
        evidence = label_issues.Evidence(
            features=features,
            original=np.arange(3000),
            given=given,
            confirmed=np.full(3000, -1),
            teaches=everyone,
            candidates=candidates,
            model_scores=scores,
            classes=5,
        )
        return label_issues.fit(evidence, HASTY)

    def f1(fitted):
        return f1_score(label_issues.score(fitted).error_probability > 0.5, given != truth)

    first, of_row = fit(weak), np.full(3000, -1)
    rows = worth_a_look(label_issues.score(first).error_probability, 5)
    of_row[rows] = np.arange(len(rows))
    gain = f1(with_closer_look(first, CloserLook(strong[rows], of_row), everyone)) - f1(first)
    assert gain > 0.6 * (f1(fit(strong)) - f1(first)) > 0.03
