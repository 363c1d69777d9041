"""Finishing the classifier: its final head, learnt from the verdict, and how good it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.evaluation.accuracy import accuracy_of
from cleanlab_cs.models.classifier import FINAL, MIXER
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.pipeline.train import TrainResult
from cleanlab_cs.progress import Observer
from cleanlab_cs.verdicts.features.mixing import Mixer
from cleanlab_cs.verdicts.labels.final_head import FinalHead, fit_final_head
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.off_topic.judge import except_whole_classes

_FEWEST_TO_VALIDATE = 10  # on fewer, even a perfect score's interval reaches below 70%


@dataclass(frozen=True, kw_only=True)
class FinalModel:
    weights: dict[str, Tensor]
    answers: np.ndarray  # for each readable image
    quality: dict[str, Any]
    test: dict[str, Any] | None


def finish(
    data: EmbeddedDataset,
    issues: ImageIssues,
    trained: TrainResult,
    verdicts: LabelVerdicts,
    observer: Observer,
) -> FinalModel:
    first, learns = trained.first, data.trainable
    mixer, features, test_features = _head_inputs(data, trained)
    with observer.task("Fitting the final head", 1) as advance:
        head, train_rows, crossed = _final_head(data, issues, trained, verdicts, features)
        advance(1)
    weights, answers, uses_head = (
        first.weights,
        first.readout.model_class,
        first.recipe.architecture.final_head,
    )
    if uses_head:
        weights = weights | head_weights(head, mixer)
        answers = head.answers(features)
    own_head = {"final_head": uses_head}

    if data.test and test_features is not None and first.test_answers is not None:
        known = data.test.labels >= 0
        alone, together = first.test_answers.T
        said = head.answers(test_features)[known] if uses_head else alone
        quality = accuracy_of(said, data.test.labels[known], data.classes)
        learnt = data.rows["digest"].iloc[np.union1d(train_rows, trained.pool)]
        if seen := int(pd.Series(data.test.digests[known]).isin(learnt).sum()):
            observer.notice(f"--test: the classifier learnt from {seen:,} of its images.")
        test = {
            "images": quality["images"],
            "left_out": data.test.listed - quality["images"],
            "also_trained_on": seen,
            "accuracy": quality["accuracy"],
            "accuracy_of_both_networks": float((together == data.test.labels[known]).mean()),
        }
        about = {"scored_on": "test", "blind": not seen, "checked": 0, "flagged": None}
        return FinalModel(
            weights=weights, answers=answers, quality=own_head | about | quality, test=test
        )

    # Copies of training images would make the accuracy too high.
    new = ~np.isin(issues.groups.of_row, issues.groups.of_row[learns])
    labelled = data.labels >= 0
    rows, about = np.flatnonzero(labelled & new), {"scored_on": "validation", "blind": True}
    said = answers[rows]
    if len(rows) < _FEWEST_TO_VALIDATE:
        unseen = labelled[train_rows] & ~trained.seen[train_rows]
        is_blind = bool(unseen.sum() >= labelled[train_rows].sum() / 3)
        scored = unseen if is_blind else labelled[train_rows]
        rows, said = train_rows[scored], crossed[scored]
        about = {"scored_on": "cross-fitting", "blind": is_blind}
    stands = verdicts.error_probability[rows] <= 0.5
    right = said == data.labels[rows]
    about |= {
        "splits": sorted(set(data.rows["split"].iloc[rows]) - {""}),
        "checked": int(data.rows["reviewed"].iloc[rows].sum()),
        "flagged": int((~stands).sum()),
        "accuracy_on_unflagged": float(right[stands].mean()) if stands.any() else None,
    }
    quality = own_head | about | accuracy_of(said, data.labels[rows], data.classes)
    return FinalModel(weights=weights, answers=answers, quality=quality, test=None)


def head_weights(head: FinalHead, mixer: Mixer | None) -> dict[str, Tensor]:
    """Under the names that `Classifier.add_final_head` reads."""
    parts = {FINAL: head.arrays(), MIXER: mixer._asdict() if mixer else {}}
    return {
        part + name: torch.from_numpy(array)
        for part, arrays in parts.items()
        for name, array in arrays.items()
    }


def _head_inputs(
    data: EmbeddedDataset, trained: TrainResult
) -> tuple[Mixer | None, np.ndarray, np.ndarray | None]:
    """The final head's mixer, and its features for the dataset and for the test set."""
    # Fine-tuning changes the blocks that the mixer was made for.
    if data.mixer is None or (trained.finetuning and trained.finetuning["kept"]):
        return None, trained.first.features, trained.first.test_features
    test = data.test and data.test.embeddings
    return data.mixer, data.features, data.mixer(test.plain, test.middle) if test else None


def _final_head(
    data: EmbeddedDataset,
    issues: ImageIssues,
    trained: TrainResult,
    verdicts: LabelVerdicts,
    features: np.ndarray,
) -> tuple[FinalHead, np.ndarray, np.ndarray]:
    """The head, the rows that it was trained on, and their cross-fitted classes."""
    unlabelled = (data.rows["status"] == "unlabeled") & ~held_out(data.rows["split"])
    rows = np.flatnonzero(data.trainable | unlabelled.to_numpy())
    labels, soft = issues.labels[rows], verdicts.soft_labels[rows]
    junk = issues.is_off_topic[rows]
    junk = np.where(labels >= 0, except_whole_classes(junk, labels), junk)
    # Take one file of each duplicate group: a reviewed one if possible, or else a labelled one.
    order = np.lexsort((labels < 0, ~(data.rows["reviewed"].to_numpy()[rows] & (labels >= 0))))
    order = order[~junk[order]]
    chosen = np.sort(order[np.unique(issues.groups.of_row[rows[order]], return_index=True)[1]])
    train_rows, first = rows[chosen], trained.first
    head, crossed = fit_final_head(
        features,
        train_rows,
        labels[chosen],
        soft[chosen],
        first.readout.candidates[train_rows],
    )
    return head, train_rows, crossed
