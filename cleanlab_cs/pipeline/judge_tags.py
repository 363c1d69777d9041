"""The verdict on tags, for an embedded dataset."""

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.dataset.classes import MIN_CLASS_SIZE
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.tags.cells import HAS, LACKS, UNKNOWN
from cleanlab_cs.dataset.tags.judged import judged_tags
from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import TagFindings
from cleanlab_cs.verdicts.features.mixing import Mixer, mixer_of
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.tags.judge import judge_tags

# An absent tag is listed if it is flagged, or this likely and among its image's likeliest few.
_LEAST, _AN_IMAGE = 1e-3, 10


def judge(data: EmbeddedDataset, issues: ImageIssues, observer: Observer) -> TagFindings:
    manifest, rows, groups = data.manifest, data.rows.index, issues.groups
    assert manifest.tags is not None
    usable = np.flatnonzero(data.trainable & ~issues.defects.useless)
    learnt, first = np.unique(groups.of_row[usable], return_index=True)
    train_rows, twin = np.sort(usable[first]), groups.first.copy()
    twin[learnt] = usable[first]
    names = judged_tags(manifest, rows[train_rows])
    states = states_of(manifest, rows, names)
    with observer.task("Judging tags", 1) as advance:
        features = features_of(data.embeddings)[0]
        error, is_telling = judge_tags(features, states, train_rows, twin[groups.of_row])
        advance(1)
    for row, answers in manifest.tags.answered.items():
        if row in rows:
            error[rows.get_loc(row), np.isin(names, list(answers))] = 0
    given = manifest.tags.with_answers.pairs
    rare = given[~given["tag"].isin(names) & given["row"].isin(rows)].assign(given=True)
    cells = pd.concat([_listed(rows, names, states, error), rare], ignore_index=True)
    return TagFindings(
        cells=cells,
        judged=names,
        unclear=[name for name, tells in zip(names, is_telling, strict=True) if not tells],
        train_rows=train_rows,
        corrected=_corrected(states[train_rows], (error > 0.5)[train_rows]),
        expected_errors=np.hstack([np.nansum(error[part], 1) for part in chunks(len(error))]),
    )


def states_of(manifest: Manifest, rows: pd.Index, names: list[str]) -> np.ndarray:
    assert manifest.tags is not None
    states = manifest.tags.with_answers.states(rows, names)
    states[(manifest.rows["status"][rows] == "unlabeled").to_numpy()] = UNKNOWN
    return states


def features_of(embeddings: Embeddings) -> tuple[np.ndarray, Mixer | None]:
    """A tag may be a small part of the image, which the middle blocks show better."""
    if not embeddings.middle.size:
        return normalised(embeddings.plain), None
    mixer = mixer_of(embeddings.plain, embeddings.middle)
    return mixer(embeddings.plain, embeddings.middle), mixer


def _corrected(states: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """With the flags accepted, but for a tag that they would leave with too few images."""
    flipped = np.where(flagged, HAS - states, states)
    sizes = np.minimum((flipped == HAS).sum(0), (flipped == LACKS).sum(0))
    return np.where(sizes >= MIN_CLASS_SIZE, flipped, states)


def _listed(
    rows: pd.Index, names: list[str], states: np.ndarray, error: np.ndarray
) -> pd.DataFrame:
    """Every tag that is given, and the absent ones that are not surely right."""
    found, place = [], min(_AN_IMAGE, len(names))
    for part in chunks(len(rows)):
        absent = np.where(states[part] == LACKS, error[part], 0)
        least = np.partition(absent, -place, 1)[:, -place, None].clip(_LEAST, 0.5)
        found.append(
            np.argwhere((states[part] == HAS) | (absent >= least)) + np.array([part.start, 0])
        )
    at, tag = np.concatenate(found).T
    return pd.DataFrame(
        {
            "row": rows[at],
            "tag": np.array(names, object)[tag],
            "given": states[at, tag] == HAS,
            "error_probability": error[at, tag].astype(float),
        }
    )
