"""The four verdicts on boxes. docs/verdicts.md describes the steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.boxes.geometry import iou, share_inside, sides
from cleanlab_cs.verdicts.features.normalising import normaliser_of
from cleanlab_cs.verdicts.boxes.classes import ClassScores, ClassVerdicts
from cleanlab_cs.verdicts.boxes.evidence import (
    BoxEvidence,
    Detections,
    Looks,
    Regions,
    by_image,
    most,
)
from cleanlab_cs.verdicts.boxes.unmixing import probabilities

_BOXED, _UNBOXED, _APART = 0.5, 0.3, 0.05  # an object's IoU with the nearest given box
_INSIDE = 0.5  # of an object, for it to be part of a crowd
# The share of the examples that real errors are counted by. It is large for spurious boxes, which
# look less plain than planted ones once the heads have tried to learn them.
_TYPICAL = {"spurious": 0.85, "loose": 0.25, "missing": 0.15}
_MOST_WRONG = 0.2  # the share of the given boxes that may be loose, or spurious
_MOST_MISSING = 1.0  # for each object that was found and has a box


@dataclass(frozen=True, kw_only=True)
class BoxVerdicts:
    """The first arrays have a row for each given box, and the last for each object with none."""

    wrong_class: np.ndarray
    spurious: np.ndarray
    loose: np.ndarray
    other: np.ndarray  # the likeliest class other than the given one
    other_probability: np.ndarray
    better: np.ndarray  # the box to propose, if it is loose

    unboxed: Regions
    missing: np.ndarray
    missing_class: np.ndarray

    unclear: list[str]  # the verdicts for which the heads have learnt too little
    unlearnt: list[int]  # the classes that look wrong as a whole


def judge_boxes(evidence: BoxEvidence) -> BoxVerdicts:
    """Given boxes are compared with planted errors, and unboxed objects with boxed ones."""
    given, loosened, background, found = evidence.examined
    ends = np.cumsum([len(each.image) for each in (given, background, loosened, found)])
    classes = ClassScores(evidence, Looks.joined([given, background, loosened, found])).verdicts()
    of_given, of_background, of_loosened, of_found = map(classes.take, map(slice, [0, *ends], ends))

    signs = _signs(evidence, given, of_given)
    (spurious, tells_spurious), (loose, tells_loose) = (
        _unmixed(evidence, planted, _signs(evidence, planted, own), given, signs, kind)
        for planted, own, kind in (
            (background, of_background, "spurious"),
            (loosened, of_loosened, "loose"),
        )
    )
    chances = np.stack([(1 - spurious) * of_given.wrong, spurious, (1 - spurious) * loose])
    # If most of a class is flagged, it is more likely that the heads have failed to learn it.
    flagged = pd.Series(chances.max(0) > 0.5).groupby(evidence.labels).mean()
    unlearnt = [label for label in flagged.index[flagged > 0.5] if label >= 0]
    wrong, spurious, loose = chances / (1 + np.isin(evidence.labels, unlearnt))
    better = _better(given, evidence.detections)

    nearest = most(iou, found, given)
    is_open = (nearest < _UNBOXED) & (most(share_inside, found, evidence.ignored) < _INSIDE)
    is_open &= most(iou, found, evidence.refused) < _BOXED
    is_open &= most(iou, found, Regions(given.image[loose > 0.5], better[loose > 0.5])) < _BOXED
    signs, boxed = (
        np.c_[_signs(evidence, found, of_found), _among_others(found, given)],
        nearest >= _BOXED,
    )
    unboxed = found.take(is_open)
    missing, tells_missing = _unmixed(
        evidence, found.take(boxed), signs[boxed], unboxed, signs[is_open], "missing"
    )
    tells = {"spurious": tells_spurious, "loose": tells_loose, "missing": tells_missing}
    return BoxVerdicts(
        wrong_class=wrong,
        spurious=spurious,
        loose=loose,
        other=of_given.other,
        other_probability=(1 - spurious) * of_given.other_probability,
        better=better,
        unboxed=Regions(unboxed.image, unboxed.boxes),
        missing=missing,
        missing_class=of_found.other[is_open],
        unclear=[kind for kind in tells if not tells[kind]],
        unlearnt=unlearnt,
    )


def _signs(evidence: BoxEvidence, looks: Looks, classes: ClassVerdicts) -> np.ndarray:
    """boxes × what is known of each. A detector only adds columns."""
    signs = [looks.kinds, np.log(looks.heat + 1e-3), classes.background]
    if found := evidence.detections:
        overlap, weighed, score = np.zeros((3, len(looks.image)))
        for ours, theirs in by_image(looks.image, found.image):
            each = iou(looks.boxes[ours, None], found.boxes[theirs])
            weighed[ours] = (each**2 * found.scores[theirs]).max(1)
            best = (each * found.scores[theirs]).argmax(1)
            overlap[ours] = each[np.arange(len(ours)), best]
            score[ours] = found.scores[theirs][best] * (overlap[ours] > 0.2)
        signs += [overlap, weighed, score, np.isin(looks.image, found.image)]
    return np.column_stack(signs)


def _unmixed(
    evidence: BoxEvidence,
    examples: Looks,
    their_signs: np.ndarray,
    mixed: Looks,
    signs: np.ndarray,
    kind: str,
) -> tuple[np.ndarray, bool]:
    """The heads think better of boxes that they learnt from, so those images are judged apart."""
    result, is_telling = np.zeros(len(signs)), True
    for unseen in (False, True):
        theirs, ours = (np.isin(e.image, evidence.seen, invert=unseen) for e in (examples, mixed))
        limit = _MOST_MISSING * theirs.sum() if kind == "missing" else _MOST_WRONG * ours.sum()
        result[ours], tells = probabilities(their_signs[theirs], signs[ours], _TYPICAL[kind], limit)
        is_telling &= tells
    return result, is_telling


def _among_others(found: Looks, given: Looks) -> np.ndarray:
    """More signs for each object: its shape, and how it compares with its image's other boxes.

    Those say how far it lies in one, how far it holds one, and how much it looks like one.
    """
    result, log_sides = np.zeros((len(found.image), 3)), np.log(sides(found.boxes))
    normalise = normaliser_of(given.features.astype(np.float32))
    for ours, theirs in by_image(found.image, given.image):
        pair = found.boxes[ours, None], given.boxes[theirs]
        is_other, is_apart = iou(*pair) < _BOXED, iou(*pair) < _APART
        likeness = normalise(found.features[ours]) @ normalise(given.features[theirs]).T
        each = share_inside(*pair) * is_other, share_inside(*pair[::-1]) * is_other, likeness * is_apart
        result[ours] = np.max(each, axis=2).T
    return np.c_[result, log_sides]


def _better(given: Looks, detections: Detections | None) -> np.ndarray:
    """The head's box, or a detector's where that is of the same object."""
    better = given.better.copy()
    for ours, theirs in by_image(given.image, detections.image) if detections else ():
        assert detections is not None
        overlap = iou(better[ours, None], detections.boxes[theirs])
        weighed = np.where(overlap > _UNBOXED, overlap * detections.scores[theirs], 0)
        agrees = weighed.max(1) > 0.1
        better[ours[agrees]] = detections.boxes[theirs][weighed.argmax(1)[agrees]]
    return better
