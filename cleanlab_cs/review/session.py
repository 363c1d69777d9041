"""Behind the review page: a run's queues, neighbours and decisions. Rows are the report's."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.review.answers.journal import Entry, Journal
from cleanlab_cs.run import DECISIONS, SUMMARY, Run, flagged

KINDS = ("label", "duplicate", "leak", "outlier", "unlabeled", "too_few")
_NEIGHBOURS, _SEARCHED, _CONFUSIONS = 4, 5000, 200


class ReviewSession:
    def __init__(self, run: Run) -> None:
        self.run, self.report = run, run.report
        self.journal, self._writing = Journal(run.folder / DECISIONS), threading.Lock()
        self.identity = file_digest(run.folder / SUMMARY)
        report = self.report
        self.shown = report["embedding_row"].notna().to_numpy()
        self.flagged = flagged(report).to_numpy()
        self.error = report["error_probability"].fillna(0).to_numpy()
        self.feature_row = report["embedding_row"].fillna(0).to_numpy(int)
        self.copy_group = report["duplicate_group"].fillna(0).to_numpy(int)
        self.given, self.suggested = (
            pd.Index(run.labels).get_indexer(report[name])
            for name in ("given_label", "alternative_label")
        )
        self.exemplary = report["confident"].fillna(False).to_numpy(bool) & ~self.flagged
        self._exemplars = lru_cache(32)(self._load_exemplars)
        self.queues = self._queues()
        self._tally()

    def overview(self) -> dict[str, Any]:
        pairs = pd.DataFrame({"given": self.given, "suggested": self.suggested})[self.flagged]
        confusions = pairs.value_counts().head(_CONFUSIONS).reset_index().to_dict("records")
        return {
            "name": self.run.folder.resolve().name,
            "run": self.identity,
            "labels": self.run.labels,
            "splits": sorted(set(self.report["split"].unique()) - {""}),
            "kinds": {kind: len(rows) for kind, rows in self.queues.items()},
            "confusions": confusions,
            "warnings": self.run.summary["warnings"],
            "progress": self.progress(),
        }

    def queue(
        self, kind: str, given: int | None, suggested: int | None, split: str | None, most: int
    ) -> dict[str, Any]:
        """The next open rows, skipped ones last. `suggested` keeps to one confusion's flags."""
        rows = self.queues[kind]
        rows = rows[~self.decided[rows]]
        if given is not None:
            rows = rows[self.given[rows] == given]
        if suggested is not None:
            rows = rows[(self.suggested[rows] == suggested) & self.flagged[rows]]
        if split:
            rows = rows[(self.report["split"] == split).to_numpy()[rows]]
        rows = rows[np.argsort(self.skipped_at[rows], kind="stable")]
        return {"open": len(rows), "items": [self.item(int(row)) for row in rows[:most]]}

    def item(self, row: int) -> dict[str, Any]:
        def cell(name: str) -> Any:
            return self.report[name].iat[row]

        return {
            "row": row,
            "path": cell("path"),
            "split": cell("split"),
            "given": int(self.given[row]),
            "suggested": int(self.suggested[row]),
            "error": float(self.error[row]) if cell("status") == "ok" else None,
            "outlier": float(cell("outlier_score")),
        }

    def related(self, row: int) -> dict[str, Any]:
        """The nearest confident images of the given and the suggested class, and any copies."""
        group = self.copy_group[row]
        copies = np.flatnonzero(self.copy_group == group)[:9] if group else np.array([row])
        own = self.run.features[self.feature_row[row]].astype(np.float32)

        def nearest(label: int) -> list[int]:
            rows, features = self._exemplars(label)
            apart = self.copy_group[rows] != group if group else rows != row
            return rows[apart][np.argsort(-(features @ own)[apart])[:_NEIGHBOURS]].tolist()

        return {
            "given": nearest(self.given[row]),
            "suggested": nearest(self.suggested[row]),
            "copies": [self.item(int(other)) for other in copies if other != row],
        }

    def decide(self, decisions: list[dict[str, Any]]) -> None:
        """One step, on disk when this returns. Raises `ValueError` for a malformed decision."""
        entries = [self._entry(decision) for decision in decisions]
        with self._writing:
            self.journal.record(entries)
            self._tally()

    def undo(self) -> list[dict[str, Any]]:
        with self._writing:
            undone = self.journal.undo()
            self._tally()
        return [self.item(entry["row"]) for entry in undone]

    def progress(self) -> dict[str, Any]:
        return {
            "decided": int(self.decided.sum()),
            "flags_left": int((self.flagged & ~self.decided).sum()),
            "errors_left": float(self.error[~self.decided].sum()),
        }

    def _entry(self, decision: dict[str, Any]) -> Entry:
        row, action, label = decision.get("row"), decision.get("action"), decision.get("label")
        if not (type(row) is int and 0 <= row < len(self.shown) and self.shown[row]):
            raise ValueError("no such image")
        known_label = type(label) is int and 0 <= label < len(self.run.labels)
        if action not in ("drop", "skip") and not (action == "label" and known_label):
            raise ValueError("no such decision")
        return {
            "row": row,
            "path": self.report["path"].iat[row],
            "digest": self.run.files["digest"].iat[row],
            "action": action,
            "label": self.run.labels[decision["label"]] if action == "label" else None,
        }

    def _tally(self) -> None:
        decided, skipped_at = (
            self.report["reviewed"].to_numpy(copy=True),
            np.zeros(len(self.shown), int),
        )
        for at, step in enumerate(self.journal.steps, 1):
            for entry in step:
                if entry["action"] == "skip":
                    skipped_at[entry["row"]] = at
                else:
                    decided[entry["row"]] = True
        self.decided, self.skipped_at = decided, skipped_at

    def _queues(self) -> dict[str, np.ndarray]:
        report = self.report
        copies = np.flatnonzero(self.copy_group)
        copies = copies[np.argsort(self.copy_group[copies], kind="stable")]
        strange = report["outlier_score"][
            report["outlier_score"] > self.run.summary["outlier_threshold"]
        ]
        return {
            "label": np.flatnonzero(report["status"] == "ok"),
            "duplicate": copies,
            "leak": copies[report["is_leak"].fillna(False).to_numpy(bool)[copies]],
            "outlier": strange.sort_values(ascending=False).index.to_numpy(),
            "unlabeled": np.flatnonzero(report["status"] == "unlabeled"),
            "too_few": np.flatnonzero(report["status"] == "too_few"),
        }

    def _load_exemplars(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.exemplary & (self.given == label))
        rows = rows[:: max(1, -(-len(rows) // _SEARCHED))]
        return rows, self.run.features[self.feature_row[rows]].astype(np.float32)
