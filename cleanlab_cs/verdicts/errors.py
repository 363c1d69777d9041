"""The verdict: the probability that each given label is wrong. docs/verdicts.md explains it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from cleanlab_cs.verdicts import doubt, sharpness
from cleanlab_cs.verdicts.flips import Flips
from cleanlab_cs.verdicts.neighbours import Neighbours
from cleanlab_cs.verdicts.opinions import Panel, table

_CANDIDATE_CELLS = 4_000_000
_ROUNDS = 3
_DISCRIMINANT, _KERNEL, _VOTE = 0.45, 0.25, 0.3
_NETWORKS = 0.1  # small, since they alone have seen each image's own label
_MUTED = 0.45  # an error probability times this is never a flag


@dataclass(frozen=True, kw_only=True)
class Evidence:
    unit: np.ndarray  # N × width
    neighbours: Neighbours
    original: np.ndarray  # the row that stands for each row's copies
    given: np.ndarray
    confirmed: np.ndarray  # the class that a person chose, or -1
    candidates: np.ndarray  # N × K; they include `given` and `confirmed`
    network_scores: np.ndarray  # N × K log-probabilities
    classes: int


@dataclass(frozen=True, kw_only=True)
class Verdicts:
    error_probability: np.ndarray  # NaN with no given label, and 0 where confirmed
    alternative: np.ndarray  # the likeliest class other than the given one
    alternative_probability: np.ndarray
    sharpness: float
    trust: float
    inseparable: list[tuple[int, int]]


def candidate_count(images: int) -> int:
    """K: the more classes each image is judged between, the better, as far as memory allows."""
    return int(np.clip(_CANDIDATE_CELLS // images, 24, 128))


def judge(evidence: Evidence) -> Verdicts:
    given, candidates, classes = evidence.given, evidence.candidates, evidence.classes
    labelled = np.flatnonzero(given >= 0)
    flips = Flips(candidates[labelled], given[labelled], classes)
    confirmed = evidence.confirmed[labelled, None]
    ruled_out = np.where((confirmed < 0) | (flips.candidates == confirmed), 0, np.float32(-1e4))
    consult = _consulting(evidence, labelled)

    def posterior(scores: np.ndarray) -> np.ndarray:
        return flips.fit(scores[labelled] + ruled_out, rounds=8)

    # The networks' corrected labels start the panel off. Each round then teaches it with only
    # the corrections that the given labels bear out, which washes out the networks' own habits.
    scores = 1.5 * evidence.network_scores
    for _ in range(_ROUNDS):
        scores = consult(posterior(scores))
        scores *= sharpness.label_factor(scores[labelled], flips)

    predicted = _at(candidates, scores.argmax(1))
    trust = doubt.trust(scores[labelled], predicted[labelled], given[labelled], classes)
    inseparable = doubt.inseparable_pairs(predicted[labelled], given[labelled]) if trust else []
    neighbour, distances = _nearest_other(evidence)
    disagreements = (predicted != predicted[neighbour])[labelled]
    factor = sharpness.choose_sharpness(
        sharpness.excess_doubt(scores[labelled], disagreements, distances[labelled]),
        sharpness.lookalike_share(scores[labelled], flips.candidates, flips.kept),
    )
    factor **= trust
    second_look = _like(consult(posterior(factor * scores)), scores)
    networks = _like(evidence.network_scores, scores)
    scores = (1 - _NETWORKS) * (scores + second_look) / 2 + _NETWORKS * networks

    posterior(factor * scores)
    joint = factor * scores[labelled] + ruled_out + np.log(flips.likelihood)
    current = np.where(evidence.confirmed >= 0, evidence.confirmed, given)[:, None]
    # With no label to weigh, only the part of the sharpening that corrects the fit applies.
    others = softmax(np.sqrt(factor) * scores.astype(float), axis=1)
    softness = sharpness.softness(factor, disagreements.mean())
    others[labelled] = _other_classes(joint, (candidates == current)[labelled], softness)
    others[labelled] *= _MUTED + (1 - _MUTED) * trust
    codes = [a * classes + b for pair in inseparable for a, b in (pair, pair[::-1])]
    others[np.isin(given[:, None] * classes + candidates, codes)] *= _MUTED
    best = np.where(candidates == current, -1, others).argmax(1)
    return Verdicts(
        error_probability=np.where(given >= 0, others.sum(1).clip(0, 1), np.nan),
        alternative=_at(candidates, best),
        alternative_probability=_at(others, best).clip(0, 1),
        sharpness=factor,
        trust=trust,
        inseparable=inseparable,
    )


def _consulting(evidence: Evidence, labelled: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the labelled rows' soft labels to the panel's scores for every row."""
    # Copies of one picture teach once, with the mean of their soft labels.
    teacher = evidence.original[labelled]
    copies = np.bincount(teacher, minlength=len(evidence.given))
    pooling = sparse.csr_array(
        (1 / copies[teacher].astype(np.float32), (teacher, np.arange(len(labelled)))),
        (len(copies), len(labelled)),
    )
    candidates = evidence.candidates
    panel = Panel(evidence.unit, evidence.neighbours, evidence.original, copies > 0, candidates)

    def consult(soft: np.ndarray) -> np.ndarray:
        def scaled(scores: np.ndarray) -> np.ndarray:
            scores = scores - scores.mean(1, keepdims=True)
            return scores * sharpness.target_factor(scores[labelled], soft)

        targets = pooling @ table(candidates[labelled], soft * (soft > 1e-3), evidence.classes)
        return scaled(
            _DISCRIMINANT * scaled(panel.discriminant(targets))
            + _KERNEL * scaled(panel.kernel_ridge(targets))
            + _VOTE * panel.vote(targets)
        )

    return consult


def _other_classes(joint: np.ndarray, kept: np.ndarray, softness: float) -> np.ndarray:
    """The probability of each class but the `kept` one. `softness` never changes a verdict."""
    others = np.where(kept, -np.inf, joint)
    error = expit((logsumexp(others, axis=1) - joint[kept]) / softness)
    return error[:, None] * softmax(others / np.sqrt(softness), axis=1)


def _nearest_other(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Each image's nearest neighbour, copies aside, and the cosine distance to it."""
    rows, original = evidence.neighbours.rows, evidence.original
    first = (original[rows] != original[:, None]).argmax(1)
    return _at(rows, first), 1 - _at(evidence.neighbours.cosines, first)


def _like(scores: np.ndarray, model: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(1, keepdims=True)
    return centred * (model.std() / max(centred.std(), 1e-9))


def _at(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, columns[:, None], 1)[:, 0]
