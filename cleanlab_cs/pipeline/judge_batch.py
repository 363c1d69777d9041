"""Every verdict on a batch. The reference is evidence, and gets none."""

from pathlib import Path

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.pipeline import screen
from cleanlab_cs.pipeline.choose_features import helpful_mixer
from cleanlab_cs.pipeline.embed_batch import EmbeddedBatch
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import BatchFindings, Findings, LabelFindings
from cleanlab_cs.verdicts.copies.judge import first_of_each
from cleanlab_cs.verdicts.copies.keepers import copy_ranks, signs_of_editing, split_order
from cleanlab_cs.verdicts.features.groups import DuplicateGroups, duplicate_groups
from cleanlab_cs.verdicts.features.sparse import at
from cleanlab_cs.verdicts.labels.evidence import Evidence, ReferenceScores
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.reference import reference_scores
from cleanlab_cs.verdicts.labels.result import LabelVerdicts, with_off_topic
from cleanlab_cs.verdicts.novelty.batch import Batch
from cleanlab_cs.verdicts.novelty.judge import NoveltyVerdicts, judge_novelty
from cleanlab_cs.verdicts.off_topic.names import against_given
from cleanlab_cs.verdicts.off_topic.outliers import outlier_threshold
from cleanlab_cs.verdicts.shortcuts.judge import judge_shortcuts

_KNOWN_FROM = 30  # images. A smaller new class shows too little of itself to call any junk.


def judge(data: EmbeddedBatch, cache: Path, observer: Observer) -> Findings:
    both, is_new, new = data.both, data.is_new, np.flatnonzero(data.is_new)
    copies, groups = screen.copies_of(both, cache, observer, is_new)
    defects = screen.defects_of(both)
    copy_of, relative = (
        _old_member(data, each) for each in (copies.representative, copies.similar)
    )
    with observer.task("Judging labels", 1) as advance:
        scores = _scores(data, groups)
        predicted = at(scores.candidates, scores.log_probabilities.argmax(1))
        is_first = ~pd.Series(copies.similar[new]).duplicated().to_numpy()
        novelty = _novelty(data, groups, scores, predicted, is_first & (relative < 0))
        representative = first_of_each(copies.representative[new])
        verdicts = _labels(data, representative, scores, novelty.off_topic_probability)
        advance(1)

    flaws, measures = defects.names[new], both.measures[new]
    edits = signs_of_editing(representative, copies.losses[new], measures, flaws)
    splits, error = both.rows["split"].to_numpy()[new], verdicts.error_probability
    return Findings(
        features=both.features[new],
        representative=representative,
        similar=first_of_each(copies.similar[new]),
        missed_relatives=copies.missed_relatives,
        copy_rank=copy_ranks(representative, splits, error, edits),
        defects=flaws,
        useless=defects.useless[new],
        measures=measures,
        outlier_score=data.distances.of_new,
        labels=LabelFindings(
            verdicts=verdicts,
            content=np.zeros((len(new), 0), np.float32),
            clean_probability=np.full(len(new), np.nan),
            confident=(predicted == both.labels[new]) & (error <= 0.5),
            mixture=None,
            names=None,
        ),
        batch=BatchFindings(
            reference=data.reference,
            example_rows=both.rows.index[data.train_mask & ~is_new].to_numpy(),
            example_features=both.features[data.train_mask & ~is_new],
            copy_of=copy_of,
            relative=np.where(copy_of < 0, relative, copy_of),
            predicted=predicted,
            clump=novelty.clump,
            shift=novelty.shift,
            differences=_differences(data) if novelty.shift.is_unlike else [],
            new_classes=data.new_classes,
            outlier_threshold=outlier_threshold(data.distances.usual),
        ),
    )


def _old_member(data: EmbeddedBatch, group: np.ndarray) -> np.ndarray:
    """For each new image, the reference's row in its group, or -1. A test image comes first."""
    old = data.both.rows[~data.is_new]
    order = np.argsort(split_order(old["split"].to_numpy()), kind="stable")
    members = pd.Series(old.index[order]).groupby(group[~data.is_new][order]).first()
    return members.reindex(group[data.is_new], fill_value=-1).to_numpy()


def _scores(data: EmbeddedBatch, groups: DuplicateGroups) -> ReferenceScores:
    both, features = data.both, data.both.features
    sample = np.flatnonzero(data.is_sampled)
    if mixer := helpful_mixer(both.embeddings, features, both.labels, sample):
        features = mixer(both.embeddings.plain, both.embeddings.middle)
        groups = duplicate_groups(features, groups.first[groups.of_row])
    scores = reference_scores(features, groups, both.labels, data.train_mask, len(both.classes))
    # A new name for an old class is the user's to merge. Until then, neither label is doubted.
    number = {label: at for at, label in enumerate(both.classes)}
    twins = ((each.label, each.looks_like) for each in data.new_classes)
    pairs = tuple((number[a], number[b]) for a, b in twins if a in number and b in number)
    return scores.take(np.flatnonzero(data.is_new))._replace(inseparable=pairs)


def _novelty(
    data: EmbeddedBatch,
    groups: DuplicateGroups,
    scores: ReferenceScores,
    predicted: np.ndarray,
    counted: np.ndarray,
) -> NoveltyVerdicts:
    both, is_new, sample = data.both, data.is_new, data.is_sampled
    names, labels = both.rows["label"][is_new], both.labels[is_new]
    unknown = [each for each in data.new_classes if not each.is_misspelt]
    asked = ~names.isin([each.label for each in unknown if each.images < _KNOWN_FROM]).to_numpy()
    asked &= (labels >= 0) | (names == "").to_numpy()
    settled = screen.called_on_topic(both, groups)[is_new]
    batch = Batch(
        features=both.features[is_new],
        anchored=data.anchored[is_new],
        texture=both.embeddings.middle[is_new],
        labels=labels,
        classes=len(both.classes),
        predicted=predicted,
        chance_of_label=scores.chance_of(labels),
        novelty=data.distances.novelty,
        counted=counted
        & asked
        & ~settled
        & ~names.isin([each.label for each in unknown]).to_numpy(),
        old_features=both.features[sample],
        old_anchored=data.anchored[sample],
        old_texture=both.embeddings.middle[sample],
        old_labels=both.labels[sample],
    )
    found = judge_novelty(batch)
    chances = np.where(settled, 0, np.where(asked, found.off_topic_probability, np.nan))
    return found._replace(off_topic_probability=chances)


def _labels(
    data: EmbeddedBatch, representative: np.ndarray, scores: ReferenceScores, off_topic: np.ndarray
) -> LabelVerdicts:
    new = data.new
    evidence = Evidence(
        features=new.features,
        groups=duplicate_groups(new.features, representative),
        given=new.labels,
        classes=len(new.classes),
        confirmed=np.where(new.rows["reviewed"], new.labels, -1),
        off_topic=off_topic > 0.5,
        votes=new.votes,
        reference=scores,
    )
    as_spelt = np.where(
        new.rows["reviewed"], new.labels, class_indices(new.rows["label"], new.classes)
    )
    return with_off_topic(against_given(judge_labels(evidence), new.labels, as_spelt), off_topic)


def _differences(data: EmbeddedBatch) -> list[str]:
    """The cues, such as size, by which the batch can be told from the reference."""
    rows = np.flatnonzero(data.is_new | data.is_sampled)
    found = judge_shortcuts(data.both.measures, data.is_new.astype(int), rows)
    return list(dict.fromkeys(each.cue.replace("_", " ") for each in found))
