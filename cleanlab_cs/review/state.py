"""Which questions are answered and which are open, for every row of a run."""

from functools import cached_property

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.journal import Entry
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.copies import groups_among
from cleanlab_cs.cleaning.plan import Plan, make_plan
from cleanlab_cs.cleaning.rows import kept, mask
from cleanlab_cs.cleaning.sides import giving_way
from cleanlab_cs.reports.columns import is_true, other_class_probability
from cleanlab_cs.reports.doubts import answer_worth
from cleanlab_cs.review import spot_check
from cleanlab_cs.review.reranking import reranked
from cleanlab_cs.review.similarity import Similarity
from cleanlab_cs.run import Run


class Audited:
    """What the audit found, as plain arrays by row of the report.

    A label is an index into `run.labels`, or -1 for none.
    """

    def __init__(self, run: Run, needs_review: bool) -> None:
        report, labels = run.report, pd.Index(run.labels)
        self.shown = report["embedding_row"].notna().to_numpy()
        self.status = report["status"].to_numpy("U10")
        self.split = report["split"].to_numpy(object)
        self.given = labels.get_indexer(report["given_label"])
        self.suggested = labels.get_indexer(report["alternative_label"])
        self.error = report["error_probability"].fillna(0).to_numpy()
        self.off_topic = report["off_topic_probability"].fillna(0).to_numpy()
        self.other_class = np.nan_to_num(other_class_probability(report)).clip(0, 1)
        self.flagged = is_true(report["is_label_issue"]).to_numpy()
        self.is_off_topic = is_true(report["is_off_topic"]).to_numpy()
        self.has_defect = (report["defects"] != "").to_numpy()
        self.is_leak = is_true(report["is_leak"]).to_numpy()
        # With --needs-review, the page does not ask about what `clean` has already settled.
        self.auto_dropped = (report["auto_action"] == "drop").to_numpy() & needs_review
        self.auto_relabelled = (report["auto_action"] == "relabel").to_numpy() & needs_review

        # The rest are lists of rows, in the order in which the page shows them.
        scores = report["outlier_score"][report["outlier_score"] > run.summary["outlier_threshold"]]
        self.outliers = scores.sort_values(ascending=False).index.to_numpy()
        unflagged = (report["status"] == "ok") & (report["suggested_action"] == "keep")
        self.spot_order = spot_check.sample_order(np.flatnonzero(unflagged))
        similar = report["similar_group"].fillna(-1).to_numpy(int)
        leaking = report["needs_review"] & self.is_leak & ~is_true(report["is_extra_copy"])
        leaking &= giving_way(report["split"], similar, report["auto_action"].to_numpy() != "drop")
        self.leaking_relatives = np.flatnonzero(leaking)


class ReviewState:
    """The review at one moment. Each decision makes a new one, so readers need no lock."""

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
        # The label of an off-topic image is asked about only once a person calls it on topic.
        self.class_open = (
            self.label_open & (audited.status == "ok") & ~(audited.is_off_topic & self.topic_open)
        )
        self.class_flag = audited.flagged & (self.topic_open | (audited.other_class > 0.5))

    @cached_property
    def groups(self) -> list[list[int]]:
        """The duplicate groups that still have a choice to make, each with its keeper first."""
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
        """Each row's probability of being off topic, updated by the answers on similar images."""
        said = {"off-topic": True, "drop": True, "label": False, "on-topic": False}
        latest = {e["row"]: said[e["action"]] for e in self.entries if e["action"] in said}
        # Dropping a copy or a poor file says nothing about whether its subject is on topic.
        answers = {
            row: off for row, off in latest.items() if not (off and self._dropped_as_a_file(row))
        }
        return reranked(self.audited.off_topic, answers, self.similarity)

    @cached_property
    def other_class(self) -> np.ndarray:
        return reranked(
            self.audited.other_class, self._wrong, self.similarity, self.audited.given, 2
        )

    @cached_property
    def worth(self) -> np.ndarray:
        """How many labels each row's answer would put right, given the answers so far."""
        return answer_worth(self.run.report, self.class_open, self._wrong)

    @cached_property
    def _wrong(self) -> dict[int, bool]:
        """For each row whose label was answered in the page, whether that label was wrong."""
        rows = [entry["row"] for entry in self.entries if entry["action"] == "label"]
        return {row: bool(self.label[row] != self.audited.given[row]) for row in rows}

    def spot_check(self) -> dict:
        wrong = self.dropped | (self.label != self.audited.given)
        return spot_check.estimate(self.audited.spot_order, ~self.label_open, wrong)

    def _dropped_as_a_file(self, row: int) -> bool:
        answer = self.outcome.dropped.get(row)
        copied = self.run.report["duplicate_group"].iat[row] is not pd.NA
        return bool(answer and answer.action == "drop" and (copied or self.audited.has_defect[row]))
