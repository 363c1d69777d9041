"""`export` writes a run's classifier as one ONNX file."""

from pathlib import Path

from cleanlab_cs.arguments import checked
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.pipeline import model_file
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.run import Run, open_run


@checked
def export(
    model: str | Path, *, run: Run | str | Path | None = None, observer: Observer = LOG
) -> Path:
    """Write the classifier of `run` (by default the newest) to the .onnx file `model`.

    The file is written only if ONNX Runtime and torch give the same answers. Its path is returned.
    """
    file = Path(model).expanduser()
    model_file.require_model_name(file)
    run = open_run(run, observer=observer)
    run.require_classifier()
    trained_on = run.summary["trained_on"]
    if trained_on["held_out_labels"]:
        raise InputError(
            f"{run.folder} has no training split, so its classifier learnt from "
            f"{some(trained_on['splits'])}. Audit a dataset that includes one, and export that."
        )
    classifier, learnt = model_file.stored_classifier(run), model_file.rows_learnt_in_audit(run)
    model_file.write_onnx(run, classifier, run.outputs, learnt, file, observer)
    return file
