"""Judging: from features and the networks' scores to a verdict on every image."""

from functools import partial

import numpy as np

from cleanlab_cs.pipeline import blind
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.networks import View
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.pipeline.train import TrainResult
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import Findings, LabelFindings
from cleanlab_cs.verdicts import keepers, label_issues, names, outliers, start
from cleanlab_cs.verdicts.closer_look import with_closer_look
from cleanlab_cs.verdicts.label_issues import Verdicts
from cleanlab_cs.verdicts.off_topic import spared, with_off_topic
from cleanlab_cs.verdicts.pictures import pictures_of


def judge(
    data: EmbeddedDataset, screened: Screened, trained: TrainResult | None, observer: Observer
) -> Findings:
    features, labels, error = data.features, None, np.zeros(len(data.rows))
    if trained is None:
        outlier_score = outliers.isolation_scores(screened.pictures)
    else:
        features = _features(data, trained.views[0])
        with observer.task("Judging labels", 1) as advance:
            labels, outlier_score = _judge_labels(data, screened, trained)
            advance(1)
        error = labels.verdicts.error_probability
    return Findings(
        features=features,
        original=screened.original,
        similar=screened.similar,
        copy_rank=keepers.copy_ranks(
            screened.original, data.rows["split"].to_numpy(), error, screened.edits
        ),
        defects=screened.defects,
        useless=screened.useless,
        measures=data.measures,
        outlier_score=outlier_score,
        labels=labels,
    )


def label_verdicts(
    data: EmbeddedDataset, screened: Screened, trained: TrainResult, rows: np.ndarray | None = None
) -> Verdicts:
    """On `screened.labels`. With `rows`, on those alone, as if there were no others."""
    part = slice(None) if rows is None else rows
    given, classes = trained.given[part], len(data.classes)
    teaches = (given >= 0) & ~spared(screened.junk[part], given)

    def by(view: View) -> Verdicts:
        features, candidates = _features(data, view)[part], view.readout.candidates[part]
        linear = start.by_discriminant(features, given, teaches, classes, candidates)[1]
        disputed = (view.readout.model_class[part] != given)[teaches].mean()
        evidence = label_issues.Evidence(
            features=features,
            original=screened.original[part],
            pictures=screened.pictures if view.features is None and rows is None else None,
            given=given,
            confirmed=trained.confirmed[part],
            teaches=teaches,
            candidates=candidates,
            model_scores=start.tempered(view.readout.scores[part], linear, disputed),
            classes=classes,
        )
        fitted = label_issues.fit(evidence)
        if data.closer and view.features is None:
            look = data.closer._replace(of_row=data.closer.of_row[part])
            fitted = with_closer_look(fitted, look, teaches)
        return label_issues.score(fitted)

    first, *others = map(by, trained.views)
    return label_issues.merged(first, others[0], trained.seen[part]) if others else first


def _features(data: EmbeddedDataset, view: View) -> np.ndarray:
    return data.features if view.features is None else view.features


def _judge_labels(
    data: EmbeddedDataset, screened: Screened, trained: TrainResult
) -> tuple[LabelFindings, np.ndarray]:
    held, readout = blind.held_mask(data), trained.first.readout
    verdicts = blind.verdicts_by_side(partial(label_verdicts, data, screened, trained), held)
    believed = verdicts.believed(screened.labels)
    verdicts = names.against_given(verdicts, screened.labels, data.labels)
    findings = LabelFindings(
        verdicts=with_off_topic(verdicts, screened.off_topic),
        content=readout.content,
        clean_probability=readout.clean_probability,
        confident=readout.confident & (screened.labels == data.labels),
        mixture=readout.mixture.described(),
        names=screened.names,
        memorised=trained.memorised,
    )
    # Training draws strangers into some class, so they show best in pretrained features.
    pictures = screened.pictures
    if "scratch" in trained.history:
        pictures = pictures_of(_features(data, trained.views[0]), screened.original)
    distances = partial(outliers.outlier_scores, pictures)
    return findings, blind.values_by_side(distances, believed, held, readout.model_class)
