"""The steps of `audit` that need torch: each hands one layer's results to the next."""

import importlib.metadata
import json
import platform
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from cleanlab_cs import __version__, atomic, run
from cleanlab_cs.dataset.classes import settle_classes, trainable
from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.dataset.reading import usable_cores
from cleanlab_cs.errors import InputError
from cleanlab_cs.methods import stages
from cleanlab_cs.methods.readout import classify, read_out
from cleanlab_cs.models.backbones import Backbone, load_backbone
from cleanlab_cs.models.devices import choose_device
from cleanlab_cs.models.storage import save_classifier
from cleanlab_cs.progress import Observer, Stopwatch
from cleanlab_cs.review.html_report import write_html_report
from cleanlab_cs.review.report import Findings, build_report, write_report
from cleanlab_cs.review.summary import summarise
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.embedding import Embedded, Embedder
from cleanlab_cs.training.loop import Training
from cleanlab_cs.verdicts import duplicates
from cleanlab_cs.verdicts.errors import Evidence, candidate_count, judge
from cleanlab_cs.verdicts.neighbours import Neighbours, nearest, unit_features
from cleanlab_cs.verdicts.outliers import outlier_scores

_NEIGHBOURS = 20


@dataclass(frozen=True, kw_only=True)
class Data:
    """A dataset, embedded. `rows` and every array have one row for each readable image."""

    manifest: Manifest
    rows: pd.DataFrame
    classes: list[str]
    embedder: Embedder
    embedded: Embedded
    unit: np.ndarray
    neighbours: Neighbours
    original: np.ndarray

    def numbered(self, labels: pd.Series) -> np.ndarray:
        """Class indices, and -1 for any other label."""
        return pd.Index(self.classes).get_indexer(labels).astype(np.int64)


def resolve(settings: Settings, observer: Observer) -> tuple[Settings, Backbone]:
    """Settings with nothing left to choose, and their backbone."""
    device = choose_device(settings.device)
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    on_cpu = device.type == "cpu"
    backbone = load_backbone(settings.backbone, settings.image_size, settings.weights, on_cpu)
    # Fine-tuning can lower the verdicts' quality, so it runs only when asked for.
    depth = "frozen" if settings.train == "auto" else settings.train
    observer.notice(
        f"{settings.method} on {backbone.name} ({depth}, {backbone.size} px), on the {device}."
    )
    return replace(settings, device=str(device), train=depth, image_size=backbone.size), backbone


def embed(
    manifest: Manifest,
    settings: Settings,
    backbone: Backbone,
    cache: Path,
    work: Path,
    observer: Observer,
) -> Data:
    """Images that fail to decode are marked in `manifest`."""
    device = torch.device(settings.device)
    embedder = Embedder(backbone, device, *_files_and_digests(manifest), cache, observer)
    embedded = embedder.embed(work / "images")
    _mark_failures(manifest, embedded)
    classes, rows = settle_classes(manifest), manifest.rows[manifest.present()]
    unit = unit_features(embedded.plain)
    if settings.thorough:
        size = backbone.size * 4 // 3
        larger = load_backbone(backbone.name, size, settings.weights, device.type == "cpu")
        again = Embedder(larger, device, *_files_and_digests(manifest), cache, observer)
        second = again.embed(work / "mirrored", "Looking again", mirrored=True)
        if second.failures:
            raise InputError(f"Images under {manifest.root} changed. Repeat the command.")
        unit = unit_features(embedded.plain + second.plain)
    with observer.task("Finding neighbours and copies", 1) as advance:
        neighbours = nearest(unit, _NEIGHBOURS)
        pixels = embedded.pixels[: len(rows)]
        original = duplicates.find_originals(rows["digest"].to_numpy(), neighbours, pixels)
        advance(1)
    return Data(
        manifest=manifest,
        rows=rows,
        classes=classes,
        embedder=embedder,
        embedded=embedded,
        unit=unit,
        neighbours=neighbours,
        original=original,
    )


def learn(data: Data, settings: Settings, work: Path, observer: Observer) -> Training:
    labels = data.numbered(data.rows["label"])
    allowed = np.flatnonzero(trainable(data.manifest)[data.rows.index])
    pool = duplicates.one_of_each(data.original, labels, allowed)
    trusted, backbone = data.rows["reviewed"].to_numpy() & (labels >= 0), data.embedder.backbone
    return stages.train(settings, backbone, data.embedded, labels, trusted, pool, work, observer)


def examine(data: Data, training: Training, observer: Observer) -> Findings:
    labels, before = data.numbered(data.rows["label"]), data.numbered(data.rows["original_label"])
    # The mistakes that people have put right are the best evidence of how labels go wrong.
    given = np.where((before >= 0) & (labels >= 0), before, labels)
    with observer.task("Judging labels", 1) as advance:
        readout = read_out(training, given, candidate_count(len(given)))
        evidence = Evidence(
            unit=data.unit,
            neighbours=data.neighbours,
            original=data.original,
            given=given,
            confirmed=np.where(training.trusted.numpy(), labels, -1),
            candidates=readout.candidates,
            network_scores=readout.scores,
            classes=len(data.classes),
        )
        verdicts = judge(evidence)
        believed = np.where(verdicts.error_probability <= 0.5, labels, verdicts.alternative)
        outliers = outlier_scores(data.unit, data.neighbours, data.original, believed)
        advance(1)
    return Findings(
        verdicts=verdicts,
        content=readout.content,
        model_class=readout.model_class,
        clean_probability=readout.clean_probability,
        confident=readout.confident,
        mixture=readout.mixture.described(),
        original=data.original,
        outlier_score=outliers,
    )


def test(
    manifest: Manifest, data: Data, training: Training, settings: Settings, work: Path
) -> dict[str, Any]:
    """Accuracy on a trusted set."""
    embedder = data.embedder.for_other(*_files_and_digests(manifest))
    embedded = embedder.embed(work / "test", "Embedding the test set")
    _mark_failures(manifest, embedded)
    rows = manifest.rows[manifest.present()]
    truth = data.numbered(rows["label"])
    if not (known := truth >= 0).any():
        raise InputError(
            f"--test {manifest.source} has no readable image. Run nlclean check on it."
        )
    inputs = stages.inputs_for(embedded, embedder.backbone, training.inputs.device, settings.train)
    alone, together = classify(training, inputs, len(rows))
    seen = rows["digest"][known].isin(data.rows["digest"].iloc[training.pool.numpy()]).sum()
    if seen:
        embedder.observer.notice(f"--test: the classifier learnt from {seen:,} of its images.")
    return {
        "images": int(known.sum()),
        "left_out": len(manifest.rows) - int(known.sum()),
        "also_trained_on": int(seen),
        "accuracy": float((alone == truth)[known].mean()),
        "accuracy_of_both_networks": float((together == truth)[known].mean()),
    }


def write(
    folder: Path,
    data: Data,
    training: Training,
    findings: Findings,
    accuracy: dict[str, Any] | None,
    settings: Settings,
    watch: Stopwatch,
    observer: Observer,
) -> None:
    manifest, backbone = data.manifest, data.embedder.backbone
    report, files, source_columns = build_report(manifest, data.classes, findings)
    write_report(folder, report, files, findings.content, data.unit, observer)
    save_classifier(training.learners[0].classifier, backbone, folder / run.MODEL)
    learnt = data.rows["split"].iloc[training.pool.numpy()]
    summary = {
        "format_version": run.FORMAT_VERSION,
        "source": str(manifest.source),
        "root": str(manifest.root),
        "layout": "folders" if manifest.source.is_dir() else "manifest",
        "source_columns": source_columns,
        **summarise(report, data.classes, findings),
        "trained_on": {
            "images": len(learnt),
            "splits": sorted(set(learnt.unique()) - {""}),
            "held_out_labels": bool(held_out(learnt).any()),
        },
        "test": accuracy,
        "settings": asdict(settings) | {"weights": settings.weights and settings.weights.name},
        "embedding": {
            "precision": data.embedder.engine.precision,
            "computed": data.embedded.computed,
            "cached": len(data.embedded.features) - data.embedded.computed,
            "licence": backbone.licence,
        },
        "recipe": asdict(training.recipe),
        "losses": training.history,
        "versions": versions(),
    }
    write_html_report(folder / run.REPORT_HTML, summary, report, files, findings.content)
    watch.lap("writing")
    summary["timings"] = watch.laps
    atomic.write_text(folder / run.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("torch", "timm", "numpy")}
    return {"nlclean": __version__, "python": platform.python_version(), **libraries}


def _files_and_digests(manifest: Manifest) -> tuple[list[str], list[str]]:
    present = manifest.present()
    files = [file for file, is_there in zip(manifest.files(), present, strict=True) if is_there]
    return files, manifest.rows["digest"][present].tolist()


def _mark_failures(manifest: Manifest, embedded: Embedded) -> None:
    rows = manifest.rows.index[manifest.present()][list(embedded.failures)]
    manifest.mark(rows, "unreadable", pd.Series(list(embedded.failures.values()), rows, dtype=str))
