"""The verdict: the probability that each given label is wrong. docs/verdicts.md explains it.

`fit` learns from the whole dataset. `score` is then Bayes' rule, one image at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from cleanlab_cs.verdicts import reliability, sharpness
from cleanlab_cs.verdicts.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.ensemble import Ensemble, Vote
from cleanlab_cs.verdicts.noise_transition import NoiseTransition
from cleanlab_cs.verdicts.pictures import Pictures, pictures_of
from cleanlab_cs.verdicts.sparse import at, table


@dataclass(frozen=True, kw_only=True)
class Evidence:
    features: np.ndarray  # N × width, of length 1
    original: np.ndarray  # the row that stands for each row's duplicates
    given: np.ndarray
    confirmed: np.ndarray  # the class that a person chose, or -1
    teaches: np.ndarray  # false with no label, and for junk
    candidates: np.ndarray  # N × K; they include `given` and `confirmed`
    model_scores: np.ndarray  # N × K log-probabilities, from any classifier
    classes: int
    pictures: Pictures | None = None  # of `features` and `original`, if they are at hand


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """Arrays have a row for each claim: a picture under one of its labels."""

    claim: np.ndarray  # for each row of the evidence
    given: np.ndarray
    confirmed: np.ndarray
    candidates: np.ndarray
    classes: int
    scores: np.ndarray  # N × K: log P(class | image), up to a constant, before sharpening
    log_likelihood: np.ndarray  # log P(given label | class)
    sharpness: float
    softness: float
    trust: float  # from 0, where the features say nothing of the labels, to 1
    inseparable: list[tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class Verdicts:
    error_probability: np.ndarray  # NaN with no given label, and 0 where confirmed
    alternative: np.ndarray  # the likeliest class other than the given one
    alternative_probability: np.ndarray
    sharpness: float
    trust: float
    inseparable: list[tuple[int, int]]
    soft_labels: sparse.csr_array  # N × C: the probability of each class, given picture and label
    off_topic_probability: np.ndarray | None = None  # its part of the error, if it was asked

    def believed(self, given: np.ndarray) -> np.ndarray:
        """The given class where it stands, and else the alternative."""
        return np.where(self.error_probability <= 0.5, given, self.alternative)


def merged(first: Verdicts, second: Verdicts, from_second: np.ndarray) -> Verdicts:
    """Two verdicts on the same rows as one. The mask chooses for each row."""
    rows = np.arange(len(from_second)) + len(from_second) * from_second
    return replace(
        _taken(first, second, rows),
        sharpness=(first.sharpness + second.sharpness) / 2,
        trust=min(first.trust, second.trust),
        inseparable=sorted({*first.inseparable, *second.inseparable}),
    )


def with_rows(whole: Verdicts, part: Verdicts, in_part: np.ndarray) -> Verdicts:
    """`part` judged the rows of the mask alone. It decides those, and the figures for the set."""
    rows = np.where(in_part, in_part.cumsum() - 1, in_part.sum() + np.arange(len(in_part)))
    return _taken(part, whole, rows)


def _taken(first: Verdicts, second: Verdicts, rows: np.ndarray) -> Verdicts:
    """`rows` count through the first verdict and on into the second."""
    by_row = ("error_probability", "alternative", "alternative_probability")
    return replace(
        first,
        **{n: np.r_[getattr(first, n), getattr(second, n)][rows] for n in by_row},
        soft_labels=sparse.vstack([first.soft_labels, second.soft_labels], "csr")[rows],
    )


def candidate_count(images: int) -> int:
    """K: the more classes each image is judged between, the better, as far as memory allows."""
    return int(np.clip(CONSTANTS.candidate_cells // images, *CONSTANTS.candidates))


def fit(evidence: Evidence, constants: Constants = CONSTANTS) -> Fitted:
    pictures = evidence.pictures or pictures_of(evidence.features, evidence.original)
    claims = np.stack([pictures.of_row, evidence.given, evidence.confirmed, evidence.teaches], 1)
    _, rows, claim = np.unique(claims, axis=0, return_index=True, return_inverse=True)
    picture, given, confirmed = claims[rows, :3].T
    candidates, model_scores = evidence.candidates[rows], evidence.model_scores[rows]
    labelled, classes = np.flatnonzero(evidence.teaches[rows]), evidence.classes
    transition = NoiseTransition(candidates[labelled], given[labelled], classes, constants)
    ruled_out = _ruled_out(candidates[labelled], confirmed[labelled])
    consult = consulting(pictures, picture, candidates, labelled, classes, constants)

    def posterior(scores: np.ndarray) -> np.ndarray:
        return transition.fit(scores[labelled] + ruled_out, constants.em_rounds)

    # The model's corrected labels start the ensemble off. Each round then teaches it with only
    # the corrections that the given labels bear out, which washes out the model's own habits.
    scores = constants.start_factor * model_scores
    for _ in range(constants.rounds):
        scores = consult(posterior(scores))
        scores *= sharpness.label_factor(scores[labelled], transition)

    predicted = at(candidates, scores.argmax(1))
    both = predicted[labelled], given[labelled]
    trust = reliability.trust(scores[labelled], *both, classes, constants)
    first_claim = np.unique(picture, return_index=True)[1]
    neighbour = first_claim[pictures.neighbours.rows[picture, 0]]
    distances = 1 - pictures.neighbours.cosines[picture, 0]
    disagreements = (predicted != predicted[neighbour])[labelled]
    factor = sharpness.choose_sharpness(
        sharpness.excess_doubt(scores[labelled], disagreements, distances[labelled], constants),
        sharpness.lookalike_share(
            scores[labelled], transition.candidates, transition.kept, constants
        ),
        constants,
    )
    factor **= trust
    second_look = rescaled(consult(posterior(factor * scores)), scores)
    model, weight = rescaled(model_scores, scores), constants.model_weight
    scores = (1 - weight) * (scores + second_look) / 2 + weight * model
    posterior(factor * scores)
    likelihood = transition.uniform(candidates == given[:, None])
    likelihood[labelled] = transition.likelihood
    return Fitted(
        claim=claim.ravel(),
        given=given,
        confirmed=confirmed,
        candidates=candidates,
        classes=classes,
        scores=scores,
        log_likelihood=np.log(likelihood),
        sharpness=factor,
        softness=sharpness.softness(factor, disagreements.mean(), constants),
        trust=trust,
        inseparable=reliability.inseparable_pairs(*both, constants) if trust else [],
    )


def score(fitted: Fitted, constants: Constants = CONSTANTS) -> Verdicts:
    given, candidates, classes = fitted.given, fitted.candidates, fitted.classes
    labelled, muted = np.flatnonzero(given >= 0), constants.muted
    ruled_out = _ruled_out(candidates[labelled], fitted.confirmed[labelled])
    joint = fitted.sharpness * fitted.scores[labelled] + ruled_out + fitted.log_likelihood[labelled]
    is_current = candidates == np.where(fitted.confirmed >= 0, fitted.confirmed, given)[:, None]
    # With no label to weigh, only the part of the sharpening that corrects the fit applies.
    others = softmax(np.sqrt(fitted.sharpness) * fitted.scores.astype(float), axis=1)
    others[labelled] = _other_classes(joint, is_current[labelled], fitted.softness)
    others[labelled] *= muted + (1 - muted) * fitted.trust
    codes = [a * classes + b for pair in fitted.inseparable for a, b in (pair, pair[::-1])]
    others[np.isin(given[:, None] * classes + candidates, codes)] *= muted
    best = np.where(is_current, -1, others).argmax(1)
    soft = np.where(is_current, 1 - others.sum(1, keepdims=True), others)
    return Verdicts(
        soft_labels=table(candidates, soft * (soft > 1e-3), classes)[fitted.claim],
        error_probability=np.where(given >= 0, others.sum(1).clip(0, 1), np.nan)[fitted.claim],
        alternative=at(candidates, best)[fitted.claim],
        alternative_probability=at(others, best).clip(0, 1)[fitted.claim],
        sharpness=fitted.sharpness,
        trust=fitted.trust,
        inseparable=fitted.inseparable,
    )


def _ruled_out(candidates: np.ndarray, confirmed: np.ndarray) -> np.ndarray:
    """Added to scores, it leaves a confirmed image only the class that the person chose."""
    allowed = (confirmed[:, None] < 0) | (candidates == confirmed[:, None])
    return np.where(allowed, 0, np.float32(-1e4))


def consulting(
    pictures: Pictures,
    picture: np.ndarray,
    candidates: np.ndarray,
    labelled: np.ndarray,
    classes: int,
    constants: Constants,
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the labelled claims' soft labels to the ensemble's scores for every claim."""
    # A picture under several labels teaches once, with the mean of their soft labels.
    teacher = picture[labelled]
    claims = np.bincount(teacher, minlength=len(pictures.first))
    pooling = sparse.csr_array(
        (1 / claims[teacher].astype(np.float32), (teacher, np.arange(len(labelled)))),
        (len(claims), len(labelled)),
    )
    ensemble = Ensemble(pictures.features, claims > 0, picture, candidates, constants)
    vote = Vote(pictures.neighbours, picture, candidates, constants)

    def consult(soft: np.ndarray) -> np.ndarray:
        def scaled(scores: np.ndarray) -> np.ndarray:
            scores = scores - scores.mean(1, keepdims=True)
            return scores * sharpness.target_factor(scores[labelled], soft)

        targets = pooling @ table(candidates[labelled], soft * (soft > 1e-3), classes)
        return scaled(
            constants.discriminant_weight * scaled(ensemble.discriminant(targets))
            + constants.kernel_weight * scaled(ensemble.kernel_ridge(targets))
            + constants.vote_weight * vote(targets)
        )

    return consult


def _other_classes(joint: np.ndarray, kept: np.ndarray, softness: float) -> np.ndarray:
    """The probability of each class but the `kept` one. `softness` never changes a verdict."""
    others = np.where(kept, -np.inf, joint)
    error = expit((logsumexp(others, axis=1) - joint[kept]) / softness)
    return error[:, None] * softmax(others / np.sqrt(softness), axis=1)


def rescaled(scores: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Centred, and as spread as `model`."""
    centred = scores - scores.mean(1, keepdims=True)
    return centred * (model.std() / max(centred.std(), 1e-9))
