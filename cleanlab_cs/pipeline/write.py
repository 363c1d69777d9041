"""Writing: the run's files, with `summary.json` last."""

import importlib.metadata
import json
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from cleanlab_cs import __version__, atomic, reference, run
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.dataset.writing import usual_suffix
from cleanlab_cs.embedding.thumbnails import Thumbnails
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.storage import save_weights
from cleanlab_cs.pipeline import fit_tags
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.finish import FinalModel
from cleanlab_cs.pipeline.train import TrainResult
from cleanlab_cs.progress import Observer, Stopwatch
from cleanlab_cs.reports import annotators, boxes, gate, tags
from cleanlab_cs.reports.box_pictures import BoxPictures
from cleanlab_cs.reports.box_table import box_table
from cleanlab_cs.reports.findings import BatchFindings, Findings
from cleanlab_cs.reports.html_report import Extras, write_html_report
from cleanlab_cs.reports.report import build_report, write_report
from cleanlab_cs.reports.summary import summarise
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe import with_aliases


def write(
    folder: Path,
    data: EmbeddedDataset,
    backbone: Backbone | None,
    trained: TrainResult | None,
    model: FinalModel | None,
    findings: Findings,
    names: dict[str, str],
    settings: Settings,
    request: str,
    cache: Path,
    watch: Stopwatch,
    observer: Observer,
) -> run.Run:
    manifest, embeddings, batch = data.manifest, data.embeddings, findings.batch
    with ThreadPoolExecutor(1) as beside:  # the weights mostly wait for the disk
        training = beside.submit(_write_training, folder, data, backbone, trained, model)
        answers = model.answers if model else batch.predicted if batch else None
        of_boxes = box_table(manifest, findings.boxes) if findings.boxes else None
        report, files, source_columns = build_report(
            manifest, data.classes, findings, answers, names, of_boxes
        )
        write_report(folder, report, files, findings, observer)
    people, about_votes = _write_annotators(folder, data, findings, observer)
    summary = {
        "format_version": run.FORMAT_VERSION,
        "request": request,
        "source": str(manifest.source),
        "root": str(manifest.root),
        "layout": manifest.layout,
        "reading": asdict(manifest.reading),
        "cache_dir": str(manifest.files.cache),
        "class_names": names,
        "source_columns": source_columns,
        "report_digest": file_digest(folder / run.REPORT_CSV),
        "source_digest": manifest.source_digest(),
        **summarise(report, data.classes, findings, names),
        **training.result(),
        "votes": about_votes,
        "tags": None,
        "boxes": None,
        "output_suffix": usual_suffix(manifest),
        "reference": batch and _write_reference(folder, batch, settings),
        "settings": asdict(settings)
        | {
            "weights": settings.weights and settings.weights.name,
            "embeddings": settings.embeddings and settings.embeddings.name,
            "predictions": settings.predictions and settings.predictions.name,
            "tuning": with_aliases(settings.tuning),
        },
        "embedding": {
            "precision": embeddings.precision,
            "middle_blocks": data.mixer is not None,
            "computed": embeddings.computed,
            "cached": max(0, len(embeddings.features) - embeddings.computed),
            "licence": backbone and backbone.licence,
        },
        "versions": _versions(),
    }
    tag_table = None
    if found := findings.tags:
        tag_table = tags.tag_table(found, report, files)
        summary["tags"] = tags.write_tags(folder, manifest, found, tag_table, observer)
        summary["trained_on"] = _trained_on(data, found.train_rows)
        summary["warnings"] += tags.warnings(found)
        if backbone:
            classifier = fit_tags.of_audit(backbone, embeddings, found, observer)
            save_weights(classifier.state_dict(), folder / run.MODEL, backbone)
    images = manifest.images().take(files["source_row"])
    pictures: Callable[[int], Image] = Thumbnails(images, images.item_keys(files["digest"]), cache)
    extras = Extras(findings.content, people, batch.reference if batch else None, files, tag_table)
    if findings.boxes:
        table = boxes.by_report_row(of_boxes, report, files)
        about = boxes.write_boxes(folder, manifest, findings.boxes, table, report, observer)
        summary["boxes"], pictures = about, (drawn := BoxPictures(images, table))
        summary["warnings"] += boxes.warnings(manifest, findings.boxes)
        extras = extras._replace(boxes=boxes.for_the_page(about, table, drawn))
    write_html_report(folder / run.REPORT_HTML, summary, report, pictures, extras)
    gate.write_markdown(folder, summary, report)
    watch.lap("writing")
    summary["timings"] = watch.laps
    atomic.write_text(folder / run.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))
    return run.Run(folder)


def _write_annotators(
    folder: Path, data: EmbeddedDataset, findings: Findings, observer: Observer
) -> tuple[pd.DataFrame | None, dict[str, Any] | None]:
    """Their table, and the summary's part about them."""
    if (cast := data.manifest.votes) is None or not (data.votes and findings.labels):
        return None, None
    table = annotators.annotator_table(cast, data.votes, findings.labels.verdicts, data.classes)
    write_for_people(table, folder / run.ANNOTATORS_CSV, observer)
    with atomic.writing(folder / run.ANNOTATORS_PARQUET) as scratch:
        table.to_parquet(scratch, index=False)
    return table, annotators.described(table, cast)


def _write_reference(folder: Path, batch: BatchFindings, settings: Settings) -> dict[str, Any]:
    about = reference.store(folder, batch.reference, batch.example_rows, batch.example_features)
    # The run holds no backbone, so `--model` has to load it again.
    return about | {"weights": settings.weights and str(settings.weights.resolve())}


def _write_training(
    folder: Path,
    data: EmbeddedDataset,
    backbone: Backbone | None,
    trained: TrainResult | None,
    model: FinalModel | None,
) -> dict[str, Any]:
    """The weights and the epochs' figures. It returns the summary's part about them."""
    trained_on = _trained_on(data, trained.pool if trained else np.zeros(0, int))
    if trained is None or model is None:
        return {
            "trained_on": trained_on,
            "test": None,
            "quality": None,
            "recipe": {},
            "finetuning": None,
            "epochs": [],
        }
    save_weights(model.weights, folder / run.MODEL, backbone)
    if trained.first.style_weights:
        save_weights(trained.first.style_weights, folder / run.STYLE_MODEL)
    epochs = [
        {"stage": stage, "epoch": number, **figures}
        for stage, history in trained.history.items()
        for number, figures in enumerate(history, 1)
    ]
    atomic.write_text(folder / run.EPOCHS, pd.DataFrame(epochs).to_csv(index=False))
    return {
        "trained_on": trained_on,
        "test": model.test,
        "quality": model.quality,
        "recipe": with_aliases(trained.first.recipe.values()),
        "finetuning": trained.finetuning,
        "epochs": epochs,
    }


def _trained_on(data: EmbeddedDataset, rows: np.ndarray) -> dict[str, Any]:
    splits = data.rows["split"].iloc[rows]
    return {
        "images": len(splits),
        "splits": sorted(set(splits.unique()) - {""}),
        "held_out_labels": bool(held_out(splits).any()),
    }


def _versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("torch", "timm", "numpy")}
    return {"nlclean": __version__, "python": platform.python_version(), **libraries}
