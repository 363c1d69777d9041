"""A quick verdict from the features alone, for people to look at while the networks train."""

from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.errors import count
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.judge import evidence_of
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.reports.report import label_columns
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.labels.constants import QUICK
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.result import LabelVerdicts, with_off_topic
from cleanlab_cs.verdicts.off_topic.names import against_given
from cleanlab_cs.workspace import FIRST_RANKING

_WORTH_IT = 500  # with fewer images, a frozen run is over before anybody has opened a file


def rank(
    data: EmbeddedDataset, issues: ImageIssues, settings: Settings, folder: Path, observer: Observer
) -> LabelVerdicts | None:
    """Write the suspects into the run's folder. A small, quick run skips this, and gets None."""
    if not (settings.thorough or settings.train == "finetune" or len(data.rows) >= _WORTH_IT):
        return None
    verdicts = judge_labels(evidence_of(data, issues), QUICK)
    shown = against_given(verdicts, issues.labels, data.labels)
    shown = with_off_topic(shown, issues.off_topic_probability)
    table = data.rows[["path", "label"]].rename(columns={"label": "given_label"})
    columns = label_columns(data.rows, np.array(data.classes, object), shown)
    table = table.join(columns[["predicted_label", "error_probability", "is_off_topic"]])
    suspects = table[table["error_probability"] > 0.5]
    if len(suspects):
        ranked = suspects.sort_values("error_probability", ascending=False, kind="stable")
        write_for_people(ranked, folder / FIRST_RANKING, QUIET)
        observer.notice(
            f"A first look finds {count(len(ranked), 'suspect')}. Until the report is ready, "
            f"see {folder / FIRST_RANKING}."
        )
    return verdicts
