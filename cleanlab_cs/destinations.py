"""The check that a table which a command writes will not replace an input or a run's file."""

from collections.abc import Sequence
from pathlib import Path

from cleanlab_cs import run
from cleanlab_cs.dataset.decoding import SUFFIXES
from cleanlab_cs.dataset.storage.places import Place
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer

_OF_A_RUN = {
    *(
        run.SUMMARY,
        run.REPORT_CSV,
        run.REPORT_PARQUET,
        run.REPORT_HTML,
        run.EMBEDDINGS,
        run.FEATURES,
    ),
    *(
        run.FILES,
        run.MODEL,
        run.DECISIONS,
        run.STYLE_MODEL,
        run.EPOCHS,
        run.TAGS_CSV,
        run.BOXES_CSV,
    ),
}


def check_output(out: Path, places: Sequence[Place], observer: Observer) -> None:
    """Refuse `out` if it is among the input `places` or a run's files. Announce a replacement."""
    inputs = [place for place in places if isinstance(place, Path)]
    if out.exists() and any(file.exists() and out.samefile(file) for file in inputs):
        raise InputError(f"--out {out} is one of the inputs. Give another name.")
    if out.suffix.lower() in SUFFIXES:
        raise InputError(f"--out {out} is an image's name, but the result is a table. Use .csv.")
    if out.name.lower() in _OF_A_RUN and (out.parent / run.SUMMARY).exists():
        raise InputError(f"--out {out} is one of a run's own files. Give another name.")
    if out.is_file():
        if any(
            folder.is_dir() and out.resolve().is_relative_to(folder.resolve()) for folder in inputs
        ):
            raise InputError(f"--out {out} is one of the dataset's own files. Give another name.")
        observer.notice(f"Replacing {out}.")
