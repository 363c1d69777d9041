"""`--model` for tags. Its two functions take what those of `dataset_model.py` do."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.tags.cells import HAS, UNKNOWN
from cleanlab_cs.dataset.tags.judged import judged_tags
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.evaluation.model_scores import ModelResult, SplitScore
from cleanlab_cs.pipeline import dataset_model, model_file
from cleanlab_cs.progress import Observer
from cleanlab_cs.run import Run


def check_model(
    run: Run, dataset: Manifest, report_rows: np.ndarray, file: Path, observer: Observer
) -> None:
    dataset_model.require_stored_model(run, file)
    try:
        judged_tags(dataset, _training(run, dataset, report_rows).rows.index)
    except InputError as error:
        raise InputError(f"--model {file} has nothing to learn. {error}") from error
    if file.is_file():
        observer.notice(f"Replacing {file}.")


def write_model(
    run: Run, dataset: Manifest, report_rows: np.ndarray, file: Path, observer: Observer
) -> ModelResult:
    from cleanlab_cs.pipeline import fit_tags  # a dry run need not wait for torch

    training, (learns, scored) = _training(run, dataset, report_rows), _sides(dataset)
    names = judged_tags(dataset, training.rows.index)
    if rare := sorted(set(dataset.tag_names()) - set(names)):
        observer.notice(
            f"The model leaves out {count(len(rare), 'tag')} with too few images: {some(rare)}."
        )
    classifier = fit_tags.of_dataset(run, training, names, observer)
    learnt = np.isin(np.arange(len(run.report)), report_rows[learns])
    model_file.write_onnx(run, classifier, names, learnt, file, observer)
    dataset_model.warn_of_leaks(run, learnt, report_rows[scored], observer)
    answered = dataset_model.answered(file, dataset.select(dataset.rows.index[scored]), observer)
    assert dataset.tags is not None
    assert run.source_tags is not None
    source = run.source_tags.take(np.asarray(dataset.source_rows))
    scores = [
        _score(str(split), own, *(tags.states(own.index, names) for tags in (dataset.tags, source)))
        for split, own in answered.groupby("split")
    ]
    return ModelResult(file, len(training.rows), scores, "mean average precision")


def _sides(dataset: Manifest) -> tuple[np.ndarray, np.ndarray]:
    return dataset_model.sides(dataset, dataset.rows["status"] == "ok")


def _training(run: Run, dataset: Manifest, report_rows: np.ndarray) -> Manifest:
    """One file of each picture."""
    groups = pd.Series(model_file.group_of_each_row(run)[report_rows])[_sides(dataset)[0]]
    return dataset.select(groups.drop_duplicates().index)


def _score(split: str, rows: pd.DataFrame, states: np.ndarray, source: np.ndarray) -> SplitScore:
    chances, changed = np.stack(rows["probabilities"]), int((states != source).sum())
    on_source = _mean_precision(source, chances) if changed else None
    return SplitScore(split, len(rows), _mean_precision(states, chances), changed, on_source)


def _mean_precision(states: np.ndarray, chances: np.ndarray) -> float:
    """Over the tags that some image has, and for each over the images where it is known."""
    each = [
        average_precision_score(own[own != UNKNOWN], said[own != UNKNOWN])
        for own, said in zip(states.T, chances.T, strict=True)
        if (own == HAS).any()
    ]
    return float(np.mean(each or [0]))
