"""A run's files about boxes, and what its summary and its page say of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import atomic, run
from cleanlab_cs.cleaning.image_boxes import ISSUES, PROPOSED, VERDICTS, audited, proposed
from cleanlab_cs.dataset.boxes.geometry import CORNERS
from cleanlab_cs.dataset.boxes.reading import MISFITS
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.errors import count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.box_pictures import BoxPictures
from cleanlab_cs.reports.findings import BoxFindings

_SHEET = [
    *("path", "id", "label", *CORNERS, "issue", "predicted_label", *VERDICTS),
    *("decision", "auto_action", *PROPOSED, "key"),
]
_STORED = [*_SHEET, "row", "probability", "is_proposal", "ignored"]
_CARDS, _LINES = 48, 40
_TITLES = {
    "wrong_class": "Boxes of the wrong class",
    "spurious": "Boxes around nothing",
    "loose": "Loose boxes",
    "missing": "Missing boxes",
}


def by_report_row(table: pd.DataFrame, report: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """A `box_table` as a run stores it."""
    row = pd.Index(files["source_row"]).get_indexer(table["row"])
    is_auto = table["sure"] & (report["auto_action"].to_numpy()[row] == "relabel")
    action = np.select([~is_auto, table["issue"] == "wrong_class"], ["keep", "relabel"], "remove")
    paths = report["path"].array.take(row)
    return table.assign(row=row, path=paths, decision="", auto_action=action)[_STORED]


def write_boxes(
    folder: Path,
    manifest: Manifest,
    found: BoxFindings,
    table: pd.DataFrame,
    report: pd.DataFrame,
    observer: Observer,
) -> dict[str, Any]:
    """It returns the summary's part about them."""
    boxes = manifest.boxes
    assert boxes is not None
    # Six decimals would turn the surest and the least sure lines into ties.
    numbers = {
        name: [f"{value:.10g}" if value == value else "" for value in table[name].tolist()]
        for name in (*CORNERS, *PROPOSED, *VERDICTS)
    }
    write_for_people(table[_SHEET].assign(**numbers), folder / run.BOXES_CSV, observer)
    with atomic.writing(folder / run.BOXES_PARQUET) as scratch:
        table.to_parquet(scratch, index=False)
    kinds = {"boxes": ~table["is_proposal"]} | {issue: table["issue"] == issue for issue in ISSUES}
    by_class = pd.DataFrame(kinds).groupby(table["label"]).sum()
    totals, actions = by_class.sum(), table["auto_action"].value_counts()
    return {
        "given": int(totals["boxes"]),
        "judged": int((table["loose"].notna() & ~table["is_proposal"]).sum()),
        "issues": {issue: int(totals[issue]) for issue in ISSUES},
        "auto": {action: int(actions.get(action, 0)) for action in ("relabel", "remove")},
        "by_class": by_class[["boxes", *VERDICTS]].to_dict("index"),
        "too_few": [n for n in boxes.names if n in by_class.index and n not in found.classes],
        "copies_that_differ": int(report["duplicate_group"][report["boxes_differ"]].nunique()),
        "other_problems": len(boxes.problems),
        "answered": sum(map(len, boxes.edits.values())),
        "can_be_drawn": boxes.can_be_drawn,
        "form": boxes.save(folder / run.SOURCE_BOXES),
        "digest": file_digest(folder / run.BOXES_CSV),
    }


def warnings(manifest: Manifest, found: BoxFindings) -> Iterator[str]:
    misfits, verdicts = manifest.rows[manifest.rows["status"].isin(MISFITS)], found.verdicts
    if len(misfits):
        yield (
            f"The boxes of {count(len(misfits), 'image')} do not fit the pixels, and are neither "
            f"judged nor changed. For {some(misfits['path'][:1])}, {misfits['note'].iat[0]}. "
            "nlclean check --boxes lists them all."
        )
    remedy = "If the objects are small, try --image-size 672."
    if verdicts.unclear:
        yield (
            f"Too little was learnt to tell which boxes are {' or '.join(verdicts.unclear)}, so "
            f"few or none are flagged. {remedy}"
        )
    if verdicts.unlearnt:
        yield (
            f"Most boxes of {some(found.classes[at] for at in verdicts.unlearnt)} look wrong, "
            f"which suggests that the class was not learnt, so none is flagged. {remedy}"
        )
    if found.agreement and min(found.agreement) < 0.5:
        yield (
            "--predictions adds little: its detections match {:.0%} of their images' boxes, and "
            "{:.0%} of those in class. Check its ids, and that its boxes are x, y, width and "
            "height.".format(*found.agreement)
        )


def for_the_page(
    about: dict[str, Any], table: pd.DataFrame, pictures: BoxPictures
) -> dict[str, Any]:
    def cards(lines: pd.DataFrame) -> list[dict[str, Any]]:
        shown = lines.head(_CARDS).to_dict("records")
        return pictures.cards(
            (
                line | {"words": ISSUES[line["issue"]]},
                audited(line),
                proposed(line) if line["issue"] in ("loose", "missing") else None,
            )
            for line in shown
        )

    chosen = {title: table["issue"] == issue for issue, title in _TITLES.items()}
    chosen["Malformed boxes"] = ~table["issue"].isin(["", *VERDICTS])
    by_class = pd.DataFrame.from_dict(about["by_class"], "index")
    by_class["share"] = by_class[list(VERDICTS)].sum(axis=1) / (
        by_class["boxes"] + by_class["missing"]
    ).clip(lower=1)
    return {
        "box_sections": [
            (name, title, cards(table[mask]), int(mask.sum()))
            for name, (title, mask) in zip([*VERDICTS, "malformed"], chosen.items(), strict=True)
        ],
        "box_classes": by_class.nlargest(_LINES, "share").to_dict("index"),
    }
