import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import flags, tree
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from cleanlab_cs import InputError
from cleanlab_cs.evaluation import compare as evaluation
from cleanlab_cs.evaluation.accuracy import accuracy_of
from cleanlab_cs.evaluation.compare import Labelled, compare, paired_difference
from cleanlab_cs.verdicts.features.normalising import normalised

ROWS, TRUTH = np.arange(1500), np.arange(1500) % 5
CLEAN = Labelled(ROWS, TRUTH)


def points_and_noisy_labels():
    rng = np.random.default_rng(0)
    points = normalised(2.5 * np.eye(5, 100)[TRUTH] + rng.normal(size=(1500, 100)))
    return points, np.where(rng.random(1500) < 0.5, rng.integers(0, 5, 1500), TRUTH)


POINTS, NOISY = points_and_noisy_labels()


def compared(before, after, test=None, picture=ROWS, points=POINTS):
    return compare(points, picture, before, after, test, 0)


def test_mending_labels_is_a_gain_and_spoiling_them_a_loss():
    gain = compared(Labelled(ROWS, NOISY), CLEAN)
    assert (gain.verdict, gain.pictures) == ("better", (NOISY == TRUTH).sum())
    assert gain.left_out == {"relabelled": (NOISY != TRUTH).sum(), "removed": 0, "added": 0}
    assert gain.difference.value == pytest.approx(gain.after.accuracy - gain.before.accuracy)
    assert compared(CLEAN, Labelled(ROWS, NOISY)).verdict == "worse"


def test_no_gain_is_claimed_for_the_same_set_or_for_dropping_the_hardest_tenth():
    same = compared(CLEAN, CLEAN)
    assert (same.verdict, same.difference.value) == ("unclear", 0)
    chances = cross_val_predict(LogisticRegression(), POINTS, TRUTH, method="predict_proba")
    easy = np.sort(np.argsort(chances[ROWS, TRUTH])[150:])
    dropped = compared(CLEAN, Labelled(easy, TRUTH[easy]))
    assert dropped.verdict != "better"
    assert dropped.left_out["removed"] == 150


def test_copies_stay_on_one_side():
    """Labels that mean nothing can be predicted only from a copy."""
    rng = np.random.default_rng(0)
    labels, picture = np.tile(rng.integers(0, 2, 60), 5), np.tile(np.arange(60), 5)
    points, copied = rng.normal(size=(60, 100))[picture], Labelled(np.arange(300), labels)
    assert compared(copied, copied, None, picture, points).before.accuracy < 0.7
    assert compared(copied, copied, None, np.arange(300), points).before.accuracy > 0.95
    result = compared(copied, copied, Labelled(np.arange(30), labels[:30]), picture, points)
    assert result.before.accuracy < 0.75
    assert result.left_out["training_copies_of_test"] == 2 * 150


@pytest.mark.parametrize(("images", "in_test"), [(1500, 1500), (1500, 1360), (100, 85)])
def test_a_test_set_that_holds_the_training_pictures_is_refused(images, in_test):
    def first(number):
        return Labelled(ROWS[:number], TRUTH[:number])

    with pytest.raises(InputError, match=f"first dataset.*leaves {images - in_test} to learn"):
        compared(first(images), first(images), first(in_test))
    assert compared(first(images), first(images), first(in_test * 3 // 4)).before.accuracy > 0.2


def test_too_many_rows_give_both_sides_the_same_sample(monkeypatch):
    taught, fit = [], evaluation.fit_logistic
    monkeypatch.setattr("cleanlab_cs.verdicts.features.logistic._MOST_CELLS", 5 * 400)
    monkeypatch.setattr(evaluation, "fit_logistic", lambda *a: taught.append(a[1]) or fit(*a))
    kept = np.random.default_rng(0).permutation(1200)[:1000]
    before, test = Labelled(ROWS[:1200], TRUTH[:1200]), Labelled(ROWS[1200:], TRUTH[1200:])
    assert compared(before, Labelled(kept, TRUTH[kept]), test).sample == len(taught[0]) == 400
    assert set(taught[1]) == set(taught[0]) & set(kept)
    assert compared(test, test).sample is None


def test_near_relatives_stay_on_one_side_unless_they_are_most_of_a_class():
    rng = np.random.default_rng(0)
    labels, scene = np.tile(rng.integers(0, 2, 60), 5), np.tile(np.arange(60), 5)
    points, frames = rng.normal(size=(60, 100))[scene], Labelled(np.arange(300), labels)
    result = compare(points, frames.rows, frames, frames, None, 0, scene)
    assert (result.before.accuracy < 0.7, result.split_groups) == (True, 0)
    test = Labelled(np.arange(30), labels[:30])
    result = compare(points, frames.rows, frames, frames, test, 0, scene)
    assert result.left_out["training_copies_of_test"] == 2 * 150

    # A fixed camera for each class.
    for test in (None, Labelled(ROWS[:100], TRUTH[:100])):
        result = compare(POINTS, ROWS, CLEAN, CLEAN, test, 0, TRUTH)
        assert (result.before.accuracy > 0.8, result.split_groups) == (True, 5)


def test_sets_with_no_label_in_common_are_refused():
    with pytest.raises(InputError, match=r"0 pictures in common.*--test"):
        compared(CLEAN, Labelled(ROWS, TRUTH + 5))


def test_the_paired_interval_by_hand():
    before = np.r_[np.zeros(19), np.ones(79)].astype(bool)
    after = np.r_[np.ones(19), np.zeros(9), np.ones(70)].astype(bool)
    found = paired_difference(before, after)  # 20 and 10 of 100, once adjusted
    margin = 1.96 * (0.29 / 100) ** 0.5
    assert (found.value, found.low, found.high) == pytest.approx(
        (10 / 98, 0.1 - margin, 0.1 + margin)
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=50))
def test_the_figures_of_an_accuracy_agree(pairs):
    answers, labels = np.array(pairs).T
    found = accuracy_of(answers, labels, ["a", "b", "c"])
    cells, recalls = found["confusion_matrix"], found["recall_by_class"].values()
    right = sum(cell["count"] for cell in cells if cell["label"] == cell["predicted"])
    assert sum(cell["count"] for cell in cells) == len(pairs)
    assert right == pytest.approx(sum(each["images"] * each["recall"] for each in recalls))
    assert found["low"] <= right / len(pairs) == found["accuracy"] <= found["high"]


def test_the_command(tmp_path, tiny, cli):
    tree(tmp_path / "before", ("a", "b"), each=30, wrong=18)
    tree(tmp_path / "after", ("a", "b"), each=30)
    tree(tmp_path / "test", ("a", "b"), each=12, first=28)
    words = ["compare", tmp_path / "before", tmp_path / "after"]
    words += flags({name: value for name, value in tiny.items() if name != "epochs"})
    said = cli(*words).out
    assert "Cleaning helped" in said
    assert "24 pictures that have the same label" in said
    assert "36 whose labels differ" in said
    found = json.loads(cli(*words, "--test", tmp_path / "test", "--json").out)
    assert found["before"]["accuracy"] < 0.5 < found["after"]["accuracy"] == 1
    assert 0 < found["difference"]["low"] < found["difference"]["high"]
    assert found["left_out"]["training_copies_of_test"] == 8
    refused = cli(*words, "--test", tmp_path / "after")
    assert (refused.status, "leaves 0 to learn from" in refused.err) == (2, True)


def test_a_tree_of_sites_beside_its_cleaned_tree(tmp_path, tiny, cli, monkeypatch):
    tree(tmp_path / "before/north", ("a", "b"), each=10)
    tree(tmp_path / "before/south", ("a", "b"), each=10, first=10)
    tree(tmp_path / "after", ("a", "b"), each=20)
    monkeypatch.setattr("cleanlab_cs.verdicts.features.logistic._MOST_CELLS", 2 * 30)
    words = flags({name: value for name, value in tiny.items() if name != "epochs"})
    said = cli("compare", tmp_path / "before", tmp_path / "after", "--label-level", 2, *words).out
    assert "40 pictures that have the same label" in said
    assert "the same random sample of 30 pictures" in said
