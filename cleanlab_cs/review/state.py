"""Which questions are answered and which are open, for every row of a run."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.journal import Entry
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.copies import groups_among
from cleanlab_cs.cleaning.retagging import tags_after
from cleanlab_cs.cleaning.rows import kept, mask
from cleanlab_cs.cleaning.sides import giving_way
from cleanlab_cs.cleaning.standing import Standing
from cleanlab_cs.reports.doubts import answer_worth
from cleanlab_cs.review import spot_check
from cleanlab_cs.review.audited import Audited
from cleanlab_cs.review.reranking import reranked
from cleanlab_cs.review.similarity import Similarity
from cleanlab_cs.run import Run


@dataclass(frozen=True, kw_only=True, eq=False)
class ReviewState:
    """The review at one moment. Each answer makes a new one, so readers need no lock."""

    run: Run
    audited: Audited
    similarity: Similarity
    standing: Standing
    needs_review: bool  # whether to leave out what `clean` settles by itself
    version: int = 0  # the journal's, when these answers were read
    visited: frozenset[int] = frozenset()  # rows ever answered or skipped, even if taken back

    def asking(self, needs_review: bool) -> "ReviewState":
        return self if needs_review == self.needs_review else self._otherwise

    @cached_property
    def _otherwise(self) -> "ReviewState":
        return replace(self, needs_review=not self.needs_review)

    @property
    def entries(self) -> list[Entry]:
        return self.standing.entries

    @property
    def outcome(self) -> Outcome:
        return self.standing.outcome

    @cached_property
    def dropped(self) -> np.ndarray:
        return ~self.standing.stays

    @cached_property
    def labelled(self) -> np.ndarray:
        return mask(self.run.rows, self.outcome.labels)

    @cached_property
    def label(self) -> np.ndarray:
        label, answers = self.audited.given.copy(), self.outcome.labels
        numbers = {name: number for number, name in enumerate(self.run.labels)}
        label[list(answers)] = [numbers.get(answer.label, -1) for answer in answers.values()]
        return label

    @cached_property
    def live(self) -> np.ndarray:
        live = self.audited.shown & ~self.dropped
        return live & self.standing.auto_plan.stays.to_numpy() if self.needs_review else live

    @cached_property
    def label_open(self) -> np.ndarray:
        is_open = self.live & ~self.labelled & ~mask(self.run.rows, self.outcome.conflicts)
        return is_open & (self.standing.automatic == "") if self.needs_review else is_open

    @cached_property
    def topic_open(self) -> np.ndarray:
        return self.label_open & ~kept(self.run.rows, self.outcome, "topic")

    @cached_property
    def defect_open(self) -> np.ndarray:
        return self.live & self.audited.has_defect & ~kept(self.run.rows, self.outcome, "defect")

    @cached_property
    def repeat_open(self) -> np.ndarray:
        """Copies of the reference's images."""
        return self.live & (self.audited.copy_of >= 0) & ~kept(self.run.rows, self.outcome, "copy")

    @cached_property
    def class_open(self) -> np.ndarray:
        """The label of an off-topic image is asked about only once a person calls it on topic."""
        junk = self.audited.is_off_topic & self.topic_open
        return np.asarray(self.label_open & (self.audited.status == "ok") & ~junk)

    @cached_property
    def class_flag(self) -> np.ndarray:
        audited = self.audited
        explained = audited.is_off_topic & ~self.topic_open & (audited.other_class <= 0.5)
        return np.asarray(audited.flagged & ~explained)

    @cached_property
    def suspect(self) -> np.ndarray:
        """Whether the suggested class is likelier than not."""
        likely = self.run.report["predicted_probability"].fillna(0).to_numpy() > 0.5
        flagged = self.class_flag & (self.audited.other_class > 0.5)
        return np.where(self.audited.status == "unlabeled", likely, flagged)

    @cached_property
    def leaking_relatives(self) -> np.ndarray:
        """Files that `clean` keeps, although a relative of theirs lies in a held-out split."""
        if not self.audited.is_leak.any():  # which saves making a plan
            return np.zeros(0, int)
        plan, rows = self.standing.auto_plan, self.run.rows
        leaking = self.audited.is_leak & ~self.audited.is_extra_copy & plan.needs_review.to_numpy()
        leaking &= giving_way(rows["split"], self.audited.kin, plan.stays.to_numpy())
        leaking |= (plan.rows["doubt"] == "leak").to_numpy()
        return np.flatnonzero(leaking & self.live & ~kept(rows, self.outcome, "copy"))

    @cached_property
    def groups(self) -> list[list[int]]:
        """The duplicate groups that still have a choice to make, each with its keeper first."""
        among = self.live & (self.audited.copy_of < 0)
        groups = groups_among(self.outcome.group, self.audited.copy_rank, among)
        return [g for g in groups if not all(self.outcome.is_kept(row, "copy") for row in g[1:])]

    def files(self, row: int) -> list[int]:
        """The row and its copies, other than those that a person says are no copies."""
        group = self.outcome.group
        return [each for each in self.audited.files(row) if group[each] == group[row]]

    def copies(self, row: int) -> list[int]:
        """The files of the row's picture that no answer has dropped, the best one first."""
        shown, useless = self.audited.shown, self.run.rows["sure_defect"].to_numpy()
        there = (each for each in self.files(row) if shown[each] and not self.dropped[each])
        return sorted(there, key=useless.__getitem__)

    def relatives(self, row: int) -> list[int]:
        """The near relatives that no answer has dropped, with those in other splits first."""
        audited, group = self.audited, self.outcome.group
        related = (audited.kin == audited.kin[row]) & (group != group[row])
        rows = np.flatnonzero(related & audited.shown & ~self.dropped).tolist()
        return sorted(rows, key=lambda other: audited.split[other] == audited.split[row])

    def own_answers(self, row: int) -> list[Entry]:
        return self._answers_by_row.get(row, [])

    @cached_property
    def _answers_by_row(self) -> dict[int, list[Entry]]:
        answers: dict[int, list[Entry]] = {}
        for entry in self.standing.answers:
            answers.setdefault(entry["row"], []).append(entry)
        return answers

    def is_plain(self, group: list[int]) -> bool:
        return self.agrees(group) and len(set(self.audited.split[group])) == 1

    def agrees(self, group: list[int]) -> bool:
        """Whether these files have one label, the same tags and the same boxes."""
        tags, retagged = self.audited.tags, self.standing.actions.retagged
        said = {(self.label[r], frozenset(tags_after(tags[r], retagged.get(r)))) for r in group}
        return len(said) == 1 and not self.run.rows["boxes"].iat[group[0]].differ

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

    @cached_property
    def passed(self) -> np.ndarray:
        """Pictures that the spot check goes past, although they may have no answer now."""
        return np.isin(self.audited.picture, self.audited.picture[list(self.visited)])

    def spot_check(self) -> dict:
        group, reason = self.outcome.group, self.standing.actions.reason
        # A spare or a poor file, or one whose copy stays, says nothing about the label.
        gone = np.isin(reason, ("dropped", "off-topic")) & ~np.isin(group, group[~self.dropped])
        wrong = gone | (self.label != self.audited.given)
        passed = self.passed | ~self.label_open
        return spot_check.estimate(self.audited.spot_order, self.labelled | gone, wrong, passed)

    def _dropped_as_a_file(self, row: int) -> bool:
        answer = self.outcome.dropped.get(row)
        copied = len(self.audited.files(row)) > 1
        return bool(answer and answer.action == "drop" and (copied or self.audited.has_defect[row]))
