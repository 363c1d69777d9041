"""The columns that `--annotators` names, and those that look as if it should."""

import re
from collections.abc import Sequence

import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.dataset import votes
from cleanlab_cs.dataset.readers import columns, label_studio
from cleanlab_cs.dataset.tables import column_key, whole_number
from cleanlab_cs.errors import InputError, some

_PERSON = re.compile(
    r"annotator|worker|rater|ratedby|label+er|voter|reviewer|user|completedby|expert"
)
_OF_A_REPORT = re.compile(r"^(?:given|predicted|model|alternative|original|true|old|new)")
_REPEATED, _SHARED, _AGREEING = 0.1, 0.9, 0.25  # shares, by rule of thumb
_MOST_NAMED = 50


def names_in(flag: Sequence[str], table: pd.DataFrame | None = None) -> list[str]:
    """A comma separates names, unless it is in the name of one of the table's columns."""
    whole = [] if table is None else list(table)
    parts = (part for text in flag for part in ([text] if text in whole else text.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def voting_columns(file: object, table: pd.DataFrame, flag: Sequence[str]) -> list[str]:
    """One column that names the annotator, or several that each hold an annotator's labels."""
    names = names_in(flag, table)
    if not names:
        raise InputError("--annotators names no column. Give one, as in --annotators worker.")
    # Label Studio's exports have one name for it in JSON, and another in JSON-MIN and CSV.
    spellings = [name for name in label_studio.ANNOTATOR if name in table]
    if len(names) == 1 and names[0] in label_studio.ANNOTATOR and spellings:
        return names if names[0] in table else spellings
    found = [str(columns.named(file, table, name, "--annotators")) for name in names]
    return list(dict.fromkeys(found))


def first_answers(table: pd.DataFrame, names: list[str]) -> columns.Column:
    """It stands for the labels, until the votes are counted."""
    first = table[names[0]]
    for name in names[1:]:
        first = first.mask(first == "", table[name])
    return columns.Column(first, [], f"columns {some(names)}")


def hint(paths: pd.Series, others: pd.DataFrame, labels: pd.Series | None) -> str:
    """A sentence that names the flag if the table looks like votes, or else ""."""
    names = _naming_people(paths, others) or _holding_answers(others, labels)
    if not names:
        return ""
    more = " and the other annotators' columns" * (len(names) > _MOST_NAMED)
    return (
        "This looks like several annotators' answers. To weigh them, give audit or clean "
        f"{shell.line(['--annotators', ','.join(names[:_MOST_NAMED])])}{more}"
    )


def _naming_people(paths: pd.Series, others: pd.DataFrame) -> list[str]:
    if paths.duplicated().mean() < _REPEATED:
        return []

    def tells_rows_apart(name: str) -> bool:
        cells = others[name]
        pairs = pd.DataFrame({"path": paths, "who": cells}).duplicated().sum()
        is_known = bool(_PERSON.search(column_key(name)))
        is_likely = is_known or (2 * cells.nunique() < len(cells) and len(others.columns) == 1)
        return is_likely and pairs < paths.duplicated().sum() / 2

    return list(filter(tells_rows_apart, others))[:1]


def _holding_answers(others: pd.DataFrame, labels: pd.Series | None) -> list[str]:
    """Columns that draw on one list of classes, and agree more often than chance would."""
    ours = [name for name in others if _OF_A_REPORT.search(column_key(name))]
    table = columns.sample_of(others.drop(columns=ours), 2000)
    table = table.mask(table == "")
    few = [name for name in table if 0 < table[name].nunique() <= max(2, len(table) / 5)]
    if len(few) < 2:
        return []
    known = table[few].stack().dropna() if labels is None else labels
    classes = set(known.unique())
    if labels is None:  # a class is a value that several columns have
        classes = set(known.groupby(known.to_numpy()).filter(_in_several_columns).unique())
    names = [name for name in few if table[name].dropna().isin(classes).mean() >= _SHARED]
    if len(names) < 2:
        return []
    answers = table[names].reset_index(drop=True).stack().dropna().rename("label")
    is_named = all(_PERSON.search(column_key(name)) for name in names)
    is_telling = votes.agreement(answers.rename_axis(["row", None]).reset_index("row")) > _AGREEING
    # Beside a label, columns of small numbers are more often attributes.
    is_numbers = labels is not None and all(whole_number(c) is not None for c in classes - {""})
    return names if is_named or (is_telling and not is_numbers) else []


def _in_several_columns(cells: pd.Series) -> bool:
    return bool(cells.index.get_level_values(1).nunique() > 1)
