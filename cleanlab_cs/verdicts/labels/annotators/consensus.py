"""Each image's class, from its votes, its voters' habits and the image itself.

People who err independently are best weighed by Bayes' rule. But often they are all misled by the
same image, and then three votes are hardly better than one. So the votes are first made into one
*crowd label*, and that is judged like any other label. Its inverse temperature tells which case
this is. docs/verdicts.md has the steps.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax

from cleanlab_cs.verdicts.features.sparse import at, table
from cleanlab_cs.verdicts.labels import posterior
from cleanlab_cs.verdicts.labels.annotators.habits import Habits
from cleanlab_cs.verdicts.labels.constants import Constants
from cleanlab_cs.verdicts.labels.evidence import Evidence, Votes
from cleanlab_cs.verdicts.labels.posterior import Fitted, forced
from cleanlab_cs.verdicts.labels.result import LabelVerdicts


class Consensus:
    """The votes on an image's copies count together. Arrays have a row for each row of `fitted`."""

    def __init__(self, fitted: Fitted, evidence: Evidence, constants: Constants) -> None:
        assert evidence.votes is not None
        self.fitted, self.evidence, self.constants = fitted, evidence, constants
        votes = _by_pair(evidence.votes, evidence.groups.of_row, fitted.group)
        rows = np.arange(len(fitted.group))
        self.has_votes = np.isin(rows, votes.row)
        # A few candidates are enough, if they include the classes that anybody has named.
        cells = rows[:, None] * fitted.classes + fitted.candidates
        is_needed = np.isin(cells, votes.row * fitted.classes + votes.label)
        is_needed |= fitted.candidates == fitted.confirmed[:, None]
        order = np.lexsort((-fitted.joint(), ~is_needed))
        self.columns = order[:, : constants.vote_candidates]
        self.candidates = self._few(fitted.candidates)
        self.forced = forced(self.candidates, fitted.confirmed)
        self.habits = Habits(
            votes, self.candidates, fitted.classes, np.isin(rows, fitted.train_rows)
        )
        self.habits.learn(softmax(self._few(fitted.joint()) + self.forced, axis=1), tune=True)

    def crowd_labels(self) -> np.ndarray:
        """For each row of the evidence, the likeliest class by its votes alone."""
        best = at(self.candidates, self.habits.log_likelihood().argmax(1))
        rows, given = self.fitted.pair_of_row, self.evidence.given
        return np.where(self.has_votes[rows] & (given >= 0), best[rows], given)

    def verdicts(self) -> LabelVerdicts:
        """On the given labels. `fitted` is the verdict on the crowd labels."""
        fitted, constants = self.fitted, self.constants
        if_misled, if_independent = self._if_misled(), self._if_independent()
        if self.evidence.reference:  # Its inverse temperature is not measured, but this can be.
            misled = np.interp(self._share_unexplained(), constants.unexplained_from, (0, 1))
        else:
            misled = np.interp(fitted.inverse_temperature, constants.misled_from, (0, 1))
        chances = misled * if_misled + (1 - misled) * if_independent
        rows, evidence = fitted.pair_of_row, self.evidence
        candidates, chances = self.candidates[rows], chances[rows]
        current = np.where(evidence.confirmed >= 0, evidence.confirmed, evidence.given)
        others = np.where(candidates == current[:, None], 0, chances)
        best = np.where(candidates == current[:, None], -1, chances).argmax(1)
        by_votes = replace(
            alone := posterior.score(fitted, constants),
            error_probability=others.sum(1).clip(0, 1),
            alternative=at(candidates, best),
            alternative_probability=at(others, best),
            soft_labels=table(candidates, chances * (chances > 1e-3), fitted.classes),
        )
        return alone.where(self.has_votes[rows] & (current >= 0), by_votes)

    def _if_misled(self) -> np.ndarray:
        """The verdict on the crowd label, as far as the votes are sure of that label."""
        fitted, by_votes = self.fitted, softmax(self.habits.log_likelihood(), axis=1)
        is_label = self.candidates == fitted.given[:, None]
        likelihood = (
            np.exp(self._few(fitted.log_likelihood)) * (by_votes * is_label).sum(1)[:, None]
        )
        likelihood += by_votes * ~is_label
        joint = fitted.inverse_temperature * self._few(fitted.scores) + np.log(likelihood + 1e-30)
        return softmax(joint / fitted.calibration + self.forced, axis=1)

    def _if_independent(self) -> np.ndarray:
        scores, rows = self._few(self.fitted.scores), self.fitted.train_rows
        rows = rows[:: max(1, scores.size // self.constants.sampled_cells)]

        def misfit(factor: float, by_votes: np.ndarray) -> float:
            scaled = factor * scores[rows]
            return float((logsumexp(scaled, axis=1) - logsumexp(scaled + by_votes, axis=1)).sum())

        for _ in range(self.constants.vote_rounds):
            by_votes = self.habits.log_likelihood() + self.forced
            factor = minimize_scalar(misfit, bounds=(0, 4), args=(by_votes[rows],)).x
            chances = softmax(factor * scores + by_votes, axis=1)
            self.habits.learn(chances)
        return chances

    def _share_unexplained(self) -> float:
        """Of images whose votes agree on a class that calibrated scores do not bear out."""
        rows, by_votes = self.fitted.train_rows, softmax(self.habits.log_likelihood(), axis=1)
        explained = (softmax(self._few(self.fitted.scores), axis=1) * by_votes).sum(1)[rows]
        unexplained = by_votes.mean(1)[rows]
        return float(
            minimize_scalar(
                lambda share: -np.log((1 - share) * explained + share * unexplained).sum(),
                bounds=(0, 1),
            ).x
        )

    def _few(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.columns, 1)


def _by_pair(votes: Votes, group_of_row: np.ndarray, group_of_pair: np.ndarray) -> Votes:
    """Each pair gets all the votes on its group. Pairs are sorted by group."""
    group = group_of_row[votes.row]
    start, end = (np.searchsorted(group_of_pair, group, side) for side in ("left", "right"))
    vote = np.arange(len(group)).repeat(end - start)
    pair = start[vote] + np.arange(len(vote)) - np.searchsorted(vote, vote)
    # A person who has answered on several copies still has one vote.
    voter = np.unique(group * (votes.annotator.max() + 1) + votes.annotator, return_inverse=True)[1]
    images = np.bincount(voter[np.unique(np.c_[voter, votes.row], axis=0, return_index=True)[1]])
    return Votes(
        pair, votes.annotator[vote], votes.label[vote], (votes.weight / images[voter])[vote]
    )
