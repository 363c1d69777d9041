"""`export`: a run's classifier as one ONNX file."""

import json
from pathlib import Path

from cleanlab_cs import __version__
from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset.decoding import BACKGROUND, RESIZE_RULE
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.run import MODEL, Run, open_run


@checked
def export(
    model: str | Path, *, run: Run | str | Path | None = None, observer: Observer = LOG
) -> Path:
    """Write the run's classifier to `model`, once ONNX Runtime and torch agree on it."""
    file = Path(model).expanduser()
    if file.suffix.lower() != ".onnx":
        raise InputError(f"{file} does not end in .onnx. Give a name such as model.onnx.")
    run = open_run(run, observer=observer)
    run.require_classifier()
    settings, trained_on = run.summary["settings"], run.summary["trained_on"]
    if trained_on["held_out_labels"]:
        raise InputError(
            f"{run.folder} has no training split, so its classifier learnt from "
            f"{some(trained_on['splits'])}. Audit a dataset that includes one, and export that."
        )

    from cleanlab_cs.models.export import export_onnx
    from cleanlab_cs.models.storage import load_classifier

    metadata = {
        "classes": json.dumps(run.classes),
        "image_size": str(settings["image_size"]),
        "resize": f"apply EXIF rotation; put transparency on {BACKGROUND}; {RESIZE_RULE}",
        "backbone": settings["backbone"],
        "backbone_licence": run.summary["embedding"]["licence"],
        "bands": ",".join(map(str, run.reading.bands)),
        "method": settings["method"],
        "nlclean": __version__,
    }
    with observer.task("Exporting", 1) as advance:
        classifier = load_classifier(
            run.folder / MODEL, settings["backbone"], settings["image_size"]
        )
        export_onnx(classifier, settings["image_size"], metadata, file)
        advance(1)
    return file
