"""Which rows go to a labeling tool, and the question that each raises."""

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import DROP, OFF_TOPIC
from cleanlab_cs.reports.columns import is_true
from cleanlab_cs.reports.doubts import WORTH_ASKING, answer_worth
from cleanlab_cs.reports.gate import KINDS, kinds_in
from cleanlab_cs.run import Run

_SETTLED = 0.9  # a consensus that is as sure as this needs no further answer


def select(run: Run, kinds: str, top: int | None) -> pd.DataFrame:
    """Of each kind, all that are flagged or the `top` most suspect."""
    words = kinds_in(kinds, "--kind", KINDS)
    report = run.report[run.report["embedding_row"].notna()]
    rows = pd.concat([_of_kind(run, report, word, top) for word in words])
    return rows[~rows.index.duplicated()]


def questions(run: Run, rows: pd.DataFrame) -> list[str]:
    def named(row: pd.Series, which: str) -> str:
        label = row[f"{which}_label"]
        name = row.get(f"{which}_name", label)
        return str(label if name == label else f"{name} ({label})")

    def question(row: pd.Series) -> str:
        parts = [f"Labelled: {named(row, 'given')}."] * bool(row["given_label"])
        if row["is_off_topic"] is True:
            parts.append("It seems to be of none of the classes.")
        elif row["predicted_label"]:
            parts.append(f"Suggested: {named(row, 'predicted')}.")
        if run.summary["votes"] and row["votes"]:
            parts.append(f"Votes: {row['votes']}.")
        if run.summary["reference"] and row["copy_of"]:
            parts.append(f"A copy of the reference's {row['copy_of']}.")
        elif row["duplicate_group"] is not pd.NA:
            role = "A spare copy in" if row["is_extra_copy"] else "The keeper of"
            parts.append(f"{role} group {row['duplicate_group']}.")
        return " ".join(parts + [f"Defects: {row['defects']}."] * bool(row["defects"]))

    return [question(row) for _, row in rows.iterrows()]


def suggestions(rows: pd.DataFrame) -> np.ndarray:
    """Our choice for each row, among the classes and `answers.answer.CHOICES`."""
    cases = [is_true(rows["is_off_topic"]), rows["suggested_action"] == "drop"]
    return np.select(cases, [OFF_TOPIC, DROP], rows["predicted_label"].to_numpy(object))


def _of_kind(run: Run, report: pd.DataFrame, kind: str, top: int | None) -> pd.DataFrame:
    if kind in ("copies", "leaks"):
        group = "similar_group" if kind == "leaks" else "duplicate_group"
        wanted = is_true(report["is_leak"]) if kind == "leaks" else report[group].notna()
        rows = report[report[group].isin(report[group][wanted].drop_duplicates()[:top])]
        return rows.sort_values([group, "is_extra_copy"], kind="stable")
    if kind == "defects":
        return report[report["defects"] != ""][:top]
    if kind == "doubts":
        worth = pd.Series(answer_worth(run.report)).sort_values(ascending=False, kind="stable")
        return report.loc[worth.index[worth > (0 if top else WORTH_ASKING)][:top]]
    if kind == "labels" and (run.summary["votes"] or {}).get("annotators", 0) > 1:
        return _unsettled(report, top)
    column, flags = {
        "labels": ("error_probability", is_true(report["is_label_issue"])),
        "off-topic": ("off_topic_probability", is_true(report["is_off_topic"])),
        "outliers": ("outlier_score", report["outlier_score"] > run.summary["outlier_threshold"]),
    }[kind]
    open_ = report[column].notna() & ~report["reviewed"]
    open_ &= kind != "labels" or bool(run.classes or run.box_names)
    ranked = report[open_ if top else open_ & flags]
    return ranked.sort_values(column, ascending=False, kind="stable")[:top]


def _unsettled(report: pd.DataFrame, top: int | None) -> pd.DataFrame:
    """Where one more answer would help most: the least sure consensus, and not the surest flag."""
    judged = report[report["error_probability"].notna() & ~report["reviewed"]]
    # An answer cannot give junk a class, so it comes last.
    sure = judged["predicted_probability"] + judged["off_topic_probability"].fillna(0)
    ranked = judged.loc[sure.sort_values(kind="stable").index]
    return (
        ranked[:top]
        if top
        else ranked[(sure[ranked.index] < _SETTLED) | is_true(ranked["is_label_issue"])]
    )
