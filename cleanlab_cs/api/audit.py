"""`audit`: the flags become settings, and `pipeline/audit.py` does the rest."""

from collections.abc import Sequence
from pathlib import Path

from cleanlab_cs.arguments import checked
from cleanlab_cs.cache_folder import cache_folder
from cleanlab_cs.dataset.source import BandsFlag, Source
from cleanlab_cs.methods.table import DEFAULT_METHOD
from cleanlab_cs.pipeline.audit import run_audit
from cleanlab_cs.pipeline.read import Sources
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.run import Run
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe_files import with_recipe

StrPath = str | Path


@checked
def audit(
    source: Source,
    *,
    method: str = DEFAULT_METHOD,
    backbone: str | None = None,
    train: str = "auto",
    image_size: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    device: str = "auto",
    seed: int = 0,
    weights: StrPath | None = None,
    thorough: bool = False,
    recipe: StrPath | None = None,
    pretrain: str | None = None,
    pretrain_epochs: int | None = None,
    out: StrPath | None = None,
    cache_dir: StrPath | None = None,
    test: Source | None = None,
    root: StrPath | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    decisions: StrPath | Sequence[StrPath] | None = None,
    use_names: bool = False,
    names: StrPath | None = None,
    no_labels: bool = False,
    embeddings: StrPath | None = None,
    label_level: int | None = None,
    bands: BandsFlag = None,
    observer: Observer = LOG,
) -> Run:
    """Find wrong labels, off-topic pictures, duplicates and defects. Arguments are the flags."""
    settings = Settings(
        method=method.lower(),
        backbone=backbone,
        train=train.lower(),
        image_size=image_size,
        epochs=epochs,
        batch_size=batch_size,
        device=device,
        seed=seed,
        weights=Path(weights).expanduser() if weights else None,
        thorough=thorough,
        pretrain=pretrain and pretrain.lower(),
        pretrain_epochs=pretrain_epochs,
        use_names=use_names,
        no_labels=no_labels,
        embeddings=Path(embeddings).expanduser() if embeddings else None,
    )
    sources = Sources(
        source=source,
        test=test,
        root=root,
        path_column=path_column,
        label_column=label_column,
        decisions=decisions,
        names=names,
        label_level=label_level,
        bands=bands,
        cache_dir=cache_dir,
    )
    destination = Path(out).expanduser() if out else None
    settings = with_recipe(settings, recipe)
    return run_audit(sources, settings, destination, cache_folder(cache_dir), observer)
