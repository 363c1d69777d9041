"""Judging the labels, and gathering every verdict into the findings that are reported."""

from dataclasses import replace
from functools import partial

import numpy as np

from cleanlab_cs.pipeline import held_out_labels, judge_tags
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.networks import NetworkOutputs
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.pipeline.train import TrainResult
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import Findings, LabelFindings
from cleanlab_cs.verdicts.copies.keepers import copy_ranks, signs_of_editing
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.labels.evidence import Evidence, ModelScores
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.result import merged, with_off_topic
from cleanlab_cs.verdicts.off_topic import outliers
from cleanlab_cs.verdicts.off_topic.names import against_given


def judge(
    data: EmbeddedDataset, issues: ImageIssues, trained: TrainResult | None, observer: Observer
) -> Findings:
    """`trained` is None with `--no-labels` and `--tags`."""
    features, labels, error = data.features, None, np.zeros(len(data.rows))
    if tags := judge_tags.judge(data, issues, observer) if data.manifest.tags else None:
        error = tags.expected_errors
    if trained is None:
        outlier_score = outliers.isolation_scores(issues.groups)
    else:
        with observer.task("Judging labels", 1) as advance:
            evidence = [with_networks(data, issues, trained, each) for each in trained.outputs]
            labels, outlier_score = _judge_labels(data, issues, trained, evidence)
            advance(1)
        features, error = evidence[0].features, labels.verdicts.error_probability
    group, similar, losses, missed_relatives = issues.copies
    edits = signs_of_editing(group, losses, data.measures, issues.defects.names)
    return Findings(
        features=features,
        representative=group,
        similar=similar,
        missed_relatives=missed_relatives,
        copy_rank=copy_ranks(group, data.rows["split"].to_numpy(), error, edits),
        defects=issues.defects.names,
        useless=issues.defects.useless,
        measures=data.measures,
        outlier_score=outlier_score,
        labels=labels,
        tags=tags,
    )


def evidence_of(data: EmbeddedDataset, issues: ImageIssues) -> Evidence:
    """All that is known of the labels before any network has been trained."""
    votes = data.votes
    if votes:  # Where the class names have overruled the majority, they overrule its votes.
        votes = votes.among((issues.labels == data.labels)[votes.row])
    return Evidence(
        features=data.features,
        groups=issues.groups,
        given=issues.labels,
        classes=len(data.classes),
        confirmed=np.where(data.rows["reviewed"], issues.labels, -1),
        off_topic=issues.is_off_topic,
        thorough=data.thorough,
        votes=votes,
    )


def with_networks(
    data: EmbeddedDataset, issues: ImageIssues, trained: TrainResult, outputs: NetworkOutputs
) -> Evidence:
    """That evidence with the networks' scores, and with their features if they have their own."""
    readout, features = outputs
    model = ModelScores(readout.candidates, readout.scores, readout.model_class)
    evidence = replace(evidence_of(data, issues), given=trained.given, model=model)
    if features is None:
        return evidence
    groups = duplicate_groups(features, issues.copies.representative)
    return replace(evidence, features=features, groups=groups, thorough=None)


def _judge_labels(
    data: EmbeddedDataset, issues: ImageIssues, trained: TrainResult, evidence: list[Evidence]
) -> tuple[LabelFindings, np.ndarray]:
    """The findings on labels, and the outlier scores, which depend on the corrected labels."""
    held, readout = held_out_labels.held_mask(data), trained.first.readout
    verdicts, *other_half = (
        held_out_labels.verdicts_by_side(judge_labels(each), each, held) for each in evidence
    )
    if other_half:
        verdicts = merged(verdicts, other_half[0], trained.seen)
    findings = LabelFindings(
        verdicts=with_off_topic(
            against_given(verdicts, issues.labels, data.labels), issues.off_topic_probability
        ),
        content=readout.content,
        clean_probability=readout.clean_probability,
        confident=readout.confident & (issues.labels == data.labels),
        mixture=readout.mixture.described(),
        names=issues.names,
        memorised=trained.memorised,
    )
    # Training draws outliers into some class, so pretrained features show them best.
    groups = evidence[0].groups if "scratch" in trained.history else issues.groups
    distances, corrected = (
        partial(outliers.outlier_scores, groups),
        verdicts.corrected(issues.labels),
    )
    return findings, held_out_labels.values_by_side(distances, corrected, held, readout.model_class)
