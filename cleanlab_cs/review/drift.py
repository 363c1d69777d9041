"""What has happened to a dataset since its audit."""

from dataclasses import dataclass
from pathlib import Path

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.folders import list_images
from cleanlab_cs.errors import count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.run import SUMMARY, Run


@dataclass(frozen=True)
class Drift:
    """Rows of the report."""

    changed: frozenset[int] = frozenset()
    gone: frozenset[int] = frozenset()


def drift_of(run: Run, observer: Observer) -> Drift:
    """Every file is read again, and each kind of change is named."""
    run.require_images()
    audited = run.files["digest"][run.files["digest"] != ""]
    store, changed, gone = run.store.take(audited.index), list[int](), list[int]()
    with observer.task("Checking the files", len(store)) as advance:
        for (row, then), now in zip(audited.items(), store.map(store.digest), strict=True):
            if now != then:
                (gone if isinstance(now, UnreadableImage) else changed).append(row)
            advance(1)
    paths = run.report["path"]
    _name(
        observer,
        paths[changed].tolist(),
        "changed since the audit, and kept as listed with no decision",
    )
    _name(observer, paths[gone].tolist(), "gone since the audit, and left out")
    source = Path(run.summary["source"])
    if run.summary["layout"] == "folders":
        listing, known = list_images(run.root), set(run.files["file"])
        added = [path for parts in listing.images if (path := "/".join(parts)) not in known]
        _name(observer, added, "added since the audit, and left out until you audit again")
        others = ["/".join(parts) for parts in listing.litter if not parts[-1].startswith(".")]
        _name(observer, others, "no image, and not carried over", "file")
    elif source.is_file() and _edited(source, run):
        observer.notice(
            f"{source} has changed since the audit. The result has its rows and labels as they "
            "were then: audit again to take the changes."
        )
    return Drift(frozenset(changed), frozenset(gone))


def _edited(source: Path, run: Run) -> bool:
    if then := run.summary.get("source_digest"):
        return bool(file_digest(source) != then)
    return source.stat().st_mtime > (run.folder / SUMMARY).stat().st_mtime


def _name(observer: Observer, paths: list[str], fate: str, noun: str = "image") -> None:
    if paths:
        observer.notice(f"{count(len(paths), noun)}, {fate}: {some(paths, 10)}.")
