"""`--annotators`: turns a manifest of answers into one with a row for each image, and its votes."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset import classes, votes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers import repeated_rows
from cleanlab_cs.dataset.readers.vote_columns import voting_columns
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

_NO_ANSWER = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "-1", "-1.0"}


def with_votes(manifest: Manifest, asked: Sequence[str], observer: Observer) -> Manifest:
    """Each image's label is the majority's."""
    rows, columns = manifest.rows, voting_columns(manifest.source, manifest.extra, asked)
    image = repeated_rows.image_numbers(manifest)
    if len(columns) == 1:
        answers = pd.DataFrame({"annotator": manifest.extra[columns[0]], "label": rows["label"]})
    else:
        cells = _without_markers(manifest.extra[columns], observer).stack()
        answers = cells.rename("label").rename_axis([None, "annotator"]).reset_index(1)
    answers.insert(0, "row", image[answers.index].to_numpy())
    answers["label"] = classes.one_spelling(answers["label"].reset_index(drop=True)).to_numpy()
    cast = votes.counted(answers)
    if cast.empty:
        raise InputError(f"{manifest.source} has no answer. Check the columns of --annotators.")
    _say_what_was_read(answers, cast, observer)

    others = manifest.extra.drop(columns=columns)
    varying = repeated_rows.varying_columns(others.mask(others == ""), image)
    joined = repeated_rows.one_row_each(manifest, image, others.drop(columns=varying), "answers")
    if varying:
        observer.notice(f"Not carried over, since they differ by answer: columns {some(varying)}.")
    labels = votes.majority(cast, joined.rows.index)
    joined = replace(joined, votes=cast).assign(label=labels, original_label=labels)
    present = joined.present()
    joined = joined.marked(present & (labels != ""), "ok", "")
    return joined.marked(present & (labels == ""), "unlabeled", "nobody has answered")


def _without_markers(cells: pd.DataFrame, observer: Observer) -> pd.DataFrame:
    """R, databases and NumPy write a word for an empty cell. Then no cell is really empty."""
    values = set(pd.unique(cells.to_numpy().ravel()))
    markers = {value for value in values if value.casefold() in _NO_ANSWER}
    if not markers or "" in values or len(values - markers) < 2:
        return cells
    observer.notice(f"{some(sorted(markers))} is read as no answer. If it is a class, rename it.")
    return cells.mask(cells.isin(markers), "")


def _say_what_was_read(answers: pd.DataFrame, cast: pd.DataFrame, observer: Observer) -> None:
    given = answers[answers["label"] != ""]
    observer.notice(
        f"Read {count(len(given), 'answer')} by {count(cast['annotator'].nunique(), 'annotator')} "
        f"on {count(cast['row'].nunique(), 'image')}. Each image's given label is the majority's."
    )
    is_named = given["annotator"] != ""
    if again := int(given[is_named].duplicated(["row", "annotator"]).sum()):
        observer.notice(
            f"Given by a person who had already answered on that image: {count(again, 'answer')}. "
            "A person's answers on one image share one vote."
        )
    if unnamed := int((~is_named).sum()):
        observer.notice(
            f"With no annotator's name, and judged together: {count(unnamed, 'answer')}."
        )
    for names in classes.lookalike_names(cast["annotator"])[:10]:
        observer.notice(f"Annotators {some(names)} look like one name. They are kept apart.")
