"""What `--against` adds to the report, to its table of files and to the summary."""

from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.sides import sides_of
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.errors import count, some
from cleanlab_cs.reports.findings import BatchFindings
from cleanlab_cs.verdicts.novelty.new_classes import NewClass, corrections

_NAMED, _EXAMPLES = 10, 3


def report_columns(batch: BatchFindings, rows: pd.DataFrame, readable: pd.Index) -> pd.DataFrame:
    old = batch.reference.rows
    copy_of, clump = pd.Series(batch.copy_of, readable), pd.Series(batch.clump, readable)
    columns = {
        "copy_of": copy_of.map(old["path"]).reindex(rows.index).fillna("").astype(str),
        "is_new_class": ~rows["label"].isin([*old["label"].unique(), ""]) & ~rows["reviewed"],
        "clump": clump.where(clump > 0).reindex(rows.index).astype("Int64"),
    }
    return pd.DataFrame(columns)


def leaks(batch: BatchFindings, splits: pd.Series) -> np.ndarray:
    """For each readable image, whether the reference has a copy or a relative in another split."""
    theirs = sides_of(batch.reference.rows["split"])[batch.relative]
    return (batch.relative >= 0) & (theirs != sides_of(splits))


def with_file_columns(
    files: pd.DataFrame, batch: BatchFindings, report: pd.DataFrame, readable: pd.Index
) -> pd.DataFrame:
    """Nothing is sure about a clump's images, and no junk is where the whole batch is unlike."""
    meant = report["given_label"].map(corrections(batch.new_classes))
    alone = report["clump"].isna()

    def of_every_row(values: np.ndarray, usual: object) -> pd.Series:
        return pd.Series(values, readable).reindex(files.index, fill_value=usual)

    return files.assign(
        sure_label=files["sure_label"] & alone,
        respelt=meant.astype(object).where(meant.notna() & ~report["reviewed"], "").astype(str),
        sure_junk=files["sure_junk"] & alone & (not batch.shift.is_unlike),
        copy_of=of_every_row(batch.copy_of, -1),
        relative=of_every_row(batch.relative, -1),
        is_leak_of_old=of_every_row(leaks(batch, report["split"][readable]), False),
        established=report["original_label"].isin(batch.reference.rows["label"].unique())
        | meant.notna(),
    )


def described(batch: BatchFindings, report: pd.DataFrame) -> dict[str, Any]:
    copies = batch.reference.rows["split"].iloc[batch.copy_of[batch.copy_of >= 0]]
    clumps = [
        {
            "number": int(number),
            "images": len(rows),
            "labels": rows["given_label"].value_counts().to_dict(),
            "paths": rows["path"].tolist(),
        }
        for number, rows in report.groupby("clump")
    ]
    return {
        "copies": len(copies),
        "copies_by_split": copies[held_out(copies)].value_counts().to_dict(),
        "relatives": int(((batch.relative >= 0) & (batch.copy_of < 0)).sum()),
        "new_classes": [each._asdict() for each in batch.new_classes],
        "clumps": clumps,
        "is_unlike": batch.shift.is_unlike,
        "differences": batch.differences,
        **batch.shift._asdict(),
    }


def warnings(about: dict[str, Any]) -> list[str]:
    """`about` comes from `described`."""
    found = [_about_a_class(NewClass(**each)) for each in about["new_classes"][:_NAMED]]
    if more := len(about["new_classes"][_NAMED:]):
        found.append(f"The reference lacks {count(more, 'more label')}. summary.json lists them.")
    for clump in about["clumps"]:
        found.append(
            f"A clump of {clump['images']:,} images looks like a class that nobody has named: "
            f"{some(clump['paths'], _EXAMPLES)}. They are flagged as off topic, and clean leaves "
            "them for you. If they are a class, give them a label of their own."
        )
    if about["is_unlike"]:
        cues = f"Its files also differ in {' and '.join(about['differences'][:2])}. "
        found.append(
            f"The batch as a whole looks unlike the reference. {cues * bool(about['differences'])}"
            "Its verdicts are less sure, and clean drops none of it as off topic. Check where it "
            "came from, and how it was processed."
        )
    return found


def _about_a_class(new: NewClass) -> str:
    named, like = f"{some([new.label])} ({count(new.images, 'image')})", some([new.looks_like])
    if new.is_misspelt:
        return f"The label {named} seems to be a misspelling of {like}, which clean corrects."
    lacking = f"{named} is a new class, which the reference lacks."
    if not new.looks_like:
        return lacking
    return f"{lacking} It looks like {like}: if they are one class, use that name."
