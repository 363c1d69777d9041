"""Reading: sources become manifests with digests, decisions and classes. No torch here."""

from dataclasses import dataclass
from pathlib import Path

from cleanlab_cs import workspace
from cleanlab_cs.dataset.classes import settle_classes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.answers.reading import Files
from cleanlab_cs.review.decided import with_decisions


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The flags that say what to read."""

    source: str | Path
    test: str | Path | None = None
    root: str | Path | None = None
    path_column: str | None = None
    label_column: str | None = None
    decisions: Files = None


def read(
    sources: Sources, out: Path | None, observer: Observer
) -> tuple[Manifest, Manifest | None]:
    """The dataset to audit, and any test set. `out` is checked before the first long pass."""
    manifest = _listed(sources.source, sources, observer)
    workspace.check_destination(out, manifest)
    manifest = with_decisions(with_digests(manifest, observer), sources.decisions, observer)
    manifest, classes = settle_classes(manifest)
    if not sources.test:
        return manifest, None
    return manifest, _read_test_set(sources.test, sources, classes, observer)


def _listed(source: str | Path, sources: Sources, observer: Observer) -> Manifest:
    return read_source(
        source,
        root=sources.root,
        path_column=sources.path_column,
        label_column=sources.label_column,
        observer=observer,
    )


def _read_test_set(
    source: str | Path, sources: Sources, classes: list[str], observer: Observer
) -> Manifest:
    """A manifest is read with the audited one's flags where they fit it, and else with none."""
    try:
        manifest = _listed(source, sources, observer)
    except InputError:
        manifest = read_source(source, observer=observer)
    manifest = with_digests(manifest, observer)
    labels = manifest.rows["label"][manifest.rows["status"] == "ok"]
    if not labels.isin(classes).any():
        raise InputError(
            f"--test {source} has no readable image of the audited classes ({some(classes)}). "
            f"Its labels are {some(labels.unique())}. Give a set with the same class names."
        )
    if unknown := sorted(set(labels) - set(classes)):
        observer.notice(f"--test: classes {some(unknown)} are not audited, and are left out.")
    return manifest
