"""Describes the classifier's accuracy, for both the terminal and `report.html`."""

from typing import Any

import pandas as pd

from cleanlab_cs.errors import count

Quality = dict[str, Any]  # `summary.json`'s


def headline(quality: Quality) -> str:
    where = {
        "test": "of --test",
        "validation": f"of {', '.join(quality.get('splits', []))}",
        "cross-fitting": "by cross-fitting",
    }[quality["scored_on"]]
    return (
        f"{quality['accuracy']:.1%} (95% interval {quality['low']:.1%} to {quality['high']:.1%}) "
        f"on {count(quality['images'], 'image')} {where}."
    )


def caveats(quality: Quality) -> list[str]:
    """What a reader must know before quoting the figure."""
    notes, unchecked = [], quality["images"] - quality["checked"]
    if quality["scored_on"] == "test":
        notes.append("The test set's labels are taken on trust: this audit has not checked them.")
    elif unchecked:
        which = "Those labels" if not quality["checked"] else f"{unchecked:,} of those labels"
        notes.append(f"{which} are themselves unchecked.")
    if quality["flagged"] and quality["accuracy_on_unflagged"] is not None:
        notes.append(
            f"Without the {quality['flagged']:,} that look wrong it is "
            f"{quality['accuracy_on_unflagged']:.1%}, which is too high an estimate."
        )
    if not quality["blind"]:
        notes.append(
            "It has learnt from some of those very labels, so expect less on new images. "
            "Give --test images that it has not seen."
        )
    elif quality["scored_on"] == "cross-fitting" and not quality["final_head"]:
        notes.append(
            "That figure is for a classifier fitted to the features, not for the network that is "
            "exported. Give --test to score that network."
        )
    return notes


def weakest_classes(quality: Quality, most: int) -> pd.DataFrame:
    """`images` and `recall`, by class, the lowest recall first."""
    table = pd.DataFrame.from_dict(quality["recall_by_class"], orient="index")
    return table.sort_values("recall", kind="stable").head(most)


def confusion_matrix(quality: Quality, most: int) -> pd.DataFrame:
    """Labels in rows and answers in columns, among the `most` weakest classes."""
    shown = sorted(weakest_classes(quality, most).index)
    cells = pd.DataFrame(quality["confusion_matrix"])
    cells = cells[cells["label"].isin(shown) & cells["predicted"].isin(shown)]
    matrix = cells.pivot(index="label", columns="predicted", values="count")
    return matrix.reindex(index=shown, columns=shown).fillna(0).astype(int)
