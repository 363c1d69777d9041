"""The consensus and the annotators' accuracies, through `find_label_issues`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax

from benchmarks.crowds import CROWDS, Crowd, answers_of
from cleanlab_cs import InputError, find_label_issues
from cleanlab_cs.verdicts.labels.annotators.accuracy import accuracy_of
from cleanlab_cs.verdicts.labels.annotators.habits import Habits
from cleanlab_cs.verdicts.labels.evidence import Votes

CLASSES = 6


def images(count, spread=1.6):
    rng, truth = np.random.default_rng(0), np.arange(count) % CLASSES
    centres = rng.normal(size=(CLASSES, 24))
    features = centres[truth] + spread * rng.normal(size=(count, 24))
    squares = ((features[:, None] - centres) ** 2).sum(2)
    return features, truth, softmax(-squares / (2 * spread**2), axis=1)


def table_of(crowd, truth, human=None):
    votes, accuracy = answers_of(crowd, truth, truth if human is None else human, 0)
    return votes.pivot(index="row", columns="annotator", values="label"), accuracy


@pytest.mark.parametrize("evidence", ["features", "pred_probs"])
def test_the_consensus_beats_the_majority_and_a_verdict_on_it(evidence):
    features, truth, chances = images(900)
    given = {evidence: features if evidence == "features" else chances}
    table, accuracy = table_of(CROWDS["both"], truth)
    found = find_label_issues(table, **given)
    unweighed = find_label_issues(found["given_label"], **given)["predicted_label"]
    errors = [
        (each != truth).sum()
        for each in (found["predicted_label"], unweighed, found["given_label"])
    ]
    assert errors[0] < 0.8 * errors[1] < 0.5 * errors[2]
    people = pd.DataFrame(found.attrs["annotators"])
    real = accuracy[people["annotator"].astype(int)]
    assert np.corrcoef(people["accuracy"], real)[0, 1] > 0.9
    assert ((people["low"] <= real) & (real <= people["high"])).mean() >= 0.85


def test_people_who_are_misled_by_the_same_images_do_not_outvote_the_image():
    features, truth, chances = images(900, spread=1.1)
    second = np.where(np.arange(CLASSES) == truth[:, None], 0, chances)
    seen = np.where(second.max(1) > np.quantile(second.max(1), 0.8), second.argmax(1), truth)
    found = find_label_issues(table_of(Crowd(misled=1, votes=(3, 3)), truth, seen)[0], features)
    assert (found["given_label"] != truth).mean() > 0.2
    assert (found["predicted_label"] != truth).mean() < 0.1


def test_one_annotator_gives_the_ordinary_result():
    features, truth, _ = images(240)
    labels = pd.Series(np.where(np.arange(240) < 20, (truth + 1) % CLASSES, truth), range(5, 245))
    found = find_label_issues(labels.to_frame("ann"), features)
    pd.testing.assert_frame_equal(found.drop(columns="votes"), find_label_issues(labels, features))
    assert found.attrs["annotators"]["accuracy"] == [pytest.approx(220 / 240, abs=0.04)]


def test_text_with_gaps_and_an_image_that_nobody_answered():
    features, truth, _ = images(120, spread=0.5)
    names = np.array(list("abcdef"), object)[truth]
    table = pd.DataFrame({"007": names, "=x": np.where(truth == 1, "a", names), "z": None})
    table.iloc[0] = ["", np.nan, None]
    found = find_label_issues(table, features)
    assert found["predicted_label"].tolist() == names.tolist()
    assert (found["status"][0], found["votes"][1]) == ("unlabeled", "a (1): =x; b (1): 007")
    people = found.attrs["annotators"]
    assert (people["annotator"], people["usual_mistake"]) == (["=x", "007"], ["b as a", ""])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.eye(3)[np.arange(30) % 3], "one-hot"),
        (pd.DataFrame({"path": [f"{n // 2}.png" for n in range(60)], "label": "cat"}), "pivot"),
        (np.full((30, 2), np.nan), "no answer"),
        (np.c_[np.arange(30) % 3, [-1] * 30], "write NaN"),
        (np.r_[np.ones((29, 2)), [[np.nan] * 2]], "row 29"),
    ],
)
def test_a_table_that_may_mean_something_else_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        find_label_issues(table, images(len(table))[0])


def votes_of(*rows):
    row, annotator, label = np.array(rows).T
    return Votes(row, annotator, label, np.ones(len(row)))


def test_a_habit_by_hand():
    """One person is right about images 0 and 1, and wrong about 2, all of class 0."""
    habits = Habits(
        votes_of((0, 0, 0), (1, 0, 0), (2, 0, 1)), np.tile([0, 1], (3, 1)), 2, np.ones(3, bool)
    )
    habits.learn(np.tile([1.0, 0], (3, 1)))
    overall = 1.5 / 4

    def odds(share):
        return share / (1 - share)

    # Without image 0, the person and the class each have one error in two answers.
    both = odds((1 + 20 * overall) / 22) / odds(overall) * odds((1 + 10 * overall) / 12)
    assert habits.likelihood[0, 0] == pytest.approx(1 - (1 + 10 * both / (1 + both)) / 12)


def test_an_interval_by_hand():
    """With a certain consensus it is Wilson's: 8 of 10 give 0.4902 to 0.9433."""
    votes = votes_of(*((row, 0, int(row < 2)) for row in range(10)))
    found = accuracy_of(votes, sparse.csr_array(np.tile([1.0, 0], (10, 1))), people=2)
    assert [each[0] for each in found[:3]] == pytest.approx([0.8, 0.4902, 0.9433], abs=1e-4)
    assert found.mistake.tolist() == [[0, 1], [-1, -1]]
    assert np.isnan(found.share[1])
