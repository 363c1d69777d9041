"""Writes `report.html`, a single file with no scripts or links. Each part's size is capped."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from cleanlab_cs import atomic, shell
from cleanlab_cs.cleaning.advice import unused_output
from cleanlab_cs.dataset.decoding import THUMBNAIL_SIDE
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.storage.places import name_of
from cleanlab_cs.reports import quality, shortcuts, tags
from cleanlab_cs.reports.columns import in_another_class, is_true
from cleanlab_cs.reports.pages import data_url, template, with_pictures

_SUSPECTS, _GROUPS, _COPIES, _OUTLIERS = 96, 16, 4, 16
_CLASSES, _HEAT_CLASSES, _MAP_POINTS, _UNUSABLE = 30, 20, 1000, 20
_SWEPT, _SHORTCUTS, _WORST, _ANNOTATORS = 48, 6, 5, 100


class Extras(NamedTuple):
    """What the page shows beside the report."""

    content: np.ndarray  # each image's content factor
    annotators: pd.DataFrame | None = None
    reference: Manifest | None = None
    files: pd.DataFrame | None = None  # which says what each row repeats of the reference
    tags: pd.DataFrame | None = None
    boxes: dict[str, Any] | None = None  # from `boxes.for_the_page`


def write_html_report(
    file: Path,
    summary: dict[str, Any],
    report: pd.DataFrame,
    picture_of: Callable[[int], Image.Image],
    extras: Extras,
) -> None:
    """`picture_of` takes a row of the report."""
    cards = partial(with_pictures, picture_of=picture_of)
    off_topic = report[is_true(report["is_off_topic"])]
    issues = report[in_another_class(report)]
    outliers = report[report["outlier_score"] > summary["outlier_threshold"]].drop(
        off_topic.index, errors="ignore"
    )
    folder = ["--run", str(file.parent.resolve())]
    # The page is read later and from anywhere, so no other run may suggest the same folder.
    out = unused_output(summary, f"clean-{file.parent.resolve().name}").absolute()
    shown, more = shortcuts.worth_showing(summary, _SHORTCUTS)
    page = template("report.html").render(
        summary=summary,
        name=name_of(summary["source"]),
        suspects=cards(issues.head(_SUSPECTS)),
        off_topic=cards(off_topic.nlargest(_SWEPT, "off_topic_probability")),
        defects=cards(report[report["defects"] != ""].head(_SWEPT)),
        review=shell.line(["nlclean", "review", *folder]),
        fix=shell.line(["nlclean", "apply", "--auto", "--out", out, *folder]),
        **(_about_labels(summary, issues) if summary["classes"] else {}),
        **(_about_training(summary, report, extras.content) if summary["quality"] else {}),
        **(_about_the_batch(report, cards, extras) if summary["batch"] else {}),
        **({} if extras.tags is None else tags.for_the_page(summary["tags"], extras.tags, cards)),
        **(extras.boxes or {}),
        annotators=[] if extras.annotators is None else _people(extras.annotators),
        shortcuts=[
            (each, [cards(_rows(report, each[side])) for side in ("examples", "other_examples")])
            for each in shown
        ],
        more_shortcuts=more,
        groups=[cards(group) for group in _copy_groups(report, bool(extras.boxes))],
        outliers=cards(outliers.nlargest(_OUTLIERS, "outlier_score")),
        unusable=report[report["status"].isin(["unreadable", "missing"])].head(_UNUSABLE),
    )
    atomic.write_text(file, page)


def _about_labels(summary: dict[str, Any], issues: pd.DataFrame) -> dict[str, Any]:
    names = ["images", "label_issues", "estimated_noise_rate"]
    by_class = pd.DataFrame.from_dict(summary["noise_by_class"], "index", columns=names)
    by_class = by_class.astype({"estimated_noise_rate": float})
    noises = [*summary["noise_by_class"].values(), *summary["noise_by_split"].values()]
    flagged = by_class[by_class["label_issues"] > 0]
    return {
        "worst": flagged.nlargest(_WORST, "estimated_noise_rate").to_dict("index"),
        "noisiest": by_class.nlargest(_CLASSES, "estimated_noise_rate").to_dict("index"),
        "most_noise": max([0.05, *(row["estimated_noise_rate"] for row in noises)]),
        "heat": _heat(issues),
    }


def _about_the_batch(
    report: pd.DataFrame, cards: Callable[[pd.DataFrame], list[dict[str, Any]]], extras: Extras
) -> dict[str, Any]:
    assert extras.reference is not None
    assert extras.files is not None
    images, old = extras.reference.images(), extras.files["copy_of"]
    repeats = report[old >= 0].sort_values("is_leak", ascending=False, kind="stable").head(_SWEPT)
    originals = extras.reference.rows.loc[old[repeats.index]]
    shown = with_pictures(originals, lambda row: images.picture(row, THUMBNAIL_SIDE))
    new = report[report["is_new_class"] & report["embedding_row"].notna()].groupby("given_label")
    return {
        "repeats": list(zip(cards(repeats), shown, strict=True)),
        "clumps": [cards(rows.head(_GROUPS)) for _, rows in report.groupby("clump")],
        "new_classes": [
            cards(new.get_group(label).head(_COPIES))
            for label in new.size().nlargest(_GROUPS).index
        ],
    }


def _people(table: pd.DataFrame) -> list[Any]:
    return list(table.dropna(subset="accuracy").head(_ANNOTATORS).itertuples())


def _about_training(
    summary: dict[str, Any], report: pd.DataFrame, content: np.ndarray
) -> dict[str, Any]:
    from cleanlab_cs.reports import charts  # slow to import, and a batch has none

    by_class = pd.DataFrame.from_dict(summary["noise_by_class"], orient="index")
    colours = dict(zip(by_class["images"].nlargest(10).index, charts.COLOURS, strict=False))
    mapped = report[report["status"] == "ok"]
    mapped = mapped.sample(min(len(mapped), _MAP_POINTS), random_state=0)
    with ThreadPoolExecutor(1) as beside:  # t-SNE leaves the GIL free for drawing
        points = beside.submit(charts.in_a_plane, content[mapped["embedding_row"].to_numpy(int)])
        histogram = charts.loss_histogram(summary["loss_mixture"])
        curves = charts.curves(pd.DataFrame(summary["epochs"]))
    content_map = charts.content_map(
        points.result(),
        [colours.get(label, charts.OTHERS) for label in mapped["given_label"]],
        is_true(mapped["is_label_issue"]).to_numpy(),
    )
    return {
        "accuracy": quality.headline(summary["quality"]),
        "caveats": quality.caveats(summary["quality"]),
        "weakest": quality.weakest_classes(summary["quality"], _CLASSES).to_dict("index"),
        "matrix": quality.confusion_matrix(summary["quality"], _HEAT_CLASSES),
        "histogram": data_url("png", histogram),
        "content_map": data_url("png", content_map),
        "curves": data_url("png", curves),
        "colours": colours,
    }


def _rows(report: pd.DataFrame, examples: list[dict[str, str]]) -> pd.DataFrame:
    """The report's rows for a shortcut's examples, each with its `value`."""
    values = {example["path"]: example["value"] for example in examples}
    rows = report.loc[report["path"].isin(values), ["path", "given_label"]].drop_duplicates("path")
    return rows.assign(value=rows["path"].map(values))


def _heat(issues: pd.DataFrame) -> pd.DataFrame:
    """Flags from given class (rows) to suggested class, among the classes with the most."""
    names = pd.concat([issues["given_label"], issues["predicted_label"]]).value_counts()
    shown = sorted(names.index[:_HEAT_CLASSES])
    among = issues[issues["given_label"].isin(shown) & issues["predicted_label"].isin(shown)]
    counts = pd.crosstab(among["given_label"], among["predicted_label"])
    return counts.reindex(index=shown, columns=shown, fill_value=0)


def _copy_groups(report: pd.DataFrame, has_boxes: bool) -> list[pd.DataFrame]:
    """The duplicate groups to show: first those whose labels differ, then those that leak."""
    groups = report[report["duplicate_group"].duplicated(keep=False)].groupby("duplicate_group")
    differ = groups["given_label"].nunique() > 1
    differ |= has_boxes and groups["boxes_differ"].any()
    urgency = 2 * differ + groups["is_leak"].any().astype(int)
    chosen = urgency.sort_values(ascending=False, kind="stable").index[:_GROUPS]
    return [
        groups.get_group(number).sort_values("is_extra_copy").head(_COPIES) for number in chosen
    ]
