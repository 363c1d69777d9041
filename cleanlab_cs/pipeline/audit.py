"""An audit, top to bottom. Each stage takes values and returns a new one. Every rank runs this."""

from functools import partial
from pathlib import Path

from cleanlab_cs.pipeline.read import Sources, read
from cleanlab_cs.progress import Observer, Stopwatch
from cleanlab_cs.run import Run
from cleanlab_cs.settings import Settings


def run_audit(
    sources: Sources, settings: Settings, out: Path | None, cache: Path, observer: Observer
) -> Run:
    watch = Stopwatch()
    manifest, test_set, names, given = datasets = read(sources, settings, out, observer)
    watch.lap("reading")

    # Only now, so that bad input need not wait for torch.
    from cleanlab_cs.models import backbones, devices, ranks
    from cleanlab_cs.pipeline import embed, finish, judge, screen, setup, train, write

    with ranks.joined(devices.choose_device(settings.device)) as device:
        settings, backbone = setup.resolve(settings, device)
        on_cpu = device.type == "cpu"
        larger = (
            backbones.thorough_backbone(backbone, on_cpu)
            if backbone and settings.thorough
            else None
        )
        reader = screen.reader_of_names(settings, cache)
        observer.notice(setup.describe(settings))
        job = setup.job(datasets, settings, backbone)
        with setup.claim(out, job, observer) as (folder, work):
            if given is not None:
                data = embed.with_features(manifest, given, settings, work, observer)
            else:
                assert backbone is not None
                first_test = None if settings.pretrain else test_set
                data = embed.embed(
                    manifest, first_test, settings, backbone, cache, work, observer, larger
                )
            del larger  # training needs the memory, on a GPU above all
            watch.lap("embedding")

            history = {}
            if backbone and settings.pretrain:
                backbone, history["dino"] = train.pretrain(data, backbone, settings, work, observer)
                # These weights exist only in this run, so they stay out of the shared cache.
                own = work / "cache", work / "dino"
                data = embed.embed(data.manifest, test_set, settings, backbone, *own, observer)
            screening = partial(screen.screen, data, settings, reader, names.texts, cache, observer)
            screened = ranks.on_rank_zero(screening)
            del reader, screening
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
                    verdicts = findings.labels.verdicts
                    finished = finish.finish(data, screened, trained, verdicts, observer)
                watch.lap("final head")
                return write.write(
                    folder,
                    data,
                    backbone,
                    trained,
                    finished,
                    findings,
                    names.shown,
                    settings,
                    watch,
                    observer,
                )

            return ranks.on_rank_zero(conclude)
