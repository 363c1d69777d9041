import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from cleanlab_cs.dataset import threads
from cleanlab_cs.verdicts.features import neighbours, search
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.neighbours import WITH_SPARES, nearest, nearest_among


def clusters(count, kinds=30, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(kinds, 24))[rng.integers(kinds, size=count)]
    return normalize(centres + spread * rng.normal(size=centres.shape)).astype("f")


def by_sorting(features, k, allowed=True):
    cosines = np.where(~np.eye(len(features), dtype=bool) & allowed, features @ features.T, -9)
    return -np.sort(-cosines)[:, :k]


@given(st.integers(2, 200), st.integers(1, 40), st.sampled_from([0, 1]))
def test_the_exact_search_finds_the_highest_cosines_even_among_ties(count, k, spread):
    features = clusters(count, 4, spread)
    found = nearest(features, k)
    assert np.allclose(found.cosines, by_sorting(features, min(k, count - 1)), atol=1e-5)
    assert np.allclose(
        (features[found.rows] @ features[..., None])[..., 0], found.cosines, atol=1e-5
    )
    assert (found.rows != np.arange(count)[:, None]).all()


@pytest.mark.parametrize("spread", [0, 0.5, 100])
def test_the_approximate_search_finds_nearly_all_on_any_number_of_cores(monkeypatch, spread):
    features = clusters(3000, 3 if spread == 0 else 30, spread)
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 0)
    monkeypatch.setattr(search, "_CELL_SIZE", 30)
    monkeypatch.setattr(search, "_ASKED_AT_ONCE", 500)
    found = nearest(features, 10)
    assert (found.cosines >= by_sorting(features, 10)[:, -1:] - 1e-5).mean() > 0.98
    monkeypatch.setattr(threads, "cpu_count", lambda: 1)
    assert np.array_equal(nearest(features, 10).rows, found.rows)


@pytest.mark.parametrize("share", [0.9, 0.3])
def test_spares_stand_in_for_neighbours_that_are_ruled_out(share):
    features, allowed = clusters(400), np.random.default_rng(1).random(400) < share
    found = nearest_among(features, nearest(features, WITH_SPARES), allowed)
    assert allowed[found.rows].all()
    assert np.allclose(found.cosines, by_sorting(features, 20, allowed), atol=1e-5)


def test_groups_of_copies_get_the_neighbours_that_a_new_search_would_find():
    first = np.r_[np.arange(400), np.arange(40), np.zeros(50, int)]
    features = normalize(clusters(400)[first] + 0.003 * clusters(490, seed=1))
    mended = duplicate_groups(features, first, nearest(features, WITH_SPARES)).neighbours
    assert np.allclose(
        mended.cosines, duplicate_groups(features, first).neighbours.cosines, atol=2e-3
    )
    assert all(len({own, *rows}) == 21 for own, rows in enumerate(mended.rows))
