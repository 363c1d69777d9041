"""`tags.csv`, and what the tags add to the report, the summary and report.html."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import atomic, run
from cleanlab_cs.cleaning import policy
from cleanlab_cs.cleaning.image_tags import ImageTags, listed
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.errors import count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import TagFindings

_CARDS, _LINES, _RARE = 96, 40, 200


def image_tags(manifest: Manifest, found: TagFindings) -> pd.Series:
    """The `ImageTags` of each row of the manifest."""
    assert manifest.tags is not None
    rows, cells = manifest.rows, found.cells
    flags = cells.assign(sure=policy.sure_tags(cells, rows))[cells["error_probability"] > 0.5]
    flagged, sure = dict[int, dict[str, float]](), dict[int, list[str]]()
    for row, tag, chance, is_sure in flags.drop(columns="given").itertuples(index=False):
        flagged.setdefault(row, {})[tag] = chance
        sure.setdefault(row, []).extend([tag] * is_sure)
    tags, names, each = manifest.tags, set(manifest.tags.names), []
    lists = tags.of_rows(rows.index), tags.unknown(rows.index), rows["status"] == "unlabeled"
    for row, given, unknown, is_untagged in zip(rows.index, *lists, strict=True):
        if all_but := is_untagged or len(unknown) > len(names) / 2:
            unknown = [] if is_untagged else sorted(names.difference(unknown))
        verdicts = flagged.get(row, {}), sure.get(row, ()), tags.answered.get(row, {})
        each.append(ImageTags(given, *verdicts, unknown, all_but))
    return pd.Series(each, rows.index, object)


def report_columns(tags: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "given_tags": [listed(each.audited) for each in tags],
            "predicted_tags": [listed(each.audited ^ set(each.flagged)) for each in tags],
        },
        tags.index,
    )


def tag_table(found: TagFindings, report: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """Most suspect first. Each line's `row` is the report's."""
    cells = found.cells.sort_values("error_probability", ascending=False, kind="stable")
    row, error = pd.Index(files["source_row"]).get_indexer(cells["row"]), cells["error_probability"]
    changed = files["tags"][report["auto_action"] == "relabel"].map(ImageTags.from_json)
    sure = [(at, tag) for at, own in changed.items() for tag in own.sure]
    is_auto = pd.MultiIndex.from_arrays([row, cells["tag"]]).isin(sure)
    columns = {
        "path": report["path"].array.take(row),
        "tag": cells["tag"].astype(str),
        "given": cells["given"],
        "error_probability": error,
        "is_label_issue": (error > 0.5).astype("boolean").where(error.notna()),
        "decision": "",
        "auto_action": np.select([~is_auto, cells["given"]], ["keep", "remove"], "add"),
        "row": row,
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def write_tags(
    folder: Path, manifest: Manifest, found: TagFindings, table: pd.DataFrame, observer: Observer
) -> dict[str, Any]:
    """It returns the summary's part about them."""
    assert manifest.tags is not None
    write_for_people(table.drop(columns="row"), folder / run.TAGS_CSV, observer)
    with atomic.writing(folder / run.TAGS_PARQUET) as scratch:
        table.to_parquet(scratch, index=False)
    given, flagged = table["given"], table["error_probability"] > 0.5
    kinds = {"images": given, "forgotten": flagged & ~given, "stray": flagged & given}
    by_tag = pd.DataFrame(kinds).groupby(table["tag"]).sum()
    by_tag = by_tag.reindex(manifest.tags.names, fill_value=0)
    return {
        **{name: int(total) for name, total in by_tag.sum().rename({"images": "given"}).items()},
        "answered": sum(map(len, manifest.tags.answered.values())),
        "judged": found.judged,
        "too_few": sorted(set(by_tag.index) - set(found.judged)),
        "unclear": found.unclear,
        "by_tag": by_tag.to_dict("index"),
        "form": manifest.tags.save(folder / run.SOURCE_TAGS),
        "digest": file_digest(folder / run.TAGS_CSV),
    }


def warnings(found: TagFindings) -> list[str]:
    if not found.unclear:
        return []
    return [
        f"The image features do not show {count(len(found.unclear), 'tag')}, so no error in them "
        f"is flagged: {some(found.unclear, 8)}. If they can be seen in the images, try a larger "
        "--image-size or another --backbone."
    ]


def for_the_page(
    about: dict[str, Any], table: pd.DataFrame, cards: Callable[[pd.DataFrame], Any]
) -> dict[str, Any]:
    """`cards` takes rows that are indexed as the report is."""
    flags = table[table["error_probability"] > 0.5].set_index("row")
    by_tag = pd.DataFrame.from_dict(about["by_tag"], "index")
    judged = by_tag.loc[about["judged"]]
    judged["share"] = (judged["forgotten"] + judged["stray"]) / (
        judged["images"] + judged["forgotten"]
    )
    return {
        "forgotten_tags": cards(flags[~flags["given"]].head(_CARDS)),
        "stray_tags": cards(flags[flags["given"]].head(_CARDS)),
        "worst_tags": judged.nlargest(_LINES, "share").to_dict("index"),
        "rare_tags": by_tag["images"][about["too_few"]].nlargest(_RARE).to_dict(),
    }
