"""What `--against` refuses, before any long work."""

from pathlib import Path

from cleanlab_cs.dataset.classes import refuse_non_classes, settle_classes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings


def refuse_other_flags(settings: Settings, tested: bool) -> None:
    given = {
        "--test": tested,
        "--no-labels": settings.no_labels,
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


def require_an_image(batch: Manifest) -> None:
    if not batch.present().any():
        first = batch.rows.iloc[0]
        raise InputError(
            f"{batch.source} has no image to judge. Its first is {first['path']!r}: "
            f"{first['note']}. Add or repair images."
        )
