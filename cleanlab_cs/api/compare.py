"""`compare` measures whether cleaning a dataset gave a better model."""

import tempfile
from pathlib import Path

from cleanlab_cs.arguments import checked
from cleanlab_cs.cache_folder import cache_folder
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import BandsFlag, Source
from cleanlab_cs.evaluation import compare as evaluation
from cleanlab_cs.evaluation.compare import Comparison
from cleanlab_cs.pipeline.read import Sources, listed, read_beside
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.settings import Settings


@checked
def compare(
    before: Source,
    after: Source,
    *,
    test: Source | None = None,
    backbone: str | None = None,
    image_size: int | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
    cache_dir: str | Path | None = None,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    label_level: int | None = None,
    label_pattern: str | None = None,
    archive_encoding: str | None = None,
    bands: BandsFlag = None,
    observer: Observer = LOG,
) -> Comparison:
    """Train a linear classifier on `before` and on `after`, and score both on unseen images.

    They are scored on `test`, a source with trusted labels. Without one, they are cross-validated
    on the images that have the same label in both sources. The other arguments choose the frozen
    backbone and say how to read the sources, as in `audit`.

    The result is a `Comparison`, with both accuracies and the interval of their difference.
    """
    settings = Settings(
        backbone=backbone,
        train="frozen",
        image_size=image_size,
        device=device,
        seed=seed,
        weights=Path(weights).expanduser() if weights else None,
    )
    flags = Sources(
        source=before,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        bands=bands,
        cache_dir=cache_dir,
    )
    first = with_digests(listed(before, flags, observer), observer)
    others = [source for source in (after, test) if source is not None]
    manifests = [first, *(read_beside(first, source, flags, observer) for source in others)]

    from cleanlab_cs.pipeline.embed_together import embed_together

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        features, representative, similar, (old, new, *trusted) = embed_together(
            manifests, settings, cache_folder(cache_dir), Path(work), observer
        )
    with observer.task("Comparing", 1) as advance:
        judge = next(iter(trusted), None)
        result = evaluation.compare(features, representative, old, new, judge, seed, similar)
        advance(1)
    return result
