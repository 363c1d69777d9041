"""An audit, top to bottom. docs/development.md describes the stages under the same names.

Each stage takes values and returns a new one. With several GPUs, every rank runs this code, but
a stage under `on_rank_zero` runs once, and its result is sent to all.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cleanlab_cs import workspace
from cleanlab_cs.embedding.cache import machine_folder
from cleanlab_cs.pipeline.read import Datasets, request_of
from cleanlab_cs.progress import Observer, Stopwatch
from cleanlab_cs.run import Run
from cleanlab_cs.settings import Settings

if TYPE_CHECKING:
    from cleanlab_cs.models.backbones import Backbone
    from cleanlab_cs.pipeline.setup import ExtraModels


def run_audit(
    datasets: Datasets,
    settings: Settings,
    place: workspace.RunPlace,
    cache: Path,
    watch: Stopwatch,
    observer: Observer,
) -> Run:
    """`datasets` come from `read.read`, the first stage."""
    watch.lap("reading")

    # Torch takes seconds to import, and a message about bad input should not wait for it.
    from cleanlab_cs.models import devices, ranks
    from cleanlab_cs.pipeline import read_once, setup

    with ranks.joined(devices.choose_device(settings.device, observer)) as device:
        is_batch, asked = datasets.reference is not None, settings
        settings, backbone = setup.resolve(settings, device, is_batch)
        cache = machine_folder(cache, ranks.own_machine())
        extras = setup.extra_models(settings, backbone, cache)
        observer.notice(setup.describe(settings, is_batch))
        datasets = read_once.hash_and_embed(datasets, settings, backbone, cache, observer)
        request = request_of(datasets, asked)
        with setup.claim(place, setup.job(datasets, settings, backbone), observer) as folders:
            # The stages have their own function so that their memory-mapped arrays are closed
            # before the scratch files are deleted.
            if is_batch and backbone:
                return _batch_stages(
                    datasets, settings, backbone, request, *folders, cache, watch, observer
                )
            return _stages(
                datasets, settings, backbone, extras, request, *folders, cache, watch, observer
            )


def _stages(
    datasets: Datasets,
    settings: Settings,
    backbone: "Backbone | None",
    extras: "ExtraModels",
    request: str,
    folder: Path,
    work: Path,
    cache: Path,
    watch: Stopwatch,
    observer: Observer,
) -> Run:
    from cleanlab_cs.models.ranks import on_rank_zero
    from cleanlab_cs.pipeline import (
        choose_features,
        embed,
        finish,
        first_ranking,
        judge,
        judge_boxes,
        screen,
        shortcuts,
        thorough,
        train,
        write,
    )

    manifest, test_set, names, users_features, *_ = datasets
    if users_features is not None:
        data = embed.with_features(manifest, users_features, settings, work, observer)
    else:
        assert backbone is not None
        test = None if settings.pretrain else test_set  # which waits for DINO's weights
        data = embed.embed(manifest, test, settings, backbone, cache, work, observer)
        data = data.with_computed(datasets.computed)
    watch.lap("embedding")

    history = {}
    if backbone and settings.pretrain:
        backbone, history["dino"] = train.pretrain(data, backbone, settings, work, observer)
        # These weights exist only in this run, so their features stay out of the shared cache.
        own = work / "cache", work / "dino"
        data = embed.embed(data.manifest, test_set, settings, backbone, *own, observer)

    issues = on_rank_zero(
        lambda: screen.screen(data, settings, extras.reader, names.texts, cache, observer)
    )
    extras.reader = None  # training needs the memory
    if settings.has_classes and settings.train != "scratch":
        data, issues = choose_features.choose(data, issues, observer)
        first_verdicts = on_rank_zero(
            lambda: first_ranking.rank(data, issues, settings, folder, observer)
        )
        if first_verdicts and backbone and (settings.thorough or settings.thorough_if_noisy):
            data = thorough.embed_again(
                data,
                issues,
                first_verdicts,
                backbone,
                extras.larger,
                settings,
                cache,
                work,
                observer,
            )
    extras.larger = None  # likewise
    watch.lap("screening")

    trained = None
    if settings.has_classes:
        trained = train.train(data, issues, backbone, settings, history, work, observer)
    watch.lap("training")

    def conclude() -> Run:
        findings = judge.judge(data, issues, trained, observer)
        if extras.patches:
            boxes = judge_boxes.judge(
                data, issues, extras.patches, datasets.predictions, settings, cache, observer
            )
            findings = replace(findings, boxes=boxes)
        if trained:
            findings = shortcuts.find(data, issues, trained.first, findings)
        watch.lap("verdicts")
        model = None
        if trained and findings.labels:
            model = finish.finish(data, issues, trained, findings.labels.verdicts, observer)
        watch.lap("final head")
        results = data, backbone, trained, model, findings
        return write.write(folder, *results, names.shown, settings, request, cache, watch, observer)

    return on_rank_zero(conclude)


def _batch_stages(
    datasets: Datasets,
    settings: Settings,
    backbone: "Backbone",
    request: str,
    folder: Path,
    work: Path,
    cache: Path,
    watch: Stopwatch,
    observer: Observer,
) -> Run:
    from cleanlab_cs.models.ranks import on_rank_zero
    from cleanlab_cs.pipeline import embed_batch, judge_batch, write

    assert datasets.reference is not None
    pair = datasets.manifest, datasets.reference
    data = embed_batch.embed(*pair, settings, backbone, cache, work, observer)
    watch.lap("embedding")

    def conclude() -> Run:
        findings = judge_batch.judge(data, cache, observer)
        watch.lap("verdicts")
        results, names = (data.new, backbone, None, None, findings), datasets.names.shown
        return write.write(folder, *results, names, settings, request, cache, watch, observer)

    return on_rank_zero(conclude)
