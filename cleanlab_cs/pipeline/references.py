"""What `--against` checks and settles, before any long work."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset import votes
from cleanlab_cs.dataset.classes import refuse_non_classes, settle_classes, spelt_like, trainable
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers.path_labels import with_labels
from cleanlab_cs.dataset.storage.places import name_of
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.novelty.batch import FEW_OF_A_CLASS


def refuse_other_flags(settings: Settings, tested: bool) -> None:
    given = {
        "--test": tested,
        "--no-labels": settings.no_labels,
        "--tags": settings.tags,
        "--boxes": settings.boxes,
        "--embeddings": settings.embeddings,
        "--thorough": settings.thorough,
        "--use-names": settings.use_names,
        "--pretrain": settings.pretrain,
        f"--train {settings.train}": settings.train not in ("auto", "frozen"),
    }
    for flag in filter(given.get, given):
        raise InputError(
            f"{flag} does not go with --against, which judges a batch by the reference's labels "
            "and one frozen backbone. Leave one of them out."
        )


def check_pair(batch: Manifest, reference: Manifest, observer: Observer) -> None:
    sources = [each.source for each in (batch, reference)]
    if all(isinstance(each, Path) for each in sources):
        new, old = (Path(each).resolve() for each in sources)
        is_same = new == old and batch.reading.tables == reference.reading.tables
        if is_same or (reference.layout == "folders" and new.is_relative_to(old) and new.is_dir()):
            raise InputError(
                f"{batch.source} is part of --against {reference.source}, so each image would be "
                "a copy of itself. Give the new images apart from the old ones."
            )
    try:
        classes = settle_classes(reference)[1]
    except InputError as error:
        raise InputError(f"--against: {error}") from error
    sizes = reference.rows["label"][trainable(reference)].value_counts()[classes]
    if sizes.median() < FEW_OF_A_CLASS:
        observer.notice(
            f"Most classes of the reference have under {FEW_OF_A_CLASS} training images, so the "
            "verdicts are weak. An audit of the old and the new images together may do better."
        )
    labels = batch.rows["label"][batch.rows["label"] != ""]
    is_known = labels.isin(reference.rows["label"].unique())
    if is_known.mean() < 0.5:
        refuse_non_classes(batch)
    if labels.nunique() > 1 and not is_known.any():
        observer.notice(
            f"None of the batch's labels ({some(labels.unique(), 3)}) is one of the reference's "
            f"({some(classes, 3)}). Check that both name their classes in the same way."
        )
    observer.notice(
        f"Judging {count(len(batch.rows), 'new image')} against the "
        f"{count(int(reference.present().sum()), 'image')} of {reference.source}."
    )


def with_folders_label(batch: Manifest, labels: set[str], observer: Observer) -> Manifest:
    """A batch may be one class's folder."""
    name = name_of(batch.source)
    if batch.layout != "folders" or name not in labels or (batch.rows["label"] != "").any():
        return batch
    observer.notice(f"Each new image's label is its folder's name, {some([name])}.")
    return with_labels(batch, pd.Series(name, batch.rows.index, str))


def with_votes_respelt(batch: Manifest, labels: set[str], observer: Observer) -> Manifest:
    """A vote for `Cat` is one for the reference's `cat`, though the majority may never show it."""
    if batch.votes is None:
        return batch
    meant = spelt_like(set(batch.votes["label"].unique()) - labels, labels)
    if not meant:
        return batch
    observer.notice(f"Votes for {some(meant)} count for the reference's {some(meant.values())}.")
    cast = votes.counted(
        batch.votes.assign(label=batch.votes["label"].replace(meant)).drop(columns="weight")
    )
    return with_labels(replace(batch, votes=cast), votes.majority(cast, batch.rows.index))


def require_an_image(batch: Manifest) -> None:
    if not batch.present().any():
        first = batch.rows.iloc[0]
        raise InputError(
            f"{batch.source} has no image to judge. Its first is {first['path']!r}: "
            f"{first['note']}. Add or repair images."
        )
