"""Consistent errors: labels that the verdict keeps and the mixture rejects, and who is right.

The *rival* is the class that the mixture gives such an image. The disputed images with the same
label and rival form a *confusion*. The mixture is right where people err consistently, and wrong
where a true boundary runs through a cluster. A logistic model tells the two apart by `Signs`.
"""

import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cleanlab_cs.verdicts.features.neighbours import Neighbours
from cleanlab_cs.verdicts.features.sparse import at, margins
from cleanlab_cs.verdicts.labels.constants import Constants
from cleanlab_cs.verdicts.labels.mixture import Mixture
from cleanlab_cs.verdicts.labels.posterior import Fitted

WEIGHTS_FILE = Path(__file__).with_name("disputes.toml")  # written by `benchmarks/fit_disputes.py`
WEIGHTS: dict[str, float] = tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))
# These and the limits below were chosen by hand, on the cases of that script.
_NEAREST = 8
# Errors leave both labels side by side. Where fewer of a confusion's neighbours have the rival
# label, the mixture has only split a class in two.
_LEAST_MIXED = 0.15
_FEWEST = 5  # disputes in a confusion; fewer are no pattern


class Signs(NamedTuple):
    """One value for each disputed image."""

    # Of the image itself.
    verdict: np.ndarray  # the verdict's log-odds of the rival against the label
    margin: np.ndarray  # the log of the rival's lead in the mixture's scores
    # Of its confusion.
    in_cluster: np.ndarray  # the share of the neighbours that the mixture sees as the rival
    # How often the scores tell a rejected image from a neighbour that has the rival label. It is
    # one half if the labels there are a toss-up, and near 1 if the features show a real difference.
    separation: np.ndarray
    overlap: np.ndarray  # the log of the share of the two classes' neighbours seen as another class
    # Of all the disputes in the dataset, since people who err in one way err in others too.
    all_verdicts: np.ndarray  # the log of the verdict's mean odds
    all_separation: np.ndarray
    all_misfit: np.ndarray  # how much worse the mixture explains the labels, in nats a dispute
    noise: np.ndarray  # the log of the share of labels that are flagged, over the classes' overlap


class Disputes(NamedTuple):
    rows: np.ndarray  # of `Fitted`
    rival: np.ndarray  # a place among the row's candidates
    signs: Signs


def with_disputes_settled(fitted: Fitted, disputes: Disputes, constants: Constants) -> Fitted:
    """Each disputed image gets its own likelihood, which gives the logistic model's log-odds."""
    rows, rival, signs = disputes
    wanted = WEIGHTS["bias"] + np.array([WEIGHTS[name] for name in Signs._fields]) @ signs
    caution = np.interp(fitted.inverse_temperature, constants.human_from, (constants.caution, 0))
    return fitted.with_log_odds(rows, rival, wanted - caution)


def find_disputes(fitted: Fitted, mixture: Mixture, neighbours: Neighbours) -> Disputes:
    """`neighbours` are the duplicate groups'."""
    train, classes = fitted.train_rows, fitted.classes
    candidates, given, scores = fitted.candidates[train], fitted.given[train], fitted.scores[train]
    rival = at(mixture.columns, (mixture.scores + np.log(mixture.likelihood)).argmax(1))
    corrected, flagged = at(candidates, rival), fitted.likeliest()[train] != given
    seen = at(candidates, at(mixture.columns, mixture.scores.argmax(1)))

    # A neighbour that is not learnt from, such as junk, is replaced by the image itself.
    of_group = np.full(len(neighbours.rows), -1)
    of_group[fitted.group[train]] = np.arange(len(train))
    near = of_group[neighbours.rows[fitted.group[train]]]
    near = np.where(near < 0, np.arange(len(train))[:, None], near)
    nearest = near[:, :_NEAREST]

    # The signs are measured on all that the mixture rejects, flagged by the verdict or not.
    rejected = np.flatnonzero(corrected != given)
    label, other = given[rejected], corrected[rejected]
    confusion = np.unique(other * classes + label, return_inverse=True)[1]
    is_disputed = ~flagged[rejected]

    def in_confusion(values: np.ndarray) -> np.ndarray:
        return np.bincount(confusion, values)[confusion]

    def among_disputed(values: np.ndarray) -> np.ndarray:
        return in_confusion(values * is_disputed) / in_confusion(is_disputed).clip(1)

    def in_both_classes(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(corrected, values, classes)
        return sums[label] + sums[other]

    own, *theirs = (
        margins(candidates, scores, rows, other, label) for rows in (rejected, *near[rejected].T)
    )
    compared = given[near[rejected]] == other[:, None]
    told_apart = compared & (np.stack(theirs, 1) > own[:, None])
    # With few neighbours to compare, this is drawn towards 0.8, as in a clean set.
    separation = (in_confusion(told_apart.sum(1)) + 8) / (in_confusion(compared.sum(1)) + 10)
    by_ensemble = (softmax(scores, axis=1) * np.exp(fitted.log_likelihood[train])).sum(1)
    by_mixture = (softmax(mixture.scores, axis=1) * mixture.likelihood).sum(1)
    misfit = in_both_classes(np.log(by_ensemble / by_mixture)) / (in_confusion(is_disputed) + 3)
    mixed = (seen[nearest] != seen[:, None]).mean(1)
    overlap = (in_both_classes(mixed) + 1) / in_both_classes(np.ones(len(train)))
    in_cluster = among_disputed((seen[nearest[rejected]] == other[:, None]).mean(1))

    # Only the disputes of some confusions are judged, and only they count for the whole dataset.
    chosen = is_disputed & (among_disputed(compared[:, :_NEAREST].mean(1)) >= _LEAST_MIXED)
    chosen &= in_confusion(is_disputed) >= _FEWEST
    chosen &= ~fitted.is_inseparable(label, other)
    rows = rejected[chosen]
    verdict = fitted.log_odds(train[rows], rival[rows]).clip(-10)
    few = np.take_along_axis(candidates, mixture.columns, 1)
    noise = np.log((flagged.mean() + 0.005) / (fitted.overlap + 0.01)).clip(-2, 1)

    def in_dataset(values: np.ndarray, usual: float) -> np.ndarray:
        """Their mean, as if there were ten more disputes with the value of a clean set."""
        return np.full(len(rows), (values.sum() + 10 * usual) / (len(rows) + 10))

    signs = Signs(
        verdict=verdict,
        margin=np.log1p(margins(few, mixture.scores, rows, other[chosen], label[chosen]).clip(0)),
        in_cluster=in_cluster[chosen],
        separation=separation[chosen],
        overlap=np.log(overlap[chosen]),
        all_verdicts=np.log(in_dataset(np.exp(verdict), 0.05)),
        all_separation=in_dataset(separation[chosen], 0.9),
        all_misfit=in_dataset(misfit[chosen].clip(-2, 5), 3),
        noise=np.full(len(rows), noise),
    )
    # Outside the rival's cluster, the mixture's border only cuts through a crowd of images.
    inside = signs.in_cluster > 0.5
    rows = rows[inside]
    return Disputes(train[rows], rival[rows], Signs._make(sign[inside] for sign in signs))
