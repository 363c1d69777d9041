"""What the audit found, as plain arrays by row of the report."""

import numpy as np

from cleanlab_cs.cleaning.answers.decided import copies_of
from cleanlab_cs.cleaning.copies import groups_among
from cleanlab_cs.cleaning.rows import texts
from cleanlab_cs.cleaning.sides import similar_groups
from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.reports.columns import (
    class_error,
    has_class_flag,
    is_true,
    other_class_probability,
)
from cleanlab_cs.review import spot_check
from cleanlab_cs.run import Run


class Audited:
    """A label is an index into `run.labels`, or -1 for none."""

    def __init__(self, run: Run) -> None:
        report = run.report
        self.shown = report["embedding_row"].notna().to_numpy()
        self.status = texts(report["status"]).astype("U10")
        self.split = texts(report["split"])
        self.given = class_indices(report["given_label"], run.labels)
        self.suggested = class_indices(report["alternative_label"], run.labels)
        self.error = class_error(report).fillna(0).to_numpy()
        self.off_topic = report["off_topic_probability"].fillna(0).to_numpy()
        self.other_class = np.nan_to_num(other_class_probability(report)).clip(0, 1)
        self.flagged = has_class_flag(report).to_numpy()
        self.tags = run.rows["tags"].to_numpy()
        self.is_off_topic = is_true(report["is_off_topic"]).to_numpy()
        self.has_defect = (report["defects"] != "").to_numpy()
        self.is_leak = is_true(report["is_leak"]).to_numpy()
        self.is_extra_copy = is_true(report["is_extra_copy"]).to_numpy()
        self.exemplary = is_true(report["confident"]).to_numpy() & ~self.flagged & ~self.has_defect

        # Numbers that a picture's copies share, and that its copies and relatives share.
        self.copies = copies_of(run)
        self.picture = self.copies.groups([])
        self.kin = similar_groups(report["similar_group"], self.picture)
        self.copy_rank = run.files["copy_rank"].to_numpy()
        self.copy_of = run.rows["copy_of"].to_numpy()  # a row of the reference, or -1
        groups = groups_among(self.picture, self.copy_rank, np.ones(len(report), bool))
        self._files = {self.picture[files[0]]: files for files in groups}

        # The rest are lists of rows, in the order in which the page shows them.
        scores = report["outlier_score"][report["outlier_score"] > run.summary["outlier_threshold"]]
        self.outliers = scores.sort_values(ascending=False).index.to_numpy()
        unflagged = (report["status"] == "ok") & (report["suggested_action"] == "keep")
        self.spot_order = spot_check.sample_order(np.flatnonzero(unflagged))

    def files(self, row: int) -> list[int]:
        """The row and the audit's copies of it, with the keeper first."""
        return self._files.get(self.picture[row], [row])
