import numpy as np
import pytest

from cleanlab_cs.verdicts.copies import judge as duplicates
from cleanlab_cs.verdicts.copies import proposals, rationing
from cleanlab_cs.verdicts.copies.pairs.relation import Comparison, Relation
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.neighbours import nearest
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


@pytest.mark.parametrize(("copies", "most_pairs"), [(0, 700), (40, 1300), (1000, 2700)])
def test_features_that_make_all_alike_send_few_pairs_to_geometry_and_lose_no_copy(
    copies, most_pairs
):
    rng, asked = np.random.default_rng(0), []
    original = np.r_[np.arange(3000), np.arange(copies)]
    features = rng.normal(size=(3000, 6))[original] + 1e-3 * rng.normal(size=(len(original), 6))
    pixels = rng.integers(40, 60, (3000, 3, 32, 32), np.uint8)[original]
    pixels[..., ::4] += 150  # and so are their layouts

    def compare(pairs):
        asked.extend(pairs)
        return [Comparison(Relation.PLAIN_COPY * (original[a] == original[b])) for a, b in pairs]

    rows, neighbours = np.arange(len(original)), nearest(normalised(features.astype("f")))
    found = duplicates.judge_copies(rows, neighbours, pixels, compare)
    assert len(proposals.by_features(neighbours, rows)) > 8000
    assert found.representative.tolist() == original.tolist()
    assert len(asked) <= most_pairs


def test_thrift_finds_the_same_groups_with_fewer_pairs():
    rng, original = np.random.default_rng(0), np.arange(2000) // 8 * 8
    features = rng.normal(size=(2000, 16))[original] + 0.01 * rng.normal(size=(2000, 16))
    pixels = rng.integers(0, 255, (2000, 3, 32, 32), np.uint8)[original]
    rows, neighbours, asked = np.arange(2000), nearest(normalised(features.astype("f"))), [[], []]

    def compare(pairs):
        asked[thrifty].extend(pairs)
        return [Comparison(Relation.PLAIN_COPY * (original[a] == original[b])) for a, b in pairs]

    for thrifty in (False, True):
        found = duplicates.judge_copies(rows, neighbours, pixels, compare, thrifty=thrifty)
        assert found.representative.tolist() == original.tolist()
    assert len(asked[True]) < 0.7 * len(asked[False])


@pytest.mark.parametrize(("allowed", "is_cut_short"), [(3500, False), (1000, True)])
def test_a_videos_frames_get_a_bounded_number_of_pairs(monkeypatch, allowed, is_cut_short):
    monkeypatch.setattr(rationing, "_LEAST_ALLOWED", allowed)
    rng, asked = np.random.default_rng(0), []
    original = np.r_[np.arange(3000), np.arange(40)]
    scene = original // 100
    features = rng.normal(size=(30, 16))[scene] + 0.05 * rng.normal(size=(3000, 16))[original]
    pixels = rng.integers(0, 255, (3000, 3, 32, 32), np.uint8)[original]

    def compare(pairs):
        asked.extend(pairs)
        same = ((original[a] == original[b], scene[a] == scene[b]) for a, b in pairs)
        return [Comparison(Relation(3 if copy else int(related))) for copy, related in same]

    rows, neighbours = np.arange(len(original)), nearest(normalised(features.astype("f")))
    found = duplicates.judge_copies(rows, neighbours, pixels, compare)
    assert len(proposals.by_features(neighbours, rows)) > 10_000
    assert len(asked) <= 2 * allowed
    assert found.representative.tolist() == original.tolist()
    assert (len(set(found.similar)) > 30) == is_cut_short
    assert found.missed_relatives or not is_cut_short
