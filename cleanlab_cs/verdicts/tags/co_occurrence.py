"""The second judgement, which also looks at an image's other tags.

Some tags come together or exclude each other, beyond what the picture shows. Errors do too: a tag
that was mistaken for another is forgotten where that one strays, and a hurried person forgets many.
"""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import for_each
from cleanlab_cs.verdicts.tags import noise_model
from cleanlab_cs.verdicts.tags.from_image import FromImage, inputs_of
from cleanlab_cs.verdicts.tags.noise_model import Cells, NoiseModel, Part, Term, posterior

_PARTNERS, _CLEARLY = 4, 3.5  # a tag has at most so many, each so many standard errors from none
_ROWS_AT_ONCE = 256


class Context(NamedTuple):
    """What the first judgement says of every cell. Its tables are T × N."""

    scores: np.ndarray
    expected: np.ndarray  # from the image, less the tag's mean
    surprise: np.ndarray  # how far the given state has moved that
    forgotten: np.ndarray  # the probability of that error, or else minus that of a stray tag
    errors: np.ndarray  # 2 × N: the expected numbers of an image's forgotten and stray tags
    usual_errors: np.ndarray  # their means
    partners: np.ndarray  # T × _PARTNERS, with -1 for none

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """T × M × terms, for the cells in T × M `rows`."""
        tags, is_partner = np.arange(len(rows))[:, None], self.partners[:, None] >= 0
        of_partners = self.partners[:, None], rows[..., None]
        own = self.forgotten[tags, rows]
        others = self.errors[:, rows] - np.stack([own, -own]).clip(0)
        errors = np.moveaxis(others.clip(0, 1), 0, -1) - self.usual_errors
        parts = [table[of_partners] * is_partner for table in (self.expected, self.surprise)]
        return np.concatenate([inputs_of(self.scores[tags, rows]), *parts, errors, errors], -1)


def with_other_tags(first: FromImage, states: np.ndarray, train_rows: np.ndarray) -> np.ndarray:
    """N × T: the probability that each tag is true."""
    context = _context(first, states.T, train_rows)
    model = _fitted(first, context, states.T)
    truth = np.empty(states.shape, np.float32)

    def judge(part: slice) -> None:
        rows = np.tile(np.arange(part.start, part.stop), (states.shape[1], 1))
        truth[part] = posterior(model.chances(context.inputs(rows)), states[part].T).T

    for_each(judge, chunks(len(states), _ROWS_AT_ONCE))
    return truth


def _context(first: FromImage, states: np.ndarray, train_rows: np.ndarray) -> Context:
    scores = first.scores.left_out
    expected, surprise, forgotten = np.empty((3, *scores.shape), np.float16)
    errors = np.empty((2, scores.shape[1]), np.float32)

    def judge(part: slice) -> None:
        chances, own = first.model.chances(inputs_of(scores[:, part])), states[:, part]
        truth = posterior(chances, own)
        expected[:, part], surprise[:, part] = chances[0], truth - chances[0]
        forgotten[:, part] = wrong = (truth - own) * (own >= 0)
        errors[:, part] = wrong.clip(0).sum(0), (-wrong).clip(0).sum(0)

    for_each(judge, chunks(scores.shape[1], _ROWS_AT_ONCE))
    expected -= expected[:, train_rows].mean(1, np.float32, keepdims=True)
    usual = errors[:, train_rows].clip(0, 1).mean(1)
    partners = _partners(surprise, train_rows)
    return Context(scores, expected, surprise, forgotten, errors, usual, partners)


def _partners(surprise: np.ndarray, train_rows: np.ndarray) -> np.ndarray:
    """For each tag, those whose surprises go most clearly with its own, or against them."""
    products = np.zeros((len(surprise),) * 2, np.float32)
    for part in chunks(len(train_rows)):
        some = surprise[:, train_rows[part]].astype(np.float32)
        products += some @ some.T
    lengths = np.sqrt(products.diagonal()).clip(1e-6)
    strength = np.abs(products / lengths / lengths[:, None]) * np.sqrt(len(train_rows))
    np.fill_diagonal(strength, 0)
    best = np.argsort(-strength, 1)[:, :_PARTNERS]
    return np.where(np.take_along_axis(strength, best, 1) > _CLEARLY, best, -1)


def _fitted(first: FromImage, context: Context, states: np.ndarray) -> NoiseModel:
    *of_truth, forgetting, straying = first.model.weights.T
    terms = [term._replace(usual=each) for term, each in zip(first.truth, of_truth, strict=True)]
    held = Term(Part.FORGOTTEN, forgetting)
    terms += [held._replace(shared=1, own=0.5, learns_spread=True) if first.forgets else held]
    # This rate is held. It would shrink to nothing, since more terms can explain strays away.
    terms += [Term(Part.STRAY, straying)]
    terms += [Term(Part.TRUE, own=1.4)] * 2 * context.partners.shape[1]
    terms += [Term(part, shared=2) for part in (Part.FORGOTTEN, Part.STRAY) for _ in range(2)]
    sample = first.sample
    cells = Cells(context.inputs(sample.rows), sample.of(states) == 1, sample.weights)
    return noise_model.fit(terms, cells)
