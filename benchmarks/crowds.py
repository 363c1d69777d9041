"""Simulated crowds, as tables of `row`, `annotator` and `label` for images of known classes."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Crowd(NamedTuple):
    """Those who are neither spammers nor biased are right 60% to 95% of the time."""

    people: int = 40
    spammers: float = 0  # this share ignores the image: half guess, and half have one answer
    biased: float = 0  # this share mostly gives three classes the same wrong names
    bias: float = 0.75  # how often they do
    votes: tuple[int, int] = (1, 5)  # for an image, at least and at most
    misled: float = 0  # an honest answer starts this often from a real person's, right or wrong


CROWDS = {
    "honest": Crowd(),
    "spammers": Crowd(spammers=0.4),
    "biased": Crowd(biased=0.5),
    "mostly-biased": Crowd(spammers=0.1, biased=0.6, bias=0.9),
    "both": Crowd(spammers=0.25, biased=0.35),
    "both-few-votes": Crowd(spammers=0.25, biased=0.35, votes=(1, 2)),  # CROWDLAB refuses 1 only
    "both-five-votes": Crowd(spammers=0.25, biased=0.35, votes=(5, 5)),
    "both-misled": Crowd(spammers=0.25, biased=0.35, misled=0.7),
    "5000-people": Crowd(people=5000, spammers=0.25, biased=0.35),
}


def answers_of(
    crowd: Crowd, truth: np.ndarray, human: np.ndarray, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """The answers, and each annotator's accuracy in the long run. `human` are noisy labels."""
    rng, classes = np.random.default_rng(seed), truth.max() + 1
    skill = rng.uniform(0.6, 0.95, (crowd.people, 1, 1))
    habits = skill * np.eye(classes) + (1 - skill) * (1 - np.eye(classes)) / (classes - 1)
    spammers, biased = (round(share * crowd.people) for share in (crowd.spammers, crowd.biased))
    habits[:spammers] = 1 / classes
    habits[: spammers // 2] = np.eye(classes)[rng.integers(classes, size=(spammers // 2, 1))]
    for real, named in rng.permutation(classes)[:6].reshape(3, 2):
        group = habits[spammers : spammers + biased]
        group[:, real] = (1 - crowd.bias) * group[:, real] + crowd.bias * group[:, named]

    counts = rng.integers(crowd.votes[0], crowd.votes[1] + 1, len(truth))
    busy = rng.lognormal(0, 1 if crowd.people < len(truth) / 5 else 0, crowd.people)
    people = np.hstack([rng.choice(crowd.people, n, False, busy / busy.sum()) for n in counts])
    rows = np.arange(len(truth)).repeat(counts)
    seen = np.where(rng.random(len(rows)) < crowd.misled, human[rows], truth[rows])
    labels = (habits[people, seen].cumsum(1)[:, :-1] < rng.random((len(rows), 1))).sum(1)
    right = (1 - crowd.misled) * habits[:, truth, truth] + crowd.misled * habits[:, human, truth]
    return pd.DataFrame({"row": rows, "annotator": people, "label": labels}), right.mean(1)
