"""Judging: from features and the networks' scores to a verdict on every image."""

import numpy as np

from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.train import TrainResult
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.report import Findings
from cleanlab_cs.verdicts import label_issues
from cleanlab_cs.verdicts.neighbours import nearest
from cleanlab_cs.verdicts.outliers import outlier_scores


def judge(data: EmbeddedDataset, trained: TrainResult, observer: Observer) -> Findings:
    readout, learnt = trained.readout, trained.features
    with observer.task("Judging labels", 1) as advance:
        evidence = label_issues.Evidence(
            features=data.features if learnt is None else learnt,
            neighbours=data.neighbours if learnt is None else nearest(learnt),
            original=data.original,
            given=trained.given,
            confirmed=trained.confirmed,
            candidates=readout.candidates,
            model_scores=readout.scores,
            classes=len(data.classes),
        )
        verdicts = label_issues.score(label_issues.fit(evidence))
        believed = np.where(verdicts.error_probability <= 0.5, data.labels, verdicts.alternative)
        # Training draws strangers into some class, so they show best in pretrained features.
        view = evidence if "scratch" in trained.history else data
        outliers = outlier_scores(view.features, view.neighbours, data.original, believed)
        advance(1)
    return Findings(
        verdicts=verdicts,
        features=evidence.features,
        content=readout.content,
        model_class=readout.model_class,
        clean_probability=readout.clean_probability,
        confident=readout.confident,
        mixture=readout.mixture.described(),
        original=data.original,
        outlier_score=outliers,
    )
