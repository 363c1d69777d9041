"""What is answered and what is open, for every row of a run, at one moment."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.journal import Entry
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.copies import groups_among
from cleanlab_cs.cleaning.plan import Plan, make_plan
from cleanlab_cs.cleaning.rows import kept, mask
from cleanlab_cs.cleaning.sides import giving_way
from cleanlab_cs.reports.columns import is_true
from cleanlab_cs.review import spot_check
from cleanlab_cs.review.reranking import reranked
from cleanlab_cs.review.similarity import Similarity
from cleanlab_cs.run import Run


class Audited(NamedTuple):
    """The report's columns as plain arrays. Labels index `run.labels`, or are -1."""

    shown: np.ndarray
    status: np.ndarray
    split: np.ndarray
    given: np.ndarray
    suggested: np.ndarray
    error: np.ndarray
    off_topic: np.ndarray
    other_class: np.ndarray  # the error probability, if the image is on topic
    flagged: np.ndarray
    is_off_topic: np.ndarray
    has_defect: np.ndarray
    is_leak: np.ndarray
    outliers: np.ndarray  # rows, strangest first
    spot_order: np.ndarray
    auto_dropped: np.ndarray  # with --needs-review, the page does not ask about these
    auto_relabelled: np.ndarray  # nor about the labels of these
    leaking_relatives: np.ndarray  # rows

    @classmethod
    def of(cls, run: Run, needs_review: bool = False) -> "Audited":
        report, labels = run.report, pd.Index(run.labels)
        error, off = (
            report[n].fillna(0).to_numpy() for n in ("error_probability", "off_topic_probability")
        )
        strange = report["outlier_score"][
            report["outlier_score"] > run.summary["outlier_threshold"]
        ]
        is_off_topic = is_true(report["is_off_topic"]).to_numpy()
        unflagged = (report["status"] == "ok") & (report["suggested_action"] == "keep")
        similar = report["similar_group"].fillna(-1).to_numpy(int)
        leaking = report["needs_review"] & is_true(report["is_leak"])
        leaking &= giving_way(report["split"], similar, report["auto_action"].to_numpy() != "drop")
        return cls(
            shown=report["embedding_row"].notna().to_numpy(),
            status=report["status"].to_numpy("U10"),
            split=report["split"].to_numpy(object),
            given=labels.get_indexer(report["given_label"]),
            suggested=labels.get_indexer(report["alternative_label"]),
            error=error,
            off_topic=off,
            other_class=((error - off) / np.maximum(1 - off, 1e-9)).clip(0, 1),
            flagged=is_true(report["is_label_issue"]).to_numpy(),
            is_off_topic=is_off_topic,
            has_defect=(report["defects"] != "").to_numpy(),
            is_leak=is_true(report["is_leak"]).to_numpy(),
            outliers=strange.sort_values(ascending=False).index.to_numpy(),
            spot_order=spot_check.sample_order(np.flatnonzero(unflagged)),
            auto_dropped=(report["auto_action"] == "drop").to_numpy() & needs_review,
            auto_relabelled=(report["auto_action"] == "relabel").to_numpy() & needs_review,
            leaking_relatives=np.flatnonzero(leaking & ~is_true(report["is_extra_copy"])),
        )


class ReviewState:
    """Never changed: each decision makes a new one, so a reader always sees a whole state."""

    def __init__(
        self,
        run: Run,
        audited: Audited,
        similarity: Similarity,
        outcome: Outcome,
        entries: list[Entry],
        version: int,
    ) -> None:
        self.run, self.audited, self.similarity = run, audited, similarity
        self.outcome, self.entries, self.version = outcome, entries, version
        self.dropped, self.disputed = (
            mask(run.rows, outcome.dropped),
            mask(run.rows, outcome.conflicts),
        )
        self.labelled = mask(run.rows, outcome.labels)
        self.live = audited.shown & ~self.dropped & ~audited.auto_dropped
        self.label = audited.given.copy()
        numbers = {name: number for number, name in enumerate(run.labels)}
        self.label[list(outcome.labels)] = [
            numbers.get(a.label, -1) for a in outcome.labels.values()
        ]
        self.label_open = self.live & ~self.labelled & ~self.disputed & ~audited.auto_relabelled
        self.topic_open = self.label_open & ~kept(run.rows, outcome, "topic")
        self.defect_open = self.live & audited.has_defect & ~kept(run.rows, outcome, "defect")
        # Junk waits on its own screen, and comes here if a person says that it is on topic.
        self.class_open = (
            self.label_open & (audited.status == "ok") & ~(audited.is_off_topic & self.topic_open)
        )
        self.class_flag = audited.flagged & (self.topic_open | (audited.other_class > 0.5))

    @cached_property
    def groups(self) -> list[list[int]]:
        """Those with a choice left to make, keeper first."""
        ranks = self.run.files["copy_rank"].to_numpy()
        groups = groups_among(self.outcome.group, ranks, self.live)
        return [g for g in groups if not all(self.outcome.is_kept(row, "copy") for row in g[1:])]

    @cached_property
    def auto_plan(self) -> Plan:
        """What `apply --auto` would do now."""
        return make_plan(self.run.rows, self.outcome, Choices(auto=True))

    def is_plain(self, group: list[int]) -> bool:
        return len({(self.label[row], self.audited.split[row]) for row in group}) == 1

    def skipped_at(self, question: str) -> np.ndarray:
        steps = np.zeros(len(self.live), int)
        for entry in self.entries:
            if entry["action"] == "skip" and entry["question"] == question:
                steps[entry["row"]] = 1 + entry["step"]
        return (
            np.asarray(pd.Series(steps).groupby(self.outcome.group).transform("max"))
            if steps.any()
            else steps
        )

    @cached_property
    def off_topic(self) -> np.ndarray:
        """After what the answers have taught."""
        said = {"off-topic": True, "drop": True, "label": False, "on-topic": False}
        answers = {e["row"]: said[e["action"]] for e in self.entries if e["action"] in said}
        # A plain drop of a copy or of a bad file says nothing of its subject.
        for row in [row for row in answers if answers[row] and self._dropped_as_a_file(row)]:
            del answers[row]
        return reranked(self.audited.off_topic, answers, self.similarity)

    @cached_property
    def other_class(self) -> np.ndarray:
        rows = [entry["row"] for entry in self.entries if entry["action"] == "label"]
        answers = {row: bool(self.label[row] != self.audited.given[row]) for row in rows}
        return reranked(self.audited.other_class, answers, self.similarity, self.audited.given, 2)

    def spot_check(self) -> dict:
        wrong = self.dropped | (self.label != self.audited.given)
        return spot_check.estimate(self.audited.spot_order, ~self.label_open, wrong)

    def _dropped_as_a_file(self, row: int) -> bool:
        answer = self.outcome.dropped.get(row)
        copied = self.run.report["duplicate_group"].iat[row] is not pd.NA
        return bool(answer and answer.action == "drop" and (copied or self.audited.has_defect[row]))
