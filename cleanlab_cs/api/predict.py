"""`predict` classifies images with an exported model."""

from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.source import BandsFlag, Source, read_source
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.destinations import check_output
from cleanlab_cs.errors import count
from cleanlab_cs.models.exported import ExportedModel
from cleanlab_cs.models.training_record import TrainingRecord
from cleanlab_cs.progress import LOG, Observer, tracked


@checked
def predict(
    model: str | Path,
    source: Source,
    *,
    out: str | Path | None = None,
    root: str | Path | None = None,
    path_column: str | None = None,
    archive_encoding: str | None = None,
    bands: BandsFlag = None,
    cache_dir: str | Path | None = None,
    observer: Observer = LOG,
) -> pd.DataFrame:
    """Classify the images of `source` with `model`, an ONNX file that nlclean wrote.

    `source` is anything that `audit` reads, or a single image, and needs no labels. The result,
    which is also written to the CSV file `out`, has a `path`, a `label` and a `probability` for
    each image. The last two are empty for an image that cannot be read. A model of tags gives
    the likely `tags` instead, and a column `probability_TAG` for each tag.
    """
    file = Path(model).expanduser()
    classifier = ExportedModel(file)
    manifest = read_source(
        source,
        root=root,
        path_column=path_column,
        archive_encoding=archive_encoding,
        bands=bands or classifier.bands,
        cache_dir=cache_dir,
        labelled=False,
        observer=observer,
    )
    if out:
        check_output(Path(out), [file, *manifest.inputs()], observer)

    store = manifest.images()

    def answer(row: tuple[int, bool, str]) -> tuple[dict[str, Any], str, str]:
        image, present, note = row
        if not present:
            return {}, note, ""
        try:
            digest = store.digest(image) if classifier.record else ""
            return classifier.answer(store.square(image, classifier.size)), "", digest
        except UnreadableImage as error:
            return {}, str(error), ""

    images = zip(range(len(store)), manifest.present(), manifest.rows["note"], strict=True)
    answers = list(tracked(in_threads(answer, images), len(store), "Predicting", observer))
    table = pd.DataFrame(answers, columns=["said", "note", "digest"])
    table.insert(0, "path", manifest.rows["path"])
    is_read = table["said"].map(bool)
    if len(lost := table[~is_read]):
        first = lost.iloc[0]
        observer.notice(
            f"No label for {count(len(lost), 'image')}, such as {first['path']!r}: {first['note']}."
        )
    if len(digests := table["digest"][is_read]):
        observer.notice(_how_many_learnt(file, classifier.record, digests))
    said = pd.DataFrame([classifier.no_answer | each for each in table["said"]])
    table = table[["path"]].join(said)
    if out:
        write_for_people(table, Path(out), observer)
    return table


def _how_many_learnt(file: Path, record: TrainingRecord | None, digests: pd.Series) -> str:
    if record is None:
        return (
            f"{file} does not record which images it learnt from, so some of these may be among "
            "them. Export it again to find out."
        )
    learnt, images = record.count_among(digests), count(len(digests), "image")
    if len(digests) == 1:
        return f"This image was {'' if learnt else 'not '}among those that the model learnt from."
    if not learnt:
        return f"All of these files are new to the model: it learnt from 0 of the {images} here."
    return (
        f"The model learnt from {learnt:,} of the {images} here, or from copies of them. "
        "Its answers on those do not show how it does on new images."
    )
