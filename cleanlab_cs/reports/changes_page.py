"""Writes `DEST.report.html`, which shows the images that were relabelled, dropped or left."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from cleanlab_cs import atomic, shell
from cleanlab_cs.cleaning.advice import BOX_CHANGES, DOUBTED_AS, DROPPED_AS, tally
from cleanlab_cs.cleaning.plan import Plan
from cleanlab_cs.dataset.boxes.box import change_of, in_source
from cleanlab_cs.dataset.decoding import THUMBNAIL_SIDE
from cleanlab_cs.dataset.storage.places import name_of
from cleanlab_cs.reports.box_pictures import BoxPictures
from cleanlab_cs.reports.pages import template, with_pictures
from cleanlab_cs.run import Run

_PICTURES, _PAIRS, _LINES = 120, 48, 50  # of each part, so that the file's size has a cap


def write_changes_page(
    file: Path, run: Run, plan: Plan, dataset: Path, picture_of: Callable[[int], Image.Image]
) -> None:
    drawn = None if run.boxes is None else BoxPictures(run.store, run.boxes)
    picture_of = drawn or picture_of
    rows = run.rows.drop(columns="split").join(plan.rows)
    rows["retagged"] = [plan.retagged.get(row, {}) for row in rows.index]
    rows["open_tags"] = [plan.open_tags.get(row, ()) for row in rows.index]

    def part(chosen: pd.DataFrame, most: int = _PICTURES) -> dict[str, Any]:
        """If there are too many rows, show an even sample, so that the page is a fair check."""
        shown = chosen.iloc[_spread(len(chosen), most)]
        return {"count": len(chosen), "cards": with_pictures(shown, picture_of)}

    dropped = rows[~plan.stays]
    paired = dropped["reason"].isin(["copy", "leak"]) & (dropped["keeper"] >= 0)
    paired |= (dropped["reason"] == "copy") & (dropped["copy_of"] >= 0)
    copies, others = part(dropped[paired], _PAIRS), dropped[~paired & ~dropped["no_picture"]]

    def keeper_of(card: dict[str, Any]) -> dict[str, Any]:
        if card["copy_of"] < 0 or not (old := run.reference):
            return with_pictures(rows.loc[[card["keeper"]]], picture_of)[0]
        shown = old.select(pd.Index([card["copy_of"]]))
        return with_pictures(shown.rows, lambda _: shown.images().picture(0, THUMBNAIL_SIDE))[0]

    relabelled = rows[rows["action"] == "relabel"].sort_values(
        ["predicted_probability", "error_probability"]
    )
    doubted = rows[plan.needs_review]
    page = template("changes.html").render(
        summary=run.summary,
        source=name_of(run.summary["source"]),
        dataset=dataset.resolve().name,
        images=len(rows),
        splits=rows["split"][plan.stays].value_counts().drop("", errors="ignore").to_dict(),
        notices=plan.notices,
        relabelled=_of_boxes(run, plan, drawn) if drawn else part(relabelled),
        dropped=len(dropped),
        dropped_as=tally(dropped["reason"], DROPPED_AS),
        reasons={DROPPED_AS[str(why)][1]: part(each) for why, each in others.groupby("reason")},
        copies=copies | {"keepers": list(map(keeper_of, copies["cards"]))},
        no_pictures=dropped[dropped["no_picture"]],
        lines=_LINES,
        doubted=part(doubted.sort_values("doubt", kind="stable")),
        doubted_as=tally(doubted["doubt"], DOUBTED_AS),
        review=shell.line(["nlclean", "review", "--needs-review", "--run", run.folder.resolve()]),
    )
    atomic.write_text(file, page)


def _spread(size: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, size - 1, min(most, size), dtype=int))


def _of_boxes(run: Run, plan: Plan, pictures: BoxPictures) -> dict[str, Any]:
    changes = [(row, *each) for row, own in plan.reboxed.items() for each in own.items()]
    changes.sort(key=lambda each: each[2].why)
    shown = []
    for row, key, change in (changes[at] for at in _spread(len(changes), _PICTURES)):
        before, kind = in_source(key), change_of(key, change.box)
        line = {"row": row, "path": run.report["path"].iat[row], "before": before}
        line |= {"verb": BOX_CHANGES[kind], "change": change}
        shown.append((line, before, change.box if kind in ("add", "move") else None))
    return {"count": len(changes), "cards": pictures.cards(shown)}
