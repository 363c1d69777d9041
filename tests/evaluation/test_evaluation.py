import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import read_csv, tree, write_csv

import cleanlab_cs
from cleanlab_cs.evaluation import noise
from cleanlab_cs.evaluation.scoring import score_report

LABELS = np.arange(6000) % 6


@given(st.floats(0, 1), st.integers(0, 1000))
def test_flips_come_at_their_rate_and_go_where_they_should(rate, seed):
    rng = np.random.default_rng(seed)
    anywhere, paired = noise.symmetric(LABELS, 6, rate, rng), noise.pair(LABELS, 6, rate, rng)
    assert [(x != LABELS).mean() for x in (anywhere, paired)] == pytest.approx([rate] * 2, abs=0.03)
    assert set((paired - LABELS) % 6) <= {0, 1}


@pytest.mark.parametrize(("rate", "realised"), [(0, 0), (0.1, 0.129), (0.4, 0.4)])
def test_instance_dependent_noise_follows_the_pixels(rate, realised):
    rng = np.random.default_rng(0)
    looks = np.arange(6000) % 60
    noisy = noise.instance_dependent(
        LABELS, 6, rate, rng, rng.integers(0, 256, (60, 300), np.uint8)[looks]
    )
    flipped = noisy != LABELS
    assert flipped.mean() == pytest.approx(realised, abs=0.015)
    assert (pd.Series(noisy[flipped]).groupby(looks[flipped]).nunique() == 1).all()


def test_scores_by_hand():
    report = pd.DataFrame(
        {
            "given_label": list("aaaaa"),
            "predicted_label": list("bbbaa"),
            "is_label_issue": [True, True, True, False, False],
            "error_probability": [0.95, 0.75, 0.55, 0.05, 0.05],
            "confident": [False, False, False, False, True],
        }
    )
    assert asdict(score_report(report, np.array(list("bacaa")))) == pytest.approx(
        {
            "images": 5,
            "wrong": 2,
            "flagged": 3,
            "precision": 2 / 3,
            "recall": 1,
            "f1": 0.8,
            "average_precision": (1 + 2 / 3) / 2,
            "calibration_error": (0.05 + 0.75 + 0.45 + 0.1) / 5,
            "noise_rate": 0.4,
            "estimated_noise_rate": 0.47,
            "given_accuracy": 0.6,
            "corrected_accuracy": 0.6,
            "confident_precision": 1,
            "confident_recall": 1 / 3,
        }
    )


@pytest.mark.parametrize("kind", noise.NOISES)
def test_corrupt_then_audit_then_score(tmp_path, tiny, cli, kind):
    tree(tmp_path / "images", ("a", "b", "c"), each=30)
    noisy = tmp_path / "elsewhere/noisy.csv"
    made = cli("corrupt", tmp_path / "images", "--noise", kind, "--rate", 0.15, "--out", noisy)
    changed = sum(row["path"].split("/")[-2] != row["label"] for row in read_csv(noisy))
    assert f"{changed} of 90 labels changed, which is {changed / 90:.2%}" in made.out
    run = cleanlab_cs.audit(noisy, out=tmp_path / "run", **tiny, method="dividemix")
    scores = json.loads(cli("score", tmp_path / "images", "--run", run.folder, "--json").out)
    assert (scores["images"], scores["wrong"]) == (90, changed)
    assert scores["f1"] > 0.9


def test_a_truth_about_other_images_is_refused(audited, tmp_path):
    truth = write_csv(tmp_path / "truth.csv", [("path", "label"), ("x.png", "007")])
    with pytest.raises(cleanlab_cs.InputError, match="none of the run's images"):
        cleanlab_cs.score(truth, run=audited.run)
