"""Reading: sources become manifests with digests, decisions and classes. No torch here."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cleanlab_cs import workspace
from cleanlab_cs.dataset.class_names import read_names
from cleanlab_cs.dataset.classes import settle_classes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.answers.reading import Files
from cleanlab_cs.review.decided import with_decisions
from cleanlab_cs.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The flags that say what to read."""

    source: str | Path
    test: str | Path | None = None
    root: str | Path | None = None
    path_column: str | None = None
    label_column: str | None = None
    decisions: Files = None
    names: str | Path | None = None


class Datasets(NamedTuple):
    manifest: Manifest
    test_set: Manifest | None
    names: dict[str, str]  # what `--names` says of each class


def read(sources: Sources, settings: Settings, out: Path | None, observer: Observer) -> Datasets:
    """`out` is checked before the first long pass."""
    if sources.names and not settings.use_names:
        raise InputError("--names is read by --use-names alone. Add that flag.")
    if settings.no_labels and (sources.test or sources.label_column):
        raise InputError("--no-labels does not go with --test or --label-column. Leave one out.")
    manifest = listed(sources.source, sources, observer, labelled=not settings.no_labels)
    manifest = manifest.without_labels() if settings.no_labels else manifest
    workspace.check_destination(out, manifest)
    manifest = with_decisions(with_digests(manifest, observer), sources.decisions, observer)
    if settings.no_labels:
        return Datasets(require_images(manifest.without_labels()), None, {})
    manifest, classes = settle_classes(manifest)
    return Datasets(
        manifest,
        _read_test_set(sources.test, sources, classes, observer) if sources.test else None,
        read_names(Path(sources.names).expanduser(), classes, observer) if sources.names else {},
    )


def require_images(manifest: Manifest) -> Manifest:
    if (readable := manifest.present().sum()) < 2:
        raise InputError(
            f"{manifest.source} has {count(readable, 'readable image')}, and at least two are "
            "needed. Run nlclean check on it."
        )
    return manifest


def listed(
    source: str | Path, sources: Sources, observer: Observer, labelled: bool = True
) -> Manifest:
    return read_source(
        source,
        root=sources.root,
        path_column=sources.path_column,
        label_column=sources.label_column,
        labelled=labelled,
        observer=observer,
    )


def read_another(source: str | Path, sources: Sources, observer: Observer) -> Manifest:
    """With digests. The main source's flags apply where they fit this one, and else none."""
    try:
        manifest = listed(source, sources, observer)
    except InputError:
        manifest = read_source(source, observer=observer)
    return with_digests(manifest, observer)


def _read_test_set(
    source: str | Path, sources: Sources, classes: list[str], observer: Observer
) -> Manifest:
    manifest = read_another(source, sources, observer)
    labels = manifest.rows["label"][manifest.rows["status"] == "ok"]
    if not labels.isin(classes).any():
        raise InputError(
            f"--test {source} has no readable image of the audited classes ({some(classes)}). "
            f"Its labels are {some(labels.unique())}. Give a set with the same class names."
        )
    if unknown := sorted(set(labels) - set(classes)):
        observer.notice(f"--test: classes {some(unknown)} are not audited, and are left out.")
    return manifest
