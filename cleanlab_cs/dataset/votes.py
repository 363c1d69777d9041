"""Several annotators' answers, as a table with the columns `row`, `annotator` and `label`."""

import numpy as np
import pandas as pd

_SHOWN = 10  # classes for an image, and names for a class


def counted(answers: pd.DataFrame) -> pd.DataFrame:
    """Without blank and repeated answers, and with a `weight`.

    A person has one vote on an image. If they gave it several classes, those share the vote.
    Answers with no annotator's name may be anybody's, so each counts.
    """
    answers = answers[answers["label"] != ""]
    is_named = answers["annotator"] != ""
    votes = answers[~(answers.duplicated() & is_named)].reset_index(drop=True)
    classes = votes.groupby(["row", "annotator"])["label"].transform("size")
    return votes.assign(weight=np.where(votes["annotator"] == "", 1.0, 1 / classes))


def majority(votes: pd.DataFrame, rows: pd.Index) -> pd.Series:
    """For each of `rows`, or "". In a tie, those win who agree with others most often.

    After that it is a fixed draw, since always taking the first name could wipe out a class.
    """
    others = votes.groupby("row")["weight"].transform("sum") - votes["weight"]
    alike = votes.groupby(["row", "label"])["weight"].transform("sum") - votes["weight"]
    agreed, compared = (
        each.groupby(votes["annotator"]).transform("sum") for each in (alike, others)
    )
    sums = votes.assign(standing=(agreed + 1) / (compared + 2)).groupby(["row", "label"])
    ranked = sums[["weight", "standing"]].sum().round(6).reset_index()
    ranked["draw"] = pd.util.hash_pandas_object(ranked[["row", "label"]].astype(str), index=False)
    ranked = ranked.sort_values(["weight", "standing", "draw"], ascending=False, kind="stable")
    # Sorted, since numbers come only with a vote in every row, and then pandas need fill nothing.
    winners = ranked.drop_duplicates("row").set_index("row")["label"].sort_index()
    return winners.reindex(rows, fill_value="")


def agreement(votes: pd.DataFrame) -> float:
    """How often two answers on one image are the same: 0 at chance, and 1 if they always are."""
    compared, alike = (
        (votes.groupby(keys)["label"].transform("size") - 1).sum()
        for keys in ("row", ["row", "label"])
    )
    chance = (votes["label"].value_counts(normalize=True) ** 2).sum()
    return float((alike / max(compared, 1) - chance) / max(1 - chance, 1e-9))


def in_words(votes: pd.DataFrame, rows: pd.Index) -> pd.Series:
    """For each of `rows`, such as `cat (2): ann, bo; dog (1): cy`."""
    by_row: dict[int, dict[str, list[str]]] = {}
    for row, name, label in zip(*(votes[c].tolist() for c in votes.columns[:3]), strict=True):
        by_row.setdefault(row, {}).setdefault(label, []).append(name or "unnamed")

    def of_image(names: dict[str, list[str]]) -> str:
        ranked = sorted(names.items(), key=lambda each: (-len(each[1]), each[0]))
        return _first([f"{c} ({len(who)}): {_first(sorted(who), ', ')}" for c, who in ranked], "; ")

    return pd.Series([of_image(by_row.get(row, {})) for row in rows.tolist()], rows, str)


def _first(texts: list[str], separator: str) -> str:
    more = [f"and {len(texts) - _SHOWN:,} more"] * (len(texts) > _SHOWN)
    return separator.join(texts[:_SHOWN] + more)
