"""`find_label_issues` judges labels from embeddings or predictions that you already have."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset import label_arrays
from cleanlab_cs.dataset.classes import MIN_CLASS_SIZE
from cleanlab_cs.dataset.votes import in_words
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.pipeline.from_arrays import judge_arrays
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.reports.annotators import annotator_table, with_ties_settled
from cleanlab_cs.reports.report import label_columns
from cleanlab_cs.reports.summary import verdict_warnings
from cleanlab_cs.verdicts.labels.evidence import Votes

_SUGGESTED = ("predicted_label", "alternative_label")


@checked
def find_label_issues(
    labels: ArrayLike,
    features: ArrayLike | None = None,
    pred_probs: ArrayLike | None = None,
    *,
    classes: ArrayLike | None = None,
    observer: Observer = LOG,
) -> pd.DataFrame:
    """Return a table with a row for each label, in order, and those report columns that apply.

    A higher `error_probability` means that the label is more likely to be wrong.

    labels      N texts or whole numbers. Empty text means unlabelled. Or an N × annotators table
                of votes, with NaN for no answer: see below.
    features    N × width embeddings, from any model.
    pred_probs  N × C probabilities, from a classifier that never saw that row's label.
    classes     The class of each column of `pred_probs`. By default a DataFrame's own column
                names, else the labels as column numbers, else the distinct labels, sorted.

    With votes, `given_label` is the majority's and `predicted_label` the consensus.
    `pd.DataFrame(result.attrs["annotators"])` is the table of annotators.
    """
    cast, given = label_arrays.as_votes(labels) or (None, label_arrays.as_labels(labels, "labels"))
    if features is None and pred_probs is None:
        raise InputError("Labels alone cannot be judged. Give features, pred_probs or both.")
    sizes = given[given != ""].value_counts()
    judged = sorted(sizes.index[sizes >= MIN_CLASS_SIZE])
    if len(judged) < 2:
        raise InputError(
            f"labels has {count(len(judged), 'class', 'classes')} with at least {MIN_CLASS_SIZE} "
            "rows; at least two are needed. Give one class for each row, and more rows."
        )
    embeddings = chances = None
    if features is not None:
        embeddings = label_arrays.as_matrix(features, "features", len(given))
    if pred_probs is not None:
        chances = label_arrays.as_probabilities(pred_probs, len(given))
        columns = label_arrays.column_classes(pred_probs, chances.shape[1], sizes.index, classes)
        chances = chances[:, columns.get_indexer(judged)]

    numbers = pd.Index(judged, dtype=object).get_indexer(given.astype(object))
    small = ((given != "") & (numbers < 0)).to_numpy()
    votes = None if cast is None else Votes.of(cast, given.index, judged)
    verdicts, outlier_score = judge_arrays(numbers, len(judged), embeddings, chances, small, votes)
    for warning in verdict_warnings(verdicts, judged, of_images=False):
        observer.notice(warning)

    status = np.select([given == "", numbers < 0], ["unlabeled", "too_few"], "ok")
    rows = pd.DataFrame({"label": given, "status": status})
    table = label_columns(rows, np.array(judged, object), verdicts)
    table.insert(0, "given_label", given)
    table = _typed_like(table, given).assign(status=status)
    if outlier_score is not None:
        table["outlier_score"] = outlier_score
    if cast is not None and votes:
        table = with_ties_settled(table, cast)
        table["votes"] = in_words(cast, table.index)
        table.attrs["annotators"] = annotator_table(cast, votes, verdicts, judged).to_dict("list")
    return table.set_axis(labels.index) if isinstance(labels, pd.Series | pd.DataFrame) else table


def _typed_like(table: pd.DataFrame, given: pd.Series) -> pd.DataFrame:
    """Give the suggested labels the type of the given ones. `alternative_label` may be empty."""
    kind: Any = given.dtype
    if kind.kind not in "ib":
        return table.fillna({"alternative_label": ""}).astype(dict.fromkeys(_SUGGESTED, str))
    return table.astype(dict(zip(_SUGGESTED, (kind, given.convert_dtypes().dtype), strict=True)))
