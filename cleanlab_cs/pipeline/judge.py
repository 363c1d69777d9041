"""Judging: from features and the networks' scores to a verdict on every image."""

import numpy as np

from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.pipeline.train import TrainResult
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import Findings, LabelFindings
from cleanlab_cs.verdicts import keepers, label_issues, names, outliers, start
from cleanlab_cs.verdicts.off_topic import spared, with_off_topic
from cleanlab_cs.verdicts.pictures import pictures_of


def judge(
    data: EmbeddedDataset, screened: Screened, trained: TrainResult | None, observer: Observer
) -> Findings:
    features, labels, error = data.features, None, np.zeros(len(data.rows))
    if trained is None:
        outlier_score = outliers.isolation_scores(screened.pictures)
    else:
        features = data.features if trained.features is None else trained.features
        with observer.task("Judging labels", 1) as advance:
            labels, outlier_score = _judge_labels(data, screened, trained, features)
            advance(1)
        error = labels.verdicts.error_probability
    edits = keepers.signs_of_editing(screened.original, data.measures, screened.defects)
    return Findings(
        features=features,
        original=screened.original,
        copy_rank=keepers.copy_ranks(
            screened.original, data.rows["split"].to_numpy(), error, edits
        ),
        defects=screened.defects,
        measures=data.measures,
        outlier_score=outlier_score,
        labels=labels,
    )


def _judge_labels(
    data: EmbeddedDataset, screened: Screened, trained: TrainResult, features: np.ndarray
) -> tuple[LabelFindings, np.ndarray]:
    readout, is_learnt = trained.readout, trained.features is not None
    pictures = pictures_of(features, screened.original) if is_learnt else screened.pictures
    classes, given = len(data.classes), trained.given
    teaches = (given >= 0) & ~spared(screened.junk, given)
    linear = start.by_discriminant(features, given, teaches, classes, readout.candidates)[1]
    evidence = label_issues.Evidence(
        features=features,
        original=screened.original,
        pictures=pictures,
        given=given,
        confirmed=trained.confirmed,
        teaches=teaches,
        candidates=readout.candidates,
        model_scores=start.tempered(readout.scores, linear),
        classes=classes,
    )
    verdicts = label_issues.score(label_issues.fit(evidence))
    believed = verdicts.believed(screened.labels)
    verdicts = names.against_given(verdicts, screened.labels, data.labels)
    findings = LabelFindings(
        verdicts=with_off_topic(verdicts, screened.off_topic),
        content=readout.content,
        model_class=readout.model_class,
        clean_probability=readout.clean_probability,
        confident=readout.confident & (screened.labels == data.labels),
        mixture=readout.mixture.described(),
        names=screened.names,
    )
    # Training draws strangers into some class, so they show best in pretrained features.
    view = pictures if "scratch" in trained.history else screened.pictures
    return findings, outliers.outlier_scores(view, believed)
