"""From a dataset that has been read to a finished run, top to bottom. Every rank runs this."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from cleanlab_cs import __version__, workspace
from cleanlab_cs.api.steps import concluding, learning, preparing
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError
from cleanlab_cs.models.backbones import thorough_backbone
from cleanlab_cs.models.devices import choose_device
from cleanlab_cs.progress import Observer, Stopwatch
from cleanlab_cs.run import Run
from cleanlab_cs.settings import Settings
from cleanlab_cs.training import ranks


def run_audit(
    manifest: Manifest,
    test_set: Manifest | None,
    settings: Settings,
    out: Path | None,
    cache: Path,
    watch: Stopwatch,
    observer: Observer,
) -> Run:
    with ranks.joined(choose_device(settings.device)) as device:
        settings, backbone = preparing.resolve(settings, device)
        larger = thorough_backbone(backbone, device.type == "cpu") if settings.thorough else None
        place = f"{ranks.count()} {device.type} ranks" if ranks.count() > 1 else f"the {device}"
        observer.notice(
            f"{settings.method} on {backbone.name} ({settings.train}, {backbone.size} px), "
            f"on {place}."
        )
        job = _job(manifest, test_set, settings) | {"the weights": backbone.digest()}
        with _claim(out, job, observer) as (folder, work):
            data = preparing.embed(manifest, settings, backbone, cache, work, observer, larger)
            del larger  # training needs the memory, on a GPU above all
            watch.lap("embedding")
            learnt = learning.learn(data, test_set, settings, work, observer)
            readout = concluding.read(learnt, settings)
            accuracy = concluding.test(test_set, learnt, observer) if test_set else None
            watch.lap("training")

            def conclude() -> Run:
                findings = concluding.examine(learnt, readout, observer)
                watch.lap("verdicts")
                return concluding.write(
                    folder, learnt, findings, accuracy, settings, watch, observer
                )

            return ranks.by_first(conclude)


def _job(manifest: Manifest, test_set: Manifest | None, settings: Settings) -> workspace.Job:
    def digest(images: Manifest) -> str:
        return str(pd.util.hash_pandas_object(images.rows).sum())

    flags = {f"--{name.replace('_', '-')}": value for name, value in asdict(settings).items()}
    del flags["--weights"], flags["--tuning"]
    return flags | {
        "the source": str(manifest.source),
        "the images or labels": digest(manifest),
        "--recipe": repr(sorted(settings.tuning.items())),
        "--test": test_set and digest(test_set),
        "nlclean's version": __version__,
    }


@contextmanager
def _claim(out: Path | None, job: workspace.Job, observer: Observer) -> Iterator[tuple[Path, Path]]:
    """The run's folder, which is the first rank's alone, and this rank's own scratch space."""
    if len(set(ranks.from_each(job["the images or labels"]))) > 1:
        raise InputError("The ranks see different images or labels. Give them all the same data.")
    with ExitStack() as stack:
        folder = ranks.by_first(lambda: stack.enter_context(workspace.claim(out, job, observer)))
        if ranks.index() == 0:
            yield folder, folder / workspace.WORK
        else:
            yield folder, Path(stack.enter_context(tempfile.TemporaryDirectory()))
