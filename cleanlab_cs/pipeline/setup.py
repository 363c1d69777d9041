"""Before any long work: the settings that were left open, and the run's folder."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from joblib import cpu_count

from cleanlab_cs import workspace
from cleanlab_cs.embedding.text_image import TextImageModel
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone, load_backbone, random_backbone, thorough_backbone
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.pipeline.read import Datasets, job_of
from cleanlab_cs.pipeline.screen import reader_of_names
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import BOX_IMAGE_SIZE, DEFAULT_BACKBONE, SCRATCH_BACKBONE, Settings


def resolve(
    settings: Settings, device: torch.device, is_batch: bool = False
) -> tuple[Settings, Backbone | None]:
    """Settings with nothing left to choose, and their backbone, if they need one."""
    torch.set_num_threads(min(torch.get_num_threads(), cpu_count()))
    if settings.embeddings:
        return replace(settings, device=str(device), train="frozen"), None
    on_cpu, depth = device.type == "cpu", settings.train
    if depth == "auto":
        trains = settings.has_classes and not is_batch
        depth = "finetune" if device.type == "cuda" and trains else "frozen"
    if depth == "scratch":
        name = settings.backbone or SCRATCH_BACKBONE
        backbone = random_backbone(name, settings.image_size, settings.seed, on_cpu)
    else:
        name = settings.backbone or DEFAULT_BACKBONE
        # With boxes the size is that of the patches' backbone, and files are judged at the usual.
        size = settings.image_size if not settings.boxes or "dinov2" not in name else None
        backbone = load_backbone(name, size, settings.weights, on_cpu)
    chosen = replace(
        settings,
        device=str(device),
        train=depth,
        backbone=name,
        image_size=(settings.image_size or BOX_IMAGE_SIZE) if settings.boxes else backbone.size,
        auto_depth=settings.train == "auto",
    )
    return chosen, backbone


@dataclass
class ExtraModels:
    """These load early, so a failed download shows at once, and are freed before training."""

    larger: Backbone | None  # for `--thorough`
    reader: TextImageModel | None  # for `--use-names`
    patches: PatchMaps | None  # for `--boxes`


def extra_models(settings: Settings, backbone: Backbone | None, cache: Path) -> ExtraModels:
    on_cpu = settings.device == "cpu"
    larger = thorough_backbone(backbone, on_cpu) if backbone and settings.thorough else None
    patches = None
    if backbone and settings.boxes:
        size, weights = settings.image_size, settings.weights
        patches = PatchMaps(load_backbone(backbone.name, size, weights, on_cpu))
    return ExtraModels(larger, reader_of_names(settings, cache), patches)


def describe(settings: Settings, is_batch: bool) -> str:
    place = "the CPU" if settings.device == "cpu" else f"the GPU ({settings.device})"
    if ranks.count() > 1:
        place = f"{ranks.count()} {torch.device(settings.device).type} ranks"
    if settings.tags:
        features = settings.embeddings or f"{settings.backbone} at {settings.image_size} px"
        return (
            f"Auditing tags on {place}, with {features}. No network is trained, since "
            "CS-Isolate-DM and InstanceGM assume one class for each image."
        )
    if settings.embeddings:
        return f"Auditing the features in {settings.embeddings} with {settings.method} on {place}."
    if not settings.has_classes or is_batch:
        what = " boxes" * settings.boxes
        return f"Auditing{what} on {place}, with {settings.backbone} at {settings.image_size} px."
    return (
        f"Auditing on {place}, with the method {settings.method} and the backbone "
        f"{settings.backbone} ({settings.train}, {settings.image_size} px)."
    )


def job(datasets: Datasets, settings: Settings, backbone: Backbone | None) -> workspace.Job:
    return job_of(datasets, settings) | {"the weights": backbone and backbone.digest()}


@contextmanager
def claim(
    place: workspace.RunPlace, job: workspace.Job, observer: Observer
) -> Iterator[tuple[Path, Path]]:
    """The run's folder, which is the first rank's alone, and this rank's own scratch space."""
    if len(set(ranks.all_gather_object(job["the images or labels"]))) > 1:
        raise InputError("The ranks see different images or labels. Give them all the same data.")
    with ExitStack() as stack:
        folder = ranks.on_rank_zero(
            lambda: stack.enter_context(workspace.claim(place, job, observer))
        )
        if ranks.index() == 0:
            yield folder, folder / workspace.WORK
        else:
            yield folder, Path(stack.enter_context(tempfile.TemporaryDirectory()))
