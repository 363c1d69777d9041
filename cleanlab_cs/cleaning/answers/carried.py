"""The answers that a run was audited with."""

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import Answer
from cleanlab_cs.cleaning.answers.outcome import Copies, Outcome, Placed, settle

DROPPED, OFF_TOPIC = "a reviewer dropped it", "a reviewer found it off topic"  # the report's notes
_ORIGIN = "audit --decisions"


def with_carried(rows: pd.DataFrame, placed: Placed, copies: Copies) -> Outcome:
    """A new answer replaces the one that the run was audited with. `rows` come from `rows_of`."""
    now, answered = settle(placed, copies), {row for row, _ in placed}
    earlier = rows.iloc[np.flatnonzero(rows["reviewed"])]
    carried: Placed = []
    for row, path, label, note in earlier[["path", "given_label", "note"]].itertuples():
        reached = row in now.labels or row in now.dropped or row in now.conflicts
        if row in answered if note == DROPPED else reached:  # a twin's label restores no drop
            continue
        if note in (DROPPED, OFF_TOPIC):
            carried.append((row, Answer(path, "drop" if note == DROPPED else "off-topic", _ORIGIN)))
        else:
            carried.append((row, Answer(path, "label", _ORIGIN, label, alone=True)))
    outcome = settle(placed + carried, copies) if carried else now
    for row, words in rows["kept"][rows["kept"] != ""].items():
        outcome.kept.setdefault(row, set()).update(words.split())
    return outcome
