"""After training: the verdicts, and the run's files."""

import importlib.metadata
import json
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import __version__, atomic, run
from cleanlab_cs.api.steps.learning import Learnt
from cleanlab_cs.api.steps.preparing import NEIGHBOURS
from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.methods.cs_isolate import CSIsolate
from cleanlab_cs.methods.readout import Readout, read_out
from cleanlab_cs.methods.table import method_for
from cleanlab_cs.models.storage import save_classifier, save_weights
from cleanlab_cs.progress import Observer, Stopwatch
from cleanlab_cs.review.html_report import write_html_report
from cleanlab_cs.review.report import Findings, build_report, write_report
from cleanlab_cs.review.summary import summarise
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.errors import Evidence, candidate_count, judge
from cleanlab_cs.verdicts.neighbours import nearest
from cleanlab_cs.verdicts.outliers import outlier_scores


def read(learnt: Learnt, settings: Settings) -> Readout:
    selection = method_for(settings.method, learnt.training.recipe).selection
    given = _given(learnt)
    return read_out(learnt.training, selection, given, candidate_count(len(given)))


def examine(learnt: Learnt, readout: Readout, observer: Observer) -> Findings:
    data, training = learnt.data, learnt.training
    labels = training.labels.numpy()
    with observer.task("Judging labels", 1) as advance:
        evidence = Evidence(
            unit=data.unit if learnt.unit is None else learnt.unit,
            neighbours=data.neighbours if learnt.unit is None else nearest(learnt.unit, NEIGHBOURS),
            original=data.original,
            given=_given(learnt),
            confirmed=np.where(training.trusted.numpy(), labels, -1),
            candidates=readout.candidates,
            network_scores=readout.scores,
            classes=len(data.classes),
        )
        verdicts = judge(evidence)
        believed = np.where(verdicts.error_probability <= 0.5, labels, verdicts.alternative)
        # Training draws strangers into some class, so they show best in pretrained features.
        view = evidence if "scratch" in learnt.histories else data
        outliers = outlier_scores(view.unit, view.neighbours, data.original, believed)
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


def test(manifest: Manifest, learnt: Learnt, observer: Observer) -> dict[str, Any]:
    """Accuracy on the trusted set."""
    data, rows = learnt.data, manifest.rows[manifest.present()]
    known = data.numbered(rows["label"]) >= 0
    seen = rows["digest"][known].isin(data.rows["digest"].iloc[learnt.pool]).sum()
    if seen:
        observer.notice(f"--test: the classifier learnt from {seen:,} of its images.")
    return {
        "images": int(known.sum()),
        "left_out": len(manifest.rows) - int(known.sum()),
        "also_trained_on": int(seen),
        **{name.removeprefix("test_"): v for name, v in learnt.training.examine().items()},
    }


def write(
    folder: Path,
    learnt: Learnt,
    findings: Findings,
    accuracy: dict[str, Any] | None,
    settings: Settings,
    watch: Stopwatch,
    observer: Observer,
) -> run.Run:
    data, first = learnt.data, learnt.training.learners[0]
    manifest, backbone = data.manifest, data.embedder.backbone
    report, files, source_columns = build_report(manifest, data.classes, findings)
    unit = data.unit if learnt.unit is None else learnt.unit
    write_report(folder, report, files, findings.content, unit, observer)
    save_classifier(first.classifier, backbone, folder / run.MODEL)
    if isinstance(first.term, CSIsolate):
        save_weights(first.term.state_dict(), folder / run.STYLE_MODEL)
    epochs = [
        {"stage": stage, "epoch": number, **figures}
        for stage, history in learnt.histories.items()
        for number, figures in enumerate(history, 1)
    ]
    atomic.write_text(folder / run.EPOCHS, pd.DataFrame(epochs).to_csv(index=False))
    splits = data.rows["split"].iloc[learnt.pool]
    summary = {
        "format_version": run.FORMAT_VERSION,
        "source": str(manifest.source),
        "root": str(manifest.root),
        "layout": "folders" if manifest.source.is_dir() else "manifest",
        "source_columns": source_columns,
        **summarise(report, data.classes, findings),
        "trained_on": {
            "images": len(splits),
            "splits": sorted(set(splits.unique()) - {""}),
            "held_out_labels": bool(held_out(splits).any()),
        },
        "test": accuracy,
        "settings": asdict(settings) | {"weights": settings.weights and settings.weights.name},
        "embedding": {
            "precision": data.embedder.engine.precision,
            "computed": data.embedded.computed,
            "cached": len(data.embedded.features) - data.embedded.computed,
            "licence": backbone.licence,
        },
        "recipe": asdict(learnt.training.recipe),
        "finetuning": learnt.finetuning,
        "epochs": epochs,
        "versions": _versions(),
    }
    write_html_report(folder / run.REPORT_HTML, summary, report, files, findings.content)
    watch.lap("writing")
    summary["timings"] = watch.laps
    atomic.write_text(folder / run.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))
    return run.Run(folder)


def _given(learnt: Learnt) -> np.ndarray:
    """Labels before review: mistakes that people put right best show how labels go wrong."""
    labels = learnt.training.labels.numpy()
    before = learnt.data.numbered(learnt.data.rows["original_label"])
    return np.where((before >= 0) & (labels >= 0), before, labels)


def _versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("torch", "timm", "numpy")}
    return {"nlclean": __version__, "python": platform.python_version(), **libraries}
