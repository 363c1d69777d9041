"""The class of what a box holds, and so whether its label is wrong."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.dataset.boxes.geometry import iou
from cleanlab_cs.verdicts.boxes.evidence import BoxEvidence, Looks, by_image
from cleanlab_cs.verdicts.features.kernel_ridge import KernelRidge
from cleanlab_cs.verdicts.features.normalising import normalised

_MOST_CELLS = 5_000_000  # boxes × classes, at a time
_BACKGROUNDS = 4  # given boxes for each one on the background that is learnt from
_SAME_OBJECT, _FLOOR = 0.4, 0.05  # an IoU; and what is added to a detector's score for each class
_KAPPAS, _LEAST_WEIGHT = (0.3, 0.8), 0.8  # Cohen's kappa, at which `trust` is 0 and 1
_NOISE = (-8, -0.4)  # the range of the log-odds of a wrong class


class ClassVerdicts(NamedTuple):
    """Arrays have one row for each box."""

    wrong: np.ndarray  # 0 with no given class
    other: np.ndarray  # the likeliest class other than the given one
    other_probability: np.ndarray
    background: np.ndarray  # a score, near 1 where the box seems to hold nothing

    def take(self, which: np.ndarray | slice) -> "ClassVerdicts":
        return ClassVerdicts._make(each[which] for each in self)


class ClassScores:
    """Leave-one-out scores, from a kernel ridge regression that has the background as a class.

    `looks` start with the given boxes, and go on with those planted on the background.
    """

    def __init__(self, evidence: BoxEvidence, looks: Looks) -> None:
        self._looks, self._classes = looks, evidence.classes
        given, planted = len(evidence.labels), len(evidence.examined.background.image)
        self._labels = np.r_[evidence.labels, np.full(len(looks.image) - given, -1)]
        self._train_rows = np.flatnonzero(evidence.train_mask & (evidence.labels >= 0))
        allowed = np.isin(looks.image[given:][:planted], looks.image[self._train_rows])
        empty = given + np.flatnonzero(allowed)[: 1 + len(self._train_rows) // _BACKGROUNDS]
        rows = np.r_[self._train_rows, empty]
        columns = np.where(self._labels[rows] < 0, self._classes, self._labels[rows])
        shape = len(self._labels), self._classes + 1
        self._targets = sparse.csr_array((np.ones(len(rows), "f"), (rows, columns)), shape)
        self._ridge = KernelRidge(
            normalised(looks.features.astype(np.float32)),
            rows,
            gamma=1.5,
            ridge=0.3,
            landmarks=3000,
            most_rows=50_000,
            kept_cells=0,
        )
        self._fit, self._votes = self._ridge.fit(self._targets), _votes(evidence, looks)
        self._size = _MOST_CELLS // max(self._classes, 1000)
        self._sample = self._train_rows[:: -(-len(self._train_rows) // (4 * self._size))]
        self._sample_signs = self._signs(self._sample)[0]

    @property
    def trust(self) -> float:
        """From 0, where the features say little of the classes, to 1."""
        labels = self._labels[self._sample]
        said, right = self._sample_signs[0].argmax(1), np.bincount(labels, minlength=self._classes)
        by_chance = np.bincount(said, minlength=self._classes) @ right / len(labels) ** 2
        return float(
            np.interp(
                ((said == labels).mean() - by_chance) / max(1 - by_chance, 1e-9), _KAPPAS, (0, 1)
            )
        )

    def verdicts(self) -> ClassVerdicts:
        size, fitted = self._size, self._fitted()
        parts = (np.arange(len(self._labels))[part] for part in chunks(len(self._labels), size))
        each = (self._posterior(rows, fitted) for rows in parts)
        return ClassVerdicts._make(map(np.concatenate, zip(*each, strict=True)))

    def _signs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """2 × rows × classes, from the features and from a detector; and the background's score."""
        scores = self._ridge.left_out(rows, *self._fit, self._targets[rows].toarray())
        votes = np.log1p(self._votes[rows].toarray() / _FLOOR)
        return np.stack([10 * scores[:, :-1], votes]), scores[:, -1]

    def _fitted(self) -> np.ndarray:
        """The log-odds of a wrong class, a weight for each sign, and a bias for each class."""
        signs, given = self._sample_signs, np.eye(self._classes)[self._labels[self._sample]]

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            chances, noise = _chances(signs, values), expit(values[0])
            own, each = (chances * given).sum(1), noise / max(self._classes - 1, 1)
            likelihood = (1 - noise) * own + each * (1 - own)
            by_logit = ((1 - noise - each) * own / likelihood)[:, None] * (chances - given)
            by_noise = -((each * (1 - own) - noise * own) * (1 - noise) / likelihood).sum()
            slopes = np.r_[by_noise, (signs * by_logit).sum((1, 2)), by_logit.sum(0) + values[3:]]
            return -np.log(likelihood).sum() + values[3:] @ values[3:] / 2, slopes

        # Where every box is plain, timid scores would explain the errors as well as noise does.
        bounds = [_NOISE, (_LEAST_WEIGHT * self.trust, 2), (0, 3), *[(None, None)] * self._classes]
        start = np.r_[-3, 1, 0, np.zeros(self._classes)]
        return np.asarray(minimize(loss, start, jac=True, bounds=bounds).x)

    def _posterior(self, rows: np.ndarray, values: np.ndarray) -> ClassVerdicts:
        signs, background = self._signs(rows)
        given, noise = self._labels[rows, None] == np.arange(self._classes), expit(values[0])
        joint = _chances(signs, values) * np.where(
            given, 1 - noise, noise / max(self._classes - 1, 1)
        )
        others = np.where(given, 0, joint) / joint.sum(1, keepdims=True)
        return ClassVerdicts(
            others.sum(1) * given.any(1), others.argmax(1), others.max(1), background
        )


def _chances(signs: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.asarray(softmax(np.tensordot(values[1:3], signs, 1) + values[3:], axis=1))


def _votes(evidence: BoxEvidence, looks: Looks) -> sparse.csr_array:
    """boxes × classes: the highest score that a detector gives to that class at that place."""
    votes, found = sparse.lil_array((len(looks.image), evidence.classes)), evidence.detections
    for ours, theirs in by_image(looks.image, found.image) if found else ():
        assert found is not None
        same = iou(looks.boxes[ours, None], found.boxes[theirs]) > _SAME_OBJECT
        for label in np.unique(found.labels[theirs][found.labels[theirs] >= 0]):
            scores = (same * found.scores[theirs] * (found.labels[theirs] == label)).max(1)
            votes[ours[scores > 0], label] = scores[scores > 0]
    return votes.tocsr()
