import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from making import CHECKOUT
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from cleanlab_cs import InputError, find_label_issues
from cleanlab_cs.evaluation.scoring import f1_score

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
