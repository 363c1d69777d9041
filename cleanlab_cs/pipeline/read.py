"""Reading: sources become manifests with digests, decisions and classes. No torch here."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs import __version__, workspace
from cleanlab_cs.cleaning.answers.decided import AnswerFiles, with_decisions
from cleanlab_cs.dataset.boxes.judged import judged_boxes
from cleanlab_cs.dataset.boxes.predictions import read_predictions
from cleanlab_cs.dataset.class_names import ClassNames, read_names
from cleanlab_cs.dataset.classes import settle_classes
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.own_features import load_features
from cleanlab_cs.dataset.scanning import Digests, with_digests
from cleanlab_cs.dataset.source import BandsFlag, Names, Source, read_source
from cleanlab_cs.dataset.storage.places import joined
from cleanlab_cs.dataset.tags.judged import judged_tags
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.pipeline import references
from cleanlab_cs.progress import QUIET, Held, Observer
from cleanlab_cs.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The flags that say what to read."""

    source: Source
    test: Source | None = None
    against: Source | None = None
    annotators: Names = None
    tags: bool = False
    tag_separator: str | None = None
    boxes: bool = False
    root: str | Path | None = None
    path_column: str | None = None
    label_column: str | None = None
    decisions: AnswerFiles = None
    new_classes: bool = False
    names: str | Path | None = None
    label_level: int | None = None
    label_pattern: str | None = None
    archive_encoding: str | None = None
    bands: BandsFlag = None
    cache_dir: str | Path | None = None


class Datasets(NamedTuple):
    manifest: Manifest
    test_set: Manifest | None
    names: ClassNames
    features: np.ndarray | None  # of `--embeddings`, by row of the manifest
    is_hashed: bool  # if not, the manifest's digests are empty: see `hashed`
    computed: int = 0  # views that were embedded meanwhile
    reference: Manifest | None = None  # of `--against`
    predictions: pd.DataFrame | None = None


def read(
    sources: Sources, settings: Settings, place: workspace.RunPlace, observer: Observer
) -> Datasets:
    """The run's place is checked before the first long pass.

    A container's files are left to be hashed while they are embedded, so that it is read once.
    """
    tested, names = sources.test is not None, ClassNames({}, {})
    if settings.no_labels and (tested or sources.label_column or sources.names):
        raise InputError(
            "--no-labels does not go with --test, --label-column or --names. Leave one out."
        )
    if settings.embeddings and tested:
        raise InputError("--embeddings has no rows for --test. Put those images in a test split.")
    if settings.no_labels and sources.annotators:
        raise InputError("--no-labels does not go with --annotators. Leave one out.")
    if settings.tags and tested:
        raise InputError("--test does not go with --tags. Put those images in a test split.")
    if settings.boxes and tested:
        raise InputError("--test does not go with --boxes, which makes no classifier to score.")
    if sources.against is not None:
        return _read_batch(sources, sources.against, settings, place, observer)
    manifest = listed(sources.source, sources, observer, labelled=not settings.no_labels)
    manifest = manifest.without_labels() if settings.no_labels else manifest
    workspace.check_destination(place, manifest)
    features = (
        load_features(settings.embeddings, manifest, observer) if settings.embeddings else None
    )
    if is_hashed := bool(sources.decisions) or not _is_packed(manifest):
        manifest = with_digests(manifest, observer)
    manifest = with_decisions(manifest, sources.decisions, sources.new_classes, observer)
    if settings.no_labels:
        return Datasets(require_images(manifest.without_labels()), None, names, features, is_hashed)
    manifest, classes = settled(manifest, settings)
    names, test = _names(sources, [manifest], observer), None
    if sources.test is not None:
        test = _read_test_set(manifest, sources.test, sources, classes, observer)
    predictions = None
    if settings.predictions and manifest.boxes:
        predictions = read_predictions(
            settings.predictions, manifest.boxes, manifest.files, observer
        )
    return Datasets(manifest, test, names, features, is_hashed, predictions=predictions)


def _read_batch(
    sources: Sources,
    against: Source,
    settings: Settings,
    place: workspace.RunPlace,
    observer: Observer,
) -> Datasets:
    """Its classes are settled later, since the images tell a misspelt one from a new one."""
    references.refuse_other_flags(settings, sources.test is not None)
    batch = listed(sources.source, sources, observer, is_batch=True)
    workspace.check_destination(place, batch)
    flags = replace(sources, annotators=None)
    try:
        # The batch's `--root` comes second, as it may hold other files under the same names.
        reference = read_beside(batch, against, replace(flags, root=None), held := Held(observer))
    except InputError as error:
        if not sources.root:
            raise InputError(f"--against: {error}") from error
        reference = read_beside(batch, against, flags, held := Held(observer))
    for notice in held.notices:
        observer.notice(f"--against: {notice}")
    if reference.layout == "folders":
        workspace.check_destination(place, reference)
    labels = reference.labels()
    batch = references.with_folders_label(batch, labels, observer)
    batch = references.with_votes_respelt(batch, labels, observer)
    references.check_pair(batch, reference, observer)
    batch = with_digests(batch, observer)
    batch = with_decisions(batch, sources.decisions, sources.new_classes, observer, labels)
    references.require_an_image(batch)
    names = _names(sources, [reference, batch], observer)
    return Datasets(batch, None, names, None, True, reference=reference)


def _names(sources: Sources, manifests: list[Manifest], observer: Observer) -> ClassNames:
    if not sources.names:
        return ClassNames({}, {})
    labels = {name for each in manifests for name in each.all_names()}
    return read_names(Path(sources.names).expanduser(), sorted(labels), observer)


def hashed(
    datasets: Datasets, settings: Settings, observer: Observer, digests: Digests | None = None
) -> Datasets:
    """Files that cannot be read may leave a class too small, so classes are settled again."""
    if datasets.is_hashed:
        return datasets
    manifest = with_digests(datasets.manifest, observer, digests)
    return datasets._replace(manifest=settled(manifest, settings)[0], is_hashed=True)


def settled(manifest: Manifest, settings: Settings) -> tuple[Manifest, list[str]]:
    """With its classes, if it has any. A dataset that has nothing to judge is refused."""
    if manifest.tags:
        judged_tags(manifest)
    if manifest.boxes:
        judged_boxes(manifest)
    return settle_classes(manifest) if settings.has_classes else (require_images(manifest), [])


def _is_packed(manifest: Manifest) -> bool:
    """Whether its first image lies in an archive or a Parquet file."""
    first = manifest.rows["file"][manifest.present()].head(1)
    return any(manifest.files.within(joined(manifest.root, file)) for file in first)


def job_of(datasets: Datasets, settings: Settings) -> workspace.Job:
    """All that shapes a run's result, but for the backbone's weights."""

    def digest(table: pd.DataFrame) -> str:
        return str(pd.util.hash_pandas_object(table).sum())

    manifest, test_set, names, *_ = datasets
    flags = {f"--{name.replace('_', '-')}": value for name, value in asdict(settings).items()}
    del flags["--weights"], flags["--tuning"], flags["--stage-tuning"], flags["--tags"]
    del flags["--boxes"], flags["--predictions"]
    # Only if given, so that the runs of releases without these flags are still recognised.
    if reference := datasets.reference:
        rows = pd.concat([reference.rows, reference.extra], axis=1)
        flags["--against"] = [str(reference.root), digest(rows)]
    if manifest.votes is not None:
        flags["--annotators"] = digest(manifest.votes)
    if tags := manifest.tags:
        flags["--tags"] = [
            tags.columns,
            repr(tags.style),
            digest(tags.written),
            repr(tags.answered),
        ]
    if boxes := manifest.boxes:
        documents = pd.DataFrame(boxes.documents.items())
        flags["--boxes"] = [digest(documents), repr(boxes.edits)]
    if datasets.predictions is not None:
        flags["--predictions"] = digest(datasets.predictions)
    return flags | {
        "the source": str(manifest.source),
        "the images or labels": digest(manifest.rows),
        "--recipe": repr(sorted((settings.tuning | settings.stage_tuning).items())),
        "--embeddings": settings.embeddings and file_digest(settings.embeddings),
        "--bands": list(manifest.reading.bands),
        "--names": repr(names),
        "--test": test_set and digest(test_set.rows),
        "nlclean's version": __version__,
    }


def request_of(datasets: Datasets, settings: Settings) -> str:
    """A hash by which `clean` knows a finished run of the same input and flags."""
    manifest, weights = datasets.manifest, settings.weights
    whole = [
        job_of(datasets, replace(settings, thorough_if_noisy=False)) | {"--train": None},
        weights and weights.is_file() and file_digest(weights),
        str(manifest.root),
        manifest.extra.to_csv(),
    ]
    return hashlib.sha256(json.dumps(whole, default=str).encode()).hexdigest()[:32]


def require_images(manifest: Manifest) -> Manifest:
    if (readable := manifest.present().sum()) < 2:
        raise InputError(
            f"{manifest.source} has {count(readable, 'readable image')}, and at least two are "
            "needed. Run nlclean check on it."
        )
    return manifest


def listed(
    source: Source,
    sources: Sources,
    observer: Observer,
    labelled: bool = True,
    beside: Manifest | None = None,
    is_batch: bool = False,
) -> Manifest:
    return read_source(
        source,
        root=sources.root,
        path_column=sources.path_column,
        label_column=sources.label_column,
        label_level=sources.label_level,
        label_pattern=sources.label_pattern,
        archive_encoding=sources.archive_encoding,
        bands=sources.bands,
        cache_dir=sources.cache_dir,
        annotators=sources.annotators,
        tags=sources.tags,
        tag_separator=sources.tag_separator,
        boxes=sources.boxes,
        labelled=labelled,
        is_batch=is_batch,
        beside=beside,
        observer=observer,
    )


def read_beside(first: Manifest, source: Source, sources: Sources, observer: Observer) -> Manifest:
    """With digests. A cleaned tree has its classes in its top folders, whatever its source had."""
    plain, ours = replace(sources, label_level=None, label_pattern=None), set(first.rows["label"])
    if sources.label_pattern:  # A relabelled file keeps its old class in its name.
        with suppress(InputError):
            if set(_read_another(first, source, plain, QUIET).rows["label"]) & ours - {""}:
                observer.notice(f"{source} has labels of its own, so --label-pattern is not used.")
                sources = plain
    manifest = _read_another(first, source, sources, observer)
    if manifest.reading.label_level and not set(manifest.rows["label"]) & ours - {""}:
        observer.notice(
            f"--label-level finds none of the classes in {source}, so it is read without."
        )
        manifest = _read_another(first, source, plain, observer)
    return with_digests(manifest, observer)


def _read_another(
    first: Manifest, source: Source, sources: Sources, observer: Observer
) -> Manifest:
    """The main source's flags apply where they fit this one, and else none."""
    try:
        return listed(source, sources, observer, beside=first)
    except InputError:
        bare = replace(sources, root=None, path_column=None, label_column=None, annotators=None)
        return listed(
            source, replace(bare, label_level=None, label_pattern=None), observer, beside=first
        )


def _read_test_set(
    first: Manifest, source: Source, sources: Sources, classes: list[str], observer: Observer
) -> Manifest:
    manifest = read_beside(first, source, sources, observer)
    labels = manifest.rows["label"][manifest.rows["status"] == "ok"]
    if not labels.isin(classes).any():
        raise InputError(
            f"--test {manifest.source} has no readable image of the audited classes "
            f"({some(classes)}). Its labels are {some(labels.unique())}. Give a set with the same "
            "class names."
        )
    if unknown := sorted(set(labels) - set(classes)):
        observer.notice(f"--test: classes {some(unknown)} are not audited, and are left out.")
    return manifest
