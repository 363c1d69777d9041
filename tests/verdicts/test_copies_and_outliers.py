import numpy as np

from cleanlab_cs.verdicts.copies import judge as duplicates
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.off_topic.outliers import outlier_scores, outlier_threshold


def test_training_takes_one_copy_and_none_whose_labels_disagree():
    original, labels = np.array([0, 0, 2, 2, 4]), np.array([0, 0, 0, 1, 1])
    assert duplicates.one_of_each(original, labels, np.arange(5)).tolist() == [0, 4]


def test_strangers_score_highest_even_in_a_crowd_of_their_own():
    rng = np.random.default_rng(0)
    kinds = np.repeat(range(4), [200, 200, 200, 12])
    features = normalised(
        (2 * rng.normal(size=(4, 32))[kinds] + rng.normal(size=(612, 32))).astype("f")
    )
    scores = outlier_scores(duplicate_groups(features, np.arange(612)), kinds % 3)
    assert scores[600:].min() > max(scores[:600].max(), outlier_threshold(scores))
