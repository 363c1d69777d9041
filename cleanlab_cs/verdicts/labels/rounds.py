"""Learning the two factors of the posterior: the class scores, and the noise transition.

Each round trains the ensemble on the labels as the round before corrected them. A correction
survives only if the given labels bear it out, so the first scores' own biases fade.
"""

import numpy as np
from scipy.special import softmax

from cleanlab_cs.verdicts.features.cross_fitting import CrossFitted
from cleanlab_cs.verdicts.features.sparse import at, table
from cleanlab_cs.verdicts.labels import reliability, temperature
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.ensemble import pooling_of, predictor
from cleanlab_cs.verdicts.labels.evidence import Evidence
from cleanlab_cs.verdicts.labels.initial_scores import initial_scores
from cleanlab_cs.verdicts.labels.noise_transition import NoiseTransition
from cleanlab_cs.verdicts.labels.posterior import Fitted, forced


class Rounds:
    """As in `Fitted`, arrays have a row for each distinct (duplicate group, label) pair."""

    def __init__(self, evidence: Evidence, constants: Constants = CONSTANTS) -> None:
        self.groups, self.classes, self.constants = evidence.groups, evidence.classes, constants
        self.pair_of_row, rows, train, self.group, self.given, self.confirmed = evidence.pairs()
        self.train = train
        self.candidates, self.initial = (each[rows] for each in initial_scores(evidence, constants))
        self.transition = NoiseTransition(
            self.candidates[train], self.given[train], self.classes, constants
        )
        self.forced = forced(self.candidates[train], self.confirmed[train])
        self.predict = predictor(
            self.groups, self.group, self.candidates, train, self.classes, constants
        )
        self.least_factor = 1.0  # of later rounds. It never falls, so they cannot undo each other.

    def first(self) -> Fitted:
        """Some rounds as if labels flipped at random, and one at the temperature that they show."""
        constants, train = self.constants, self.train
        scores = constants.initial_factor * self.initial
        for _ in range(constants.rounds):
            scores = self._round(self._soft_labels(scores))
        predicted = at(self.candidates, scores.argmax(1))[train]
        trust = reliability.trust(
            scores[train], predicted, self.given[train], self.classes, constants
        )
        mixed_up = reliability.often_mixed_up(predicted, self.given[train], constants)
        inseparable = self._inseparable(mixed_up) if trust and mixed_up else []
        factor, overlap = self._temperature(scores, trust)
        last = temperature.rescaled(self.predict(self._soft_labels(factor * scores)), scores)
        return self._fitted((scores + last) / 2, factor, overlap, trust, inseparable)

    def again(self, fitted: Fitted) -> Fitted:
        """One more round, which learns from that verdict."""
        scores = self._round(softmax(fitted.joint()[self.train] + self.forced, axis=1))
        factor, overlap = self._temperature(scores, fitted.trust)
        human_from, most = self.constants.human_from, self.constants.consistent_inverse_temperature
        least = float(np.interp(min(factor, fitted.inverse_temperature), human_from, (1, most)))
        self.least_factor = max(self.least_factor, least)
        return self._fitted(
            scores, max(factor, self.least_factor), overlap, fitted.trust, fitted.inseparable
        )

    def _inseparable(self, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """The ensemble's scores will not do, since in them a label faintly vouches for itself."""
        group, given, candidates = (
            each[self.train] for each in (self.group, self.given, self.candidates)
        )
        features = self.groups.features
        linear = CrossFitted(features, np.unique(group), group, candidates, self.constants.folds)
        labels = table(given[:, None], np.ones((len(given), 1)), self.classes)
        scores = linear.scores(pooling_of(group, len(features)) @ labels)
        return reliability.inseparable(pairs, candidates, scores, given, self.constants)

    def _round(self, soft_labels: np.ndarray) -> np.ndarray:
        scores = self.predict(soft_labels)
        return scores * temperature.label_factor(scores[self.train], self.transition)

    def _soft_labels(self, scores: np.ndarray) -> np.ndarray:
        """Fit the noise transition again, and correct the labels with it."""
        return self.transition.fit(scores[self.train] + self.forced, self.constants.em_rounds)

    def _temperature(self, scores: np.ndarray, trust: float) -> tuple[float, float]:
        """The inverse temperature, and the overlap of the classes that it rests on."""
        train, constants, neighbours = self.train, self.constants, self.groups.neighbours
        predicted = at(self.candidates, scores.argmax(1))
        first_pair = np.unique(self.group, return_index=True)[1]
        disagrees = (predicted != predicted[first_pair[neighbours.rows[self.group, 0]]])[train]
        distances = 1 - neighbours.cosines[self.group[train], 0]
        factor = temperature.inverse_temperature(
            temperature.excess_doubt(scores[train], disagrees, distances, constants),
            temperature.lookalike_share(
                scores[train], self.transition.candidates, self.transition.kept, constants
            ),
            constants,
        )
        return factor**trust, float(disagrees.mean())

    def _fitted(
        self,
        scores: np.ndarray,
        factor: float,
        overlap: float,
        trust: float,
        inseparable: list[tuple[int, int]],
    ) -> Fitted:
        weight = self.constants.initial_weight
        scores = (1 - weight) * scores + weight * temperature.rescaled(self.initial, scores)
        self._soft_labels(factor * scores)
        likelihood = self.transition.uniform(self.candidates == self.given[:, None])
        likelihood[self.train] = self.transition.likelihood
        return Fitted(
            pair_of_row=self.pair_of_row,
            group=self.group,
            train_rows=self.train,
            given=self.given,
            confirmed=self.confirmed,
            candidates=self.candidates,
            classes=self.classes,
            scores=scores,
            log_likelihood=np.log(likelihood),
            inverse_temperature=factor,
            overlap=overlap,
            calibration=temperature.calibration(factor, overlap, self.constants),
            trust=trust,
            inseparable=inseparable,
        )
