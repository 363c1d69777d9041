"""The four verdicts on boxes. docs/verdicts.md describes the steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.boxes.geometry import iou, share_inside, sides
from cleanlab_cs.verdicts.boxes.classes import ClassScores, ClassVerdicts
from cleanlab_cs.verdicts.boxes.evidence import (
    BoxEvidence,
    Detections,
    Looks,
    Regions,
    by_image,
    most,
)
from cleanlab_cs.verdicts.boxes.unmixing import Ranking, scorer
from cleanlab_cs.verdicts.features.normalising import normaliser_of

_BOXED, _UNBOXED, _APART = 0.5, 0.3, 0.05  # an object's IoU with the nearest given box
_INSIDE = 0.5  # of an object, for it to be part of a crowd
# The numbers below were chosen by hand, on seed 0 and the even images of `benchmarks/boxes.py`.
# The least share of the examples that real errors are counted by. It is large for spurious boxes,
# which look less plain than planted ones once the heads have tried to learn them.
_TYPICAL = {"spurious": 0.85, "loose": 0.25, "missing": 0.15}
_MOST_WRONG = 0.2  # the share of the given boxes that may be loose, or spurious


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
    scores = ClassScores(evidence, Looks.joined([given, background, loosened, found]))
    classes = scores.verdicts()
    of_given, of_background, of_loosened, of_found = map(classes.take, map(slice, [0, *ends], ends))

    signs = _signs(evidence, given, of_given)
    planted = _signs(evidence, background, of_background), _signs(evidence, loosened, of_loosened)
    spurious, tells_spurious = _wrong(evidence, background, planted[0], signs, "spurious")
    loose, tells_loose = _wrong(evidence, loosened, planted[1], signs, "loose")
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
    own = _signs(evidence, found, of_found)
    is_plain = _plainly_right(own, signs, np.concatenate(planted))
    own = np.c_[own, _among_others(found, given)]
    missing, tells_missing = _missing(evidence, found, own, is_plain, nearest >= _BOXED, is_open)
    tells = {"spurious": tells_spurious, "loose": tells_loose, "missing": tells_missing}
    tells["of the wrong class"] = scores.trust > 0 or evidence.classes < 2
    return BoxVerdicts(
        wrong_class=wrong,
        spurious=spurious,
        loose=loose,
        other=of_given.other,
        other_probability=(1 - spurious) * of_given.other_probability,
        better=better,
        unboxed=Regions(found.image[is_open], found.boxes[is_open]),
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


def _sides(evidence: BoxEvidence, looks: Looks) -> list[np.ndarray]:
    """The heads think better of boxes that they learnt from, so those images are judged apart."""
    return [np.isin(looks.image, evidence.seen, invert=unseen) for unseen in (False, True)]


def _wrong(
    evidence: BoxEvidence, planted: Looks, their_signs: np.ndarray, signs: np.ndarray, kind: str
) -> tuple[np.ndarray, bool]:
    """For each given box, the probability that it is like the planted ones; and if signs tell."""
    result, trusts = np.zeros(len(signs)), []
    both = _sides(evidence, planted), _sides(evidence, evidence.examined.given)
    for theirs, ours in zip(*both, strict=True):
        if theirs.any() and ours.any():
            ranking = Ranking.of(their_signs[theirs], signs[ours])
            members = max(ranking.like_the_examples(_TYPICAL[kind]), ranking.apart())
            result[ours] = ranking.probabilities(min(members, _MOST_WRONG * ours.sum()))
            trusts.append(ranking.trust)
    return result, max(trusts, default=0) > 0.5


def _plainly_right(signs: np.ndarray, given: np.ndarray, planted: np.ndarray) -> np.ndarray:
    """Which boxes are nearer to the usual given box than to the luckiest planted errors.

    The more those two kinds overlap, the more room is asked for.
    """
    if not len(signs):
        return np.zeros(0, bool)
    score = scorer(given, planted)
    poor, usual = np.quantile(score(given), [0.05, 0.5])
    lucky = np.quantile(score(planted), 0.99)
    return np.asarray(score(signs) > max((lucky + usual) / 2, lucky + (lucky - poor)))


def _missing(
    evidence: BoxEvidence,
    found: Looks,
    signs: np.ndarray,
    is_plain: np.ndarray,
    is_boxed: np.ndarray,
    is_open: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """The same for each open object, with the boxed ones as its examples."""
    result, trusts = np.zeros(len(signs)), []
    for side in _sides(evidence, found):
        if (theirs := side & is_boxed).any() and (ours := side & is_open).any():
            ranking = Ranking.of(signs[theirs], signs[ours])
            # People leave out the harder objects, which then rank below the examples.
            members = max(ranking.like_the_examples(_TYPICAL["missing"]), is_plain[ours].sum())
            result[ours] = ranking.probabilities(min(members, theirs.sum()))
            trusts.append(ranking.trust)
    return result[is_open], max(trusts, default=not is_open.any()) > 0.5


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
        each = (
            share_inside(*pair) * is_other,
            share_inside(*pair[::-1]) * is_other,
            likeness * is_apart,
        )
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
