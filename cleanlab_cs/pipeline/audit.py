"""An audit, top to bottom. Each stage takes values and returns a new one. Every rank runs this."""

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
    request = request_of(datasets, settings)
    watch.lap("reading")

    # Only now, so that bad input need not wait for torch.
    from cleanlab_cs.models import devices, ranks
    from cleanlab_cs.pipeline import setup

    with ranks.joined(devices.choose_device(settings.device, observer)) as device:
        settings, backbone = setup.resolve(settings, device)
        cache = machine_folder(cache, ranks.own_machine())
        extras = setup.extra_models(settings, backbone, cache)
        observer.notice(setup.describe(settings))
        with setup.claim(place, setup.job(datasets, settings, backbone), observer) as folders:
            # In a function, so that no array is still mapped when its scratch file is deleted.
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
    from cleanlab_cs.models import ranks
    from cleanlab_cs.pipeline import embed, finish, first_ranking, judge, screen, train, write
    from cleanlab_cs.pipeline.look_closer import hasty_errors, larger_if_noisy, look_closer
    from cleanlab_cs.pipeline.mix_features import mix_features

    manifest, test_set, names, given = datasets
    if given is not None:
        data = embed.with_features(manifest, given, settings, work, observer)
    else:
        assert backbone is not None
        test = None if settings.pretrain else test_set
        data = embed.embed(manifest, test, settings, backbone, cache, work, observer)
    watch.lap("embedding")

    history = {}
    if backbone and settings.pretrain:
        backbone, history["dino"] = train.pretrain(data, backbone, settings, work, observer)
        # These weights exist only in this run, so they stay out of the shared cache.
        own = work / "cache", work / "dino"
        data = embed.embed(data.manifest, test_set, settings, backbone, *own, observer)
    screened = ranks.on_rank_zero(
        lambda: screen.screen(data, settings, extras.reader, names.texts, cache, observer)
    )
    extras.reader = None
    if not settings.no_labels and settings.train != "scratch":
        data, screened = mix_features(data, screened, work, observer)
        if first_ranking.is_wanted(data, settings):
            hasty = ranks.on_rank_zero(lambda: first_ranking.hasty_verdicts(data, screened))
            ranks.on_rank_zero(lambda: first_ranking.show(data, screened, hasty, folder, observer))
            if backbone and (extras.larger or settings.thorough_if_noisy):
                error = hasty_errors(data, screened, hasty)
                extras.larger = extras.larger or larger_if_noisy(
                    data, error, backbone, settings, observer
                )
            if extras.larger:
                data = look_closer(
                    data, screened, error, extras.larger, settings, cache, work, observer
                )
    extras.larger = None
    watch.lap("screening")

    trained = None
    if not settings.no_labels:
        trained = train.train(data, screened, backbone, settings, history, work, observer)
    watch.lap("training")

    def conclude() -> Run:
        findings = judge.judge(data, screened, trained, observer)
        watch.lap("verdicts")
        finished = None
        if trained and findings.labels:
            finished = finish.finish(data, screened, trained, findings.labels.verdicts, observer)
        watch.lap("final head")
        results = data, backbone, trained, finished, findings
        return write.write(folder, *results, names.shown, settings, request, cache, watch, observer)

    return ranks.on_rank_zero(conclude)
