"""The verdict on labels from a classifier's out-of-sample probabilities, with no features.

The probabilities blend two things: how much a row looks like each class, and how often labels are
wrong. Fitting both to the given labels tells them apart, because only wrong labels go on
disagreeing with the classifier where it is surest. docs/verdicts.md explains the method.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.features.sparse import at, table
from cleanlab_cs.verdicts.labels import reliability
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.initial_scores import likeliest
from cleanlab_cs.verdicts.labels.result import LabelVerdicts

# These numbers were chosen by hand, on cases 0 to 399 of `benchmarks/predictions.py` and on the
# sets of `benchmarks/arrays.py`.
_FLOOR = 1e-9  # added to probabilities before their logarithms are taken
# The standard deviations of the priors on `_Model`'s weights, offsets and deviations.
_WEIGHT_SPREADS, _OFFSET_SPREAD, _RATE_SPREAD = np.array([1, 5, 0.7]), 0.3, 0.5
_RATE_POWER = 0.5  # the prior on the error rate is Beta(this, 1), which favours low rates
_RATE_STRENGTH = 50  # a class's error rate is drawn towards its last value as if by so many rows
_PSEUDO_COUNTS = (0.03, 0.1, 0.3, 1, 3, 10, 100)
_STRAY_VOTES = 0.15  # how often a vote is surely wrong by chance, for each unit of `_doubt`
# The inverse temperature grows over the second range as the excess doubt grows over the first.
_EXCESS_DOUBT, _INVERSE_TEMPERATURE = (3.5, 8.5), (1, 6)
_CALIBRATION_SLOPE = 0.3  # what each unit of it adds to the divisor of the final log-odds
_FEW_CLASSES, _VALLEY = 5, (1.12, 1.35)
# The highest probability falls from 1 to 0.8 over this range of overlap, divided by log2(classes).
_HEAVY_OVERLAP = (0.11, 0.14)
_FITTED_CELLS, _FOLDS = 300_000, 4  # these bound the time


class _Rows(NamedTuple):
    """Each row's label, and what is known of its K candidate classes."""

    classes: int
    given: np.ndarray
    candidates: np.ndarray  # N × K
    signals: np.ndarray  # M × N × K. Their weighted sum gives the candidates' scores.
    destination: np.ndarray  # N × K: the share of the candidate's errors that get the given label

    @property
    def kept(self) -> np.ndarray:
        return self.candidates == self.given[:, None]

    def take(self, rows: np.ndarray | slice) -> "_Rows":
        given, candidates, signals = self.given[rows], self.candidates[rows], self.signals[:, rows]
        return _Rows(self.classes, given, candidates, signals, self.destination[rows])

    def by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.candidates.ravel(), values.ravel(), self.classes)

    def likelihood(self, rates: np.ndarray) -> np.ndarray:
        """P(given label | candidate), from each class's error rate."""
        rate = rates[self.candidates]
        return np.where(self.kept, 1 - rate, rate * self.destination)

    def posterior(self, scores: np.ndarray, rates: np.ndarray) -> np.ndarray:
        return softmax(scores + np.log(self.likelihood(rates)), axis=1)


class _Model(NamedTuple):
    """How the signals give class scores, and how often each class gets a wrong label."""

    level: float  # the log-odds of the usual error rate, as a share of `highest_rate`
    weights: np.ndarray  # of the signals
    offsets: np.ndarray  # of each class's score, in units of `_OFFSET_SPREAD`
    deviations: np.ndarray  # of each class from `level`, in units of `_RATE_SPREAD`
    cost: float = np.inf  # minus the logarithm of its posterior density

    @property
    def highest_rate(self) -> float:
        """A little under the rate at which labels would say nothing of the class."""
        return 0.95 * (1 - 1 / len(self.offsets))

    @property
    def rates(self) -> np.ndarray:
        deviations = _RATE_SPREAD * (self.deviations - self.deviations.mean())
        return self.highest_rate * expit(self.level + deviations)

    def scores(self, rows: _Rows) -> np.ndarray:
        """log P(true class | row), up to a constant."""
        offsets = _OFFSET_SPREAD * self.offsets[rows.candidates]
        return np.tensordot(self.weights, rows.signals, 1) + offsets


def judge_predictions(pred_probs: np.ndarray, given: np.ndarray) -> LabelVerdicts:
    """`pred_probs` is N × C. `given` is -1 where there is no label, and names every class."""
    classes, vote = pred_probs.shape[1], _one_vote(pred_probs)
    every_row = _with_signals(pred_probs, given, floor=_FLOOR + 2 * min(vote, 0.1))
    # Once shuffled, any slice of the rows is a fair sample.
    labelled = np.random.default_rng(0).permutation(np.flatnonzero(given >= 0))
    rows = every_row.take(labelled)
    sample = slice(_FITTED_CELLS // rows.candidates.shape[1])
    model = _fit(rows.take(sample), _Model(-1.5, np.r_[1, 2, 0], *np.zeros((2, classes))))
    others = softmax(model.scores(every_row), axis=1)  # unlabelled rows keep these

    # The last signal lets one class's probability speak for another, which mends a classifier
    # that has learnt some of the errors, or is too strongly regularised.
    clusters = _discriminant(_centred_logs(pred_probs[labelled], _FLOOR), rows)
    for _ in range(2):
        scores = model.scores(rows)
        rows = _with_destinations(rows, scores, model.rates)
        rows.signals[-1] = _standardised(clusters(rows.posterior(scores, model.rates)))
        model = _fit(rows.take(sample), model)

    scores = model.scores(rows)
    overlap = _overlap(rows, scores, model.rates, clusters)
    # Votes bunch at zero and one whatever the classes are like, so their clusters prove nothing.
    factor = 1 if vote else _inverse_temperature(scores, overlap, classes)
    rows = _with_destinations(rows, factor * scores, model.rates)
    judged = np.zeros(scores.shape)
    for weight, each in _plausible_models(rows.take(sample), model):
        judged += weight * _other_classes(rows, each, factor)
    others[labelled] = _with_caution(
        judged, _doubt(scores) if vote else 0, overlap / np.log2(classes)
    )

    predicted, muted = at(rows.candidates, scores.argmax(1)), CONSTANTS.muted
    limits = _limits_of_trust(len(predicted), classes)
    trust = reliability.trust(scores, predicted, rows.given, classes, limits)
    pairs = reliability.often_mixed_up(predicted, rows.given, limits) if trust else []
    pairs = reliability.inseparable(pairs, rows.candidates, rows.signals[1], rows.given, limits)
    candidates, kept = every_row.candidates, every_row.kept
    codes = [a * classes + b for pair in pairs for a, b in (pair, pair[::-1])]
    others[np.isin(given[:, None] * classes + candidates, codes)] *= muted
    others[labelled] *= muted + (1 - muted) * trust
    error, best = others.sum(1).clip(0, 1), np.where(kept, -1, others).argmax(1)
    soft = np.where(kept, 1 - error[:, None], others)
    return LabelVerdicts(
        error_probability=np.where(given >= 0, error, np.nan),
        alternative=at(candidates, best),
        alternative_probability=at(others, best).clip(0, 1),
        soft_labels=table(candidates, soft * (soft > 1e-3), classes),
        inverse_temperature=factor,
        trust=trust,
        inseparable=pairs,
    )


def _with_signals(pred_probs: np.ndarray, given: np.ndarray, floor: float) -> _Rows:
    """The signals are the logarithms of class sizes and of probabilities, and one left empty."""
    classes = pred_probs.shape[1]
    candidates, _ = likeliest(pred_probs.__getitem__, given, classes)
    sizes = np.log(np.bincount(given[given >= 0]))
    signals = np.zeros((3, *candidates.shape), np.float32)
    signals[0] = (sizes - sizes.mean())[candidates]
    signals[1] = _standardised(np.take_along_axis(_centred_logs(pred_probs, floor), candidates, 1))
    anywhere = np.broadcast_to(1 / (classes - 1), candidates.shape)
    return _Rows(classes, given, candidates, signals, anywhere)


def _one_vote(pred_probs: np.ndarray) -> float:
    """The least positive probability, if these look like shares of votes, and otherwise zero."""
    least = float(pred_probs.min(where=pred_probs > 0, initial=1))
    return least if least >= 1e-3 and not pred_probs.all() else 0


def _centred_logs(pred_probs: np.ndarray, floor: float) -> np.ndarray:
    logs = np.add(pred_probs, floor, dtype=np.float32)
    np.log(logs, out=logs)
    logs -= logs.mean(0, np.float64)
    logs -= logs.mean(1, keepdims=True)
    logs /= max(logs.max(), 1e-6)
    return logs


def _standardised(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(1, keepdims=True)
    return centred / max(centred.std(), 1e-6)


def _fit(rows: _Rows, start: _Model, fixed_level: bool = False) -> _Model:
    """The model that is likeliest, given the labels."""
    classes, signals, kept = rows.classes, len(rows.signals), rows.kept
    by_rate = np.where(kept, -1, rows.destination)
    # The optimiser needs fewer steps if all parameters have about the same curvature.
    units = np.repeat(
        [5 / np.sqrt(len(kept)), 1 / np.sqrt(1 + len(kept) / classes / 100)],
        [1 + signals, 2 * classes],
    )

    def unpacked(numbers: np.ndarray) -> _Model:
        level, weights, offsets, deviations = np.split(
            numbers * units, np.cumsum([1, signals, classes])
        )
        return _Model(level[0], weights, offsets, deviations)

    def cost_and_gradient(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        model = unpacked(numbers)
        prior, rates, share = softmax(model.scores(rows), axis=1), model.rates, expit(model.level)
        joint = prior * (kept + by_rate * rates[rows.candidates])
        chance = joint.sum(1, keepdims=True)
        normal = np.r_[model.weights / _WEIGHT_SPREADS, model.offsets, model.deviations]
        cost = normal @ normal / 2 - np.log(share**_RATE_POWER * (1 - share)) - np.log(chance).sum()
        by_score = prior - joint / chance
        by_level = (
            rows.by_class(prior * by_rate / chance) * rates * (rates / model.highest_rate - 1)
        )
        gradient = np.r_[
            by_level.sum() + share - _RATE_POWER * (1 - share),
            np.tensordot(rows.signals, by_score) + model.weights / _WEIGHT_SPREADS**2,
            _OFFSET_SPREAD * rows.by_class(by_score) + model.offsets,
            _RATE_SPREAD * (by_level - by_level.mean()) + model.deviations,
        ]
        return cost, gradient * units

    levels = np.array([start.level] * 2 if fixed_level else [-12, 5]) / units[0]
    free = (None, None)
    found = minimize(
        cost_and_gradient,
        np.r_[start.level, start.weights, start.offsets, start.deviations] / units,
        jac=True,
        bounds=[levels, free, *[(0, None)] * (signals - 1), *[free] * 2 * classes],
        options={"maxiter": 60, "ftol": 1e-6},
    )
    return unpacked(found.x)._replace(cost=found.fun)


def _plausible_models(rows: _Rows, start: _Model) -> list[tuple[float, _Model]]:
    """Models with lower and higher error rates, each with its probability.

    Where classes overlap much, many rates fit the labels equally well. The mean over them gives
    middling probabilities, where the likeliest rate alone could give extreme ones.
    """
    models = [_fit(rows, start)]
    for step in (-0.6, 0.6):
        model = models[0]
        while model.cost < min(each.cost for each in models) + 3 and -9 < model.level + step < 4:
            model = _fit(rows, model._replace(level=model.level + step), fixed_level=True)
            models.append(model)
    weights = softmax([-model.cost for model in models])
    weights *= weights > 0.01
    return [pair for pair in zip(weights / weights.sum(), models, strict=True) if pair[0]]


def _with_destinations(rows: _Rows, scores: np.ndarray, rates: np.ndarray) -> _Rows:
    """Learn which wrong labels each class gets, leaving out each row's own share."""
    flipped, prior = rows.posterior(scores, rates) * ~rows.kept, softmax(scores, axis=1)
    codes = rows.candidates * rows.classes + rows.given[:, None]
    pair = np.unique(codes, return_inverse=True)[1].reshape(codes.shape)
    alike = (np.bincount(pair.ravel(), flipped.ravel())[pair] - flipped).clip(0)
    wrong = (rows.by_class(flipped)[rows.candidates] - flipped).clip(0)
    # Scattered errors need a large pseudo-count, and systematic ones a small one.
    options = (
        rows._replace(destination=(alike + count) / (wrong + count * (rows.classes - 1)))
        for count in _PSEUDO_COUNTS
    )
    return max(options, key=lambda option: np.log((prior * option.likelihood(rates)).sum(1)).sum())


def _updated_rates(rows: _Rows, posterior: np.ndarray, rates: np.ndarray) -> np.ndarray:
    wrong, sizes = rows.by_class(posterior * ~rows.kept), rows.by_class(posterior)
    scaled = rates * wrong.sum() / (rates @ sizes)
    return ((wrong + _RATE_STRENGTH * scaled) / (sizes + _RATE_STRENGTH)).clip(1e-9, 0.99)


def _discriminant(logs: np.ndarray, rows: _Rows) -> Callable[[np.ndarray], np.ndarray]:
    """A function from soft labels to the scores of a cross-fitted discriminant on `logs`."""
    folds = chunks(len(logs), -(-len(logs) // _FOLDS))
    scatter = np.stack([discriminant.scatter(logs[fold]) for fold in folds])
    candidates, classes = rows.candidates, rows.classes

    def predict(soft: np.ndarray) -> np.ndarray:
        targets, scores = table(candidates, soft * (soft > 1e-4), classes), np.empty(soft.shape)
        sums = np.stack([targets[fold].T @ logs[fold] for fold in folds])
        sizes = np.stack([targets[fold].sum(0) for fold in folds])
        for number, fold in enumerate(folds):
            classify = discriminant.from_moments(
                *(each.sum(0) - each[number] for each in (sums, sizes, scatter))
            )
            for part in chunks(len(logs[fold])):
                every_class = classify(logs[fold][part])
                scores[fold][part] = np.take_along_axis(every_class, candidates[fold][part], 1)
        return scores

    return predict


def _overlap(
    rows: _Rows, scores: np.ndarray, rates: np.ndarray, clusters: Callable[[np.ndarray], np.ndarray]
) -> float:
    """The doubt that is left once the classes have been fitted as clusters of predictions."""
    soft = rows.posterior(scores, rates)
    for _ in range(6):
        scores = clusters(soft) + np.log(rows.by_class(soft) + 1e-3)[rows.candidates]
        soft = rows.posterior(scores, rates)
        rates = _updated_rates(rows, soft, rates)
    return _doubt(scores)


def _inverse_temperature(scores: np.ndarray, overlap: float, classes: int) -> float:
    """It is 1 for errors at random, and grows where they look like people's.

    People err on rows that look like the wrong class, and the fit takes those errors for overlap.
    It then has far more doubt than the clusters have.
    """
    doubt = _doubt(scores)
    # The ratio is higher among many classes, whatever their labels.
    excess_doubt = (doubt + 0.004) / (overlap + 0.004) / (classes / 10) ** 0.2
    factor = np.interp(excess_doubt, _EXCESS_DOUBT, _INVERSE_TEMPERATURE)
    if classes <= _FEW_CLASSES:
        # A flexible classifier levels off at the error rate, which makes clusters too. So there
        # must also be a valley between them. This ratio is 1 if there is none.
        valley = (doubt + 1e-3) / (4 * _doubt(4 * scores) + 1e-3)
        factor = min(factor, np.interp(valley, _VALLEY, (1.5, _INVERSE_TEMPERATURE[1])))
    return float(factor)


def _doubt(scores: np.ndarray) -> float:
    """The share of rows that the scores expect to put in the wrong class."""
    return 1 - softmax(scores, axis=1).max(1).mean()


def _other_classes(rows: _Rows, model: _Model, inverse_temperature: float) -> np.ndarray:
    """N × K probabilities of the true class, with zero for the given one."""
    scores, rates = inverse_temperature * model.scores(rows), model.rates
    for _ in range(5 if inverse_temperature > 1 else 0):
        rates = _updated_rates(rows, rows.posterior(scores, rates), rates)
    joint = scores + np.log(rows.likelihood(rates))
    others = np.where(rows.kept, -np.inf, joint)
    # The inverse temperature moves the boundary, but is no new evidence of how sure a verdict is.
    divisor = 1 + _CALIBRATION_SLOPE * (inverse_temperature - 1)
    error = expit((logsumexp(others, axis=1) - joint[rows.kept]) / divisor)
    return error[:, None] * softmax(others / np.sqrt(divisor), axis=1)


def _with_caution(others: np.ndarray, doubt_of_votes: float, overlap: float) -> np.ndarray:
    """Lower the probabilities where a wrong label is hard to prove. Their order stays."""
    error = others.sum(1, keepdims=True).clip(1e-300)
    # Where classes overlap, a vote is now and then unanimous and wrong by chance, which looks just
    # like a wrong label.
    lowered = error * (1 - np.tanh(_STRAY_VOTES * doubt_of_votes / error.mean()))
    highest = np.interp(overlap, _HEAVY_OVERLAP, (1, 0.8))
    return others / error * np.interp(lowered, (0, 0.7, 1), (0, 0.7, highest))


def _limits_of_trust(rows: int, classes: int) -> Constants:
    """The fit allows for overlap, so it gives up only where agreement is about that of chance."""
    by_chance = 1 / np.sqrt(rows * (classes - 1))
    return replace(
        CONSTANTS,
        trusted_agreement=(0.02 + by_chance, 0.04 + 3 * by_chance),
        trusted_skill=(0.15, 0.35),
    )
