import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from making import CHECKOUT
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from cleanlab_cs import InputError, find_label_issues
from cleanlab_cs.evaluation.scoring import calibration_error, f1_score

TRUTH = np.arange(400) % 4


def features_and_given_labels():
    rng = np.random.default_rng(0)
    features = 1.3 * rng.normal(size=(4, 24))[TRUTH] + rng.normal(size=(400, 24))
    other_class = (TRUTH + rng.integers(1, 4, 400)) % 4
    return features, np.where(np.arange(400) % 10 == 3, other_class, TRUTH)


FEATURES, GIVEN = features_and_given_labels()
CHANCES = cross_val_predict(LogisticRegression(C=0.05), FEATURES, GIVEN, method="predict_proba")
NAMES = np.array(["ant", "bee", "cat", "dog"])


@pytest.mark.parametrize("names", [np.arange(4), NAMES, np.array([3, 10, 200, 201])])
@pytest.mark.parametrize("given", [("features",), ("pred_probs",), ("features", "pred_probs")])
def test_either_array_or_both_find_the_errors_in_the_labels_own_terms(given, names):
    arrays = {"features": FEATURES, "pred_probs": CHANCES}
    table = find_label_issues(names[GIVEN].tolist(), **{name: arrays[name] for name in given})
    assert table["given_label"].tolist() == names[GIVEN].tolist()
    assert f1_score(table["is_label_issue"].to_numpy(bool), GIVEN != TRUTH) > 0.93
    assert (table["predicted_label"] == names[TRUTH]).mean() > 0.98


def test_it_agrees_with_an_audit_on_that_audits_features(audited):
    report = audited.run.report.dropna(subset="embedding_row").sort_values("embedding_row")
    table = find_label_issues(report["given_label"], features=audited.run.features)
    same = ["given_label", "predicted_label", "is_label_issue", "status"]
    assert set(table) <= set(report)
    pd.testing.assert_frame_equal(table[same], report[same])


def test_columns_are_matched_to_classes_by_name():
    order = [2, 0, 3, 1]
    expected = find_label_issues(NAMES[GIVEN], pred_probs=CHANCES)
    for arguments in (
        {"pred_probs": pd.DataFrame(CHANCES[:, order], columns=NAMES[order])},
        {"pred_probs": CHANCES[:, order], "classes": NAMES[order]},
    ):
        pd.testing.assert_frame_equal(find_label_issues(NAMES[GIVEN], **arguments), expected)


def test_a_class_that_no_label_names_keeps_its_column():
    wider = np.insert(CHANCES, 1, 0, axis=1)
    table = find_label_issues(GIVEN + (GIVEN > 0), pred_probs=wider)
    assert (table["predicted_label"] == TRUTH + (TRUTH > 0)).mean() > 0.98


def test_more_classes_than_candidates():
    rng, truth = np.random.default_rng(0), np.arange(1400) % 140
    features = 1.5 * rng.normal(size=(140, 48))[truth] + rng.normal(size=(1400, 48))
    given = np.where(np.arange(1400) % 9 == 0, rng.integers(0, 140, 1400), truth)
    flagged = find_label_issues(given, features)["is_label_issue"].to_numpy(bool)
    assert f1_score(flagged, given != truth) > 0.95


def test_rows_out_of_order_get_a_warning_and_no_flags(notices):
    table = find_label_issues(np.sort(GIVEN), FEATURES, observer=notices)
    assert not table["is_label_issue"].any()
    assert "same order" in notices


def overlapping(classes, rate, apart=3, rows=3000, classifier=None):
    """Gaussian classes with labels flipped at random: the labels, which are wrong, `pred_probs`."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    features = apart / np.sqrt(2) * np.eye(classes, 10)[truth] + rng.normal(size=(rows, 10))
    wrong = rng.random(rows) < rate
    given = (truth + wrong * rng.integers(1, classes, rows)) % classes
    classifier = classifier or LogisticRegression()
    return given, wrong, cross_val_predict(classifier, features, given, method="predict_proba")


def stated_by(given, chances, **options):
    return find_label_issues(given, pred_probs=chances, **options)["error_probability"].to_numpy()


@pytest.mark.parametrize("power", [0.3, 1, 4], ids=["timid", "calibrated", "overconfident"])
@pytest.mark.parametrize("classes", [2, 3, 5, 10])
def test_pred_probs_alone_are_calibrated_and_rank_as_well_as_sorting(classes, power):
    given, wrong, chances = overlapping(classes, 0.15)
    chances = chances**power / (chances**power).sum(1, keepdims=True)
    stated, by_sorting = stated_by(given, chances), -chances[np.arange(len(given)), given]
    assert calibration_error(stated, wrong) < 0.03
    assert stated[stated > 0.5].mean() == pytest.approx(wrong[stated > 0.5].mean(), abs=0.06)
    for score in (average_precision_score, roc_auc_score):
        assert score(wrong, stated) > score(wrong, by_sorting) - 0.005


def test_pred_probs_beat_sorting_where_one_class_takes_the_errors():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3
    features = 2 * np.eye(3)[truth] + rng.normal(size=(3000, 3))
    wrong = (truth == 0) & (rng.random(3000) < 0.3)
    given = truth + wrong
    chances = cross_val_predict(LogisticRegression(), features, given, method="predict_proba")
    by_sorting = average_precision_score(wrong, -chances[np.arange(3000), given])
    assert average_precision_score(wrong, stated_by(given, chances)) > by_sorting + 0.1


def test_pred_probs_are_calibrated_where_the_classifier_has_learnt_the_errors():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3
    features = 3 * np.eye(3)[truth] + rng.normal(size=(3000, 3))
    wrong = rng.random(3000) < np.array([0.4, 0.4, 0.2])[truth]
    given = np.where(wrong, np.array([1, 0, 0])[truth], truth)
    chances = cross_val_predict(LogisticRegression(), features, given, method="predict_proba")
    stated = stated_by(given, chances)
    assert calibration_error(stated, wrong) < 0.03
    assert f1_score(stated > 0.5, wrong) > 0.9


def test_pred_probs_find_errors_that_favour_doubtful_rows():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 2
    position = 6 * truth - 3 + rng.normal(size=3000)
    given = (0.7 * position + rng.logistic(size=3000) > 0).astype(int)
    chances = cross_val_predict(
        LogisticRegression(), position[:, None], given, method="predict_proba"
    )
    assert f1_score(stated_by(given, chances) > 0.5, given != truth) > 0.9


@pytest.mark.parametrize("classifier", [LogisticRegression(), KNeighborsClassifier(10)])
@pytest.mark.parametrize("classes", [2, 5])
def test_pred_probs_flag_next_to_nothing_among_true_labels(classes, classifier):
    given, _, chances = overlapping(classes, 0, classifier=classifier)
    assert (stated_by(given, chances) > 0.5).mean() < 0.003


@pytest.mark.parametrize("rate", [0, 0.1, 0.2, 0.3])
def test_pred_probs_are_never_sure_where_overlap_hides_the_errors(rate):
    given, _, chances = overlapping(2, rate, apart=1)
    assert stated_by(given, chances).max() < 0.85


@pytest.mark.parametrize("chances", [CHANCES, np.full((400, 4), 0.25), np.eye(4)[TRUTH * 0]])
def test_pred_probs_that_say_nothing_get_a_warning_and_no_flags(chances, notices):
    assert (stated_by(np.sort(GIVEN), chances, observer=notices) < 0.5).all()
    assert "same order" in notices


def test_pred_probs_name_classes_that_they_cannot_tell_apart(notices):
    twins = np.where((GIVEN == 3) & (np.arange(400) % 8 < 4), 4, GIVEN)
    chances = cross_val_predict(LogisticRegression(C=0.05), FEATURES, twins, method="predict_proba")
    table = find_label_issues(twins, pred_probs=chances, observer=notices)
    assert (table["predicted_label"] == twins)[(twins > 2) & (table["predicted_label"] > 2)].all()
    assert "cannot be told apart" in notices


def test_pred_probs_label_the_unlabelled_and_skip_small_classes():
    labels = np.r_[[""] * 40, ["eel"] * 2, NAMES[GIVEN[42:]]]
    chances = np.c_[CHANCES, np.zeros(400)]
    chances[40] = np.eye(5)[4]
    table = find_label_issues(labels, pred_probs=chances)
    assert table["status"].tolist() == ["unlabeled"] * 40 + ["too_few"] * 2 + ["ok"] * 358
    assert table["error_probability"].isna().tolist() == [True] * 42 + [False] * 358
    assert table["predicted_label"][:42].tolist() == [*NAMES[TRUTH[:40]], "eel", "eel"]


def test_pred_probs_with_more_classes_than_candidates():
    rng, truth = np.random.default_rng(0), np.arange(1400) % 140
    odds = np.exp(5 * (5 * np.eye(140)[truth] + rng.normal(size=(1400, 140))))
    given = np.where(np.arange(1400) % 9 == 0, rng.integers(0, 140, 1400), truth)
    stated = stated_by(given, odds / odds.sum(1, keepdims=True))
    assert f1_score(stated > 0.5, given != truth) > 0.95


@pytest.mark.parametrize(
    ("centres", "rate"),
    [([(0, 0), (2, 0)], 0), ([(0, 0), (5, 0)], 0.1), ([(0, 0), (0, 7), (7, 7), (7, 0)], 0.1)],
    ids=["overlapping", "apart", "no straight border"],
)
def test_two_columns_of_features_are_enough(centres, rate):
    rng = np.random.default_rng(0)
    blob, wrong = rng.integers(len(centres), size=600), rng.random(600) < rate
    features = np.array(centres)[blob] + rng.normal(size=(600, 2))
    flagged = find_label_issues((blob + wrong) % 2, features)["is_label_issue"]
    assert (flagged != wrong).mean() < 0.02


def spoilt(array, value):
    return np.where(np.arange(400)[:, None] == 7, value, array)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": None}, "Give features, pred_probs or both"),
        ({"features": FEATURES[1:]}, r"shape \(399, 24\), and there are 400 labels"),
        ({"features": FEATURES[:, 0]}, "two-dimensional"),
        ({"features": spoilt(FEATURES, np.nan)}, "NaN.*row 7"),
        ({"features": spoilt(FEATURES, 1e300)}, "huge value in row 7"),
        ({"features": FEATURES.astype(str)}, "real numbers"),
        ({"features": [[1, 2], [3]]}, "cannot be read as an array"),
        ({"features": "features.npy"}, "of type str"),
        ({"pred_probs": np.log(CHANCES)}, "softmax"),
        ({"pred_probs": np.full((400, 3), 1 / 3)}, "3 columns, and labels has 4 classes"),
        ({"pred_probs": CHANCES, "classes": [0, 1, 2, 9]}, "'3' are not in classes"),
        ({"labels": np.eye(4)[GIVEN]}, "argmax"),
        ({"labels": spoilt(GIVEN[:, None], np.nan)[:, 0]}, "nan in row 7"),
        ({"labels": GIVEN / 7}, "whole numbers"),
        ({"labels": [*GIVEN[1:], "cat"]}, "all text or all numbers"),
        ({"labels": np.arange(400)}, "0 classes with at least 5"),
        ({"labels": None}, "of type NoneType"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        find_label_issues(**{"labels": GIVEN, "features": FEATURES} | arguments)


def test_it_needs_no_torch():
    code = """
import sys, numpy, cleanlab_cs
cleanlab_cs.find_label_issues([0, 1] * 10, numpy.random.default_rng(0).random((20, 4)))
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=CHECKOUT)
