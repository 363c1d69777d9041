"""A hasty verdict from the features alone, for people to look at while the networks train."""

from pathlib import Path

import numpy as np

from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.errors import count
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.reports.report import label_columns
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts import label_issues, names, start
from cleanlab_cs.verdicts.constants import HASTY
from cleanlab_cs.verdicts.label_issues import Verdicts
from cleanlab_cs.verdicts.off_topic import spared, with_off_topic
from cleanlab_cs.workspace import FIRST_RANKING

_WORTH_IT = 500  # images; with fewer, a frozen run is over before anybody has opened a file


def is_wanted(data: EmbeddedDataset, settings: Settings) -> bool:
    return settings.thorough or settings.train == "finetune" or len(data.rows) >= _WORTH_IT


def hasty_verdicts(
    data: EmbeddedDataset, screened: Screened, rows: np.ndarray | None = None
) -> Verdicts:
    """With `rows`, on those alone, as if there were no others."""
    part = slice(None) if rows is None else rows
    features, given, classes = data.features[part], screened.labels[part], len(data.classes)
    teaches = (given >= 0) & ~spared(screened.junk[part], given)
    candidates, scores = start.by_discriminant(features, given, teaches, classes)
    evidence = label_issues.Evidence(
        features=features,
        original=screened.original[part],
        pictures=screened.pictures if rows is None else None,
        given=given,
        confirmed=np.where(data.rows["reviewed"].to_numpy()[part], given, -1),
        teaches=teaches,
        candidates=candidates,
        model_scores=scores,
        classes=classes,
    )
    return label_issues.score(label_issues.fit(evidence, HASTY), HASTY)


def show(
    data: EmbeddedDataset, screened: Screened, verdicts: Verdicts, folder: Path, observer: Observer
) -> None:
    verdicts = names.against_given(verdicts, screened.labels, data.labels)
    verdicts = with_off_topic(verdicts, screened.off_topic)
    table = data.rows[["path", "label"]].rename(columns={"label": "given_label"})
    columns = label_columns(data.rows, np.array(data.classes, object), verdicts)
    table = table.join(columns[["predicted_label", "error_probability", "is_off_topic"]])
    suspects = table[table["error_probability"] > 0.5]
    if len(suspects):
        ranked = suspects.sort_values("error_probability", ascending=False, kind="stable")
        write_for_people(ranked, folder / FIRST_RANKING, QUIET)
        observer.notice(
            f"A first look finds {count(len(ranked), 'suspect')}. Until the report is ready, "
            f"see {folder / FIRST_RANKING}."
        )
