"""The answers that stand at one moment of a review, and what `apply` would make of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.actions import Actions, decide
from cleanlab_cs.cleaning.answers.journal import Entry, latest
from cleanlab_cs.cleaning.answers.outcome import (
    Copies,
    Outcome,
    Placed,
    from_journal,
    in_force,
    with_carried,
)
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.plan import Plan, make_plan
from cleanlab_cs.cleaning.rows import mask, texts


@dataclass(frozen=True, kw_only=True)
class Standing:
    rows: pd.DataFrame  # from `rows_of`
    copies: Copies
    typed: Placed  # the answers in the run's report.csv
    entries: list[Entry]  # the journal's, with its skips

    def then(self, entries: Iterable[Entry]) -> "Standing":
        return replace(self, entries=latest([*self.entries, *entries]))

    @cached_property
    def answers(self) -> list[Entry]:
        return in_force(self.entries, self.copies)

    @cached_property
    def outcome(self) -> Outcome:
        return with_carried(self.rows, from_journal(self.answers) + self.typed, self.copies)

    @cached_property
    def actions(self) -> Actions:
        """What `apply` would do."""
        return decide(self.rows, self.outcome, Choices(), mask(self.rows, ()))

    @cached_property
    def stays(self) -> np.ndarray:
        return self.actions.stays

    @cached_property
    def auto_plan(self) -> Plan:
        """What `apply --auto` would do."""
        return make_plan(self.rows, self.outcome, Choices(auto=True))

    def may_be_automatic(self, rows: list[int]) -> bool:
        """Whether a sure verdict bears on these rows, which is far quicker than the whole plan."""
        sure = decide(self.rows, self.outcome, Choices(auto=True), ~mask(self.rows, ()))
        return bool((sure.auto_label | sure.auto_drop)[rows].any())

    @cached_property
    def relabelled(self) -> np.ndarray:
        rows = np.array(list(self.outcome.labels), int)
        differs = self.actions.label[rows] != self.rows["original_label"].iloc[rows].to_numpy()
        return self.stays & mask(self.rows, [*rows[differs].tolist(), *self.actions.edited])

    @cached_property
    def automatic(self) -> np.ndarray:
        """What `--auto` adds for each row: `relabel`, a key of `advice.DROPPED_AS`, or ""."""
        plan, stays = self.auto_plan.rows, self.auto_plan.stays.to_numpy()
        relabelled = np.where(plan["auto"].to_numpy(), "relabel", "")
        added = np.where(stays, relabelled, texts(plan["reason"]))
        return np.where(stays | self.stays, added, "")
