import numpy as np

from cleanlab_cs.evaluation.scoring import f1_score
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels import posterior
from cleanlab_cs.verdicts.labels.constants import QUICK
from cleanlab_cs.verdicts.labels.evidence import Evidence, ThoroughFeatures
from cleanlab_cs.verdicts.labels.rounds import Rounds
from cleanlab_cs.verdicts.labels.thorough import rows_to_embed, with_thorough_features


def test_the_pictures_nearest_the_line_are_looked_at_with_some_others():
    chances = np.r_[np.full(700, 0.6), np.full(1000, 0.001), np.full(1000, 0.999)]
    assert np.digitize(rows_to_embed(chances, 5), [700, 1700]).tolist().count(0) == 700
    assert len(rows_to_embed(chances, 5)) == 1000
    assert [len(rows_to_embed(np.zeros(10_000), n)) for n in (10, 80, 900)] == [3000, 4000, 5000]
    assert rows_to_embed(np.ones(5), 2).tolist() == [0, 1, 2, 3, 4]


def test_better_features_for_a_third_give_most_of_their_gain():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 5
    given = np.where(rng.random(3000) < 0.25, rng.integers(0, 5, 3000), truth)
    weak, strong = (
        normalised((signal * np.eye(5, 16)[truth] + rng.normal(size=(3000, 16))).astype("f"))
        for signal in (2.5, 5)
    )
    everyone = given >= 0

    def fit(features):
        evidence = Evidence(
            features=features,
            groups=duplicate_groups(features, np.arange(3000)),
            given=given,
            classes=5,
            confirmed=np.full(3000, -1),
            off_topic=~everyone,
        )
        return Rounds(evidence, QUICK).first()

    def f1(fitted):
        return f1_score(posterior.score(fitted).error_probability > 0.5, given != truth)

    first, of_row = fit(weak), np.full(3000, -1)
    rows = rows_to_embed(posterior.score(first).error_probability, 5)
    of_row[rows] = np.arange(len(rows))
    gain = f1(with_thorough_features(first, ThoroughFeatures(strong[rows], of_row), everyone)) - f1(
        first
    )
    assert gain > 0.6 * (f1(fit(strong)) - f1(first)) > 0.03
