"""A finished run: the folder that `audit` writes and every later command reads."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs import reference as references
from cleanlab_cs.arguments import checked
from cleanlab_cs.cleaning.answers.known_boxes import KnownBoxes
from cleanlab_cs.cleaning.rows import rows_of
from cleanlab_cs.dataset.boxes.annotations import Boxes
from cleanlab_cs.dataset.manifest import Manifest, SourceDetails
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, as_place, is_url
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.tags.table import Tags
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.reports import migration
from cleanlab_cs.reports.columns import source_names

FORMAT_VERSION = 3
RUNS_FOLDER = Path("nlclean-runs")

SUMMARY = "summary.json"  # written last: a run that has it is finished
REPORT_CSV, REPORT_PARQUET, REPORT_HTML = "report.csv", "report.parquet", "report.html"
EMBEDDINGS, FEATURES, FILES = "embeddings.npy", "features.npy", "files.parquet"
MODEL, DECISIONS = "model.safetensors", "decisions.jsonl"
STYLE_MODEL, EPOCHS = "style.safetensors", "epochs.csv"
ANNOTATORS_CSV, ANNOTATORS_PARQUET = "annotators.csv", "annotators.parquet"
TAGS_CSV, TAGS_PARQUET, SOURCE_TAGS = "tags.csv", "tags.parquet", "source-tags.parquet"
BOXES_CSV, BOXES_PARQUET, SOURCE_BOXES = "boxes.csv", "boxes.parquet", "source-boxes"
SUMMARY_MARKDOWN, GATE = "summary.md", "gate.json"


class Run:
    @checked
    def __init__(self, folder: str | Path, root: str | Path | None = None) -> None:
        """`root` is where the images are now, if they have moved."""
        self.folder = Path(folder).expanduser()
        if not (self.folder / SUMMARY).is_file():
            started = self.folder.is_dir() and any(self.folder.glob(".work"))
            fix = "Repeat its audit command to finish it." if started else "Check the path."
            raise InputError(f"{self.folder} is not a finished run: it has no {SUMMARY}. {fix}")
        stored = self._read(SUMMARY, lambda file: json.loads(file.read_bytes()))
        version: Any = stored.get("format_version") if isinstance(stored, dict) else None
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.folder} has format version {version}, and this nlclean reads versions "
                f"up to {FORMAT_VERSION}. Upgrade nlclean, or audit again."
            )
        self.summary = migration.migrated_summary(stored)
        self.missing_verdicts = migration.MISSING_VERDICTS.get(version, [])
        place = as_place(root) if root else self.summary["root"]
        self.root: Place = place if is_url(place) else (self.folder / place).resolve()
        self.reading = SourceDetails(**self.summary["reading"])

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def classes(self) -> list[str]:
        """The classes that the model knows."""
        return list(self.summary["classes"])

    @property
    def outputs(self) -> list[str]:
        """The classes or the tags that the model gives a probability."""
        return self.classes or list((self.summary["tags"] or {}).get("judged", ()))

    @cached_property
    def tag_names(self) -> list[str]:
        """With `--tags`, every tag in the dataset, including those too rare to judge."""
        return list((self.summary["tags"] or {}).get("by_tag", ()))

    @cached_property
    def box_names(self) -> list[str]:
        """With `--boxes`, every class that a box may have."""
        return list(about["form"]["names"]) if (about := self.summary["boxes"]) else []

    @cached_property
    def labels(self) -> list[str]:
        """Every label in the dataset, including those of classes too small to judge."""
        seen = {*self.report["given_label"].unique(), *self.report["original_label"].unique()}
        seen |= set((self.summary["reference"] or {}).get("labels", ()))
        return sorted((seen | set(self.classes)) - {""})

    @cached_property
    def report(self) -> pd.DataFrame:
        """One row for every input image, most suspect first."""
        return self._tables[0]

    @property
    def source_columns(self) -> pd.DataFrame:
        """The source's columns other than path, label and split, under the source's own names."""
        stored = self.summary["source_columns"]
        # A column that the report has gained since this run may have taken a stored name.
        in_report = source_names(stored.values()).values()
        return self.report[list(in_report)].set_axis(list(stored), axis=1)

    @cached_property
    def files(self) -> pd.DataFrame:
        """What later commands need to know about each row of the report.

        file, digest  where the image is under `root`, and the hash of its content
        source_row    its position in the source, which identifies it
        copy_rank     0 for the file of a duplicate group to keep, then 1, 2 and so on
        answer        what `audit --decisions` was told: label, drop, off-topic, or ""
        kept          the other questions that were answered in its favour, joined by spaces
        sure_*        whether each verdict is sure enough for `clean` to act on
        copy_of, relative  its copy, and its copy or relative, among the reference's rows, or -1
        established   whether the reference has its class, or the one that its label misspells
        respelt       that class, if the label is misspelt
        tags          with `--tags`, its `ImageTags` as JSON
        boxes         with `--boxes`, its `ImageBoxes` as JSON
        """
        return self._tables[1]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The columns of `report` and `files` that a plan is made from."""
        return rows_of(self.report, self.files)

    @cached_property
    def _tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        report, files = (self._read(name, pd.read_parquet) for name in (REPORT_PARQUET, FILES))
        return migration.migrated_tables(self.summary, report, files)

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The first network's content factors, indexed by the report's `embedding_row`."""
        return self._read(EMBEDDINGS, lambda file: np.load(file, mmap_mode="r"))

    @cached_property
    def features(self) -> np.ndarray:
        """The backbone's features as unit vectors, by `embedding_row`."""
        return self._read(FEATURES, lambda file: np.load(file, mmap_mode="r"))

    @cached_property
    def store(self) -> ImageStore:
        """The images, by row of the report."""
        files = Files(self.summary["cache_dir"], self.reading.archive_encoding, of_a_run=True)
        return ImageStore(self.root, self.files["file"].tolist(), files, tuple(self.reading.bands))

    @cached_property
    def annotators(self) -> pd.DataFrame | None:
        """With `--annotators`, the table of annotators.csv."""
        return self._read(ANNOTATORS_PARQUET, pd.read_parquet) if self.summary["votes"] else None

    @cached_property
    def tags(self) -> pd.DataFrame | None:
        """With `--tags`, the table of tags.csv, and each line's `row` of the report."""
        return self._read(TAGS_PARQUET, pd.read_parquet) if self.tag_names else None

    @cached_property
    def source_tags(self) -> Tags | None:
        """With `--tags`, those of the source, by `source_row`."""
        about = self.summary["tags"]
        return about and self._read(SOURCE_TAGS, lambda file: Tags.load(file, about["form"]))

    @cached_property
    def boxes(self) -> pd.DataFrame | None:
        """With `--boxes`, the table of boxes.csv, and each line's `row` of the report."""
        return self._read(BOXES_PARQUET, pd.read_parquet) if self.box_names else None

    @cached_property
    def known_boxes(self) -> KnownBoxes | None:
        if self.boxes is None:
            return None
        sizes = self.report[["width", "height"]].to_numpy(float, na_value=np.nan)
        return KnownBoxes(self.boxes, sizes, self.box_names, self.summary["boxes"]["can_be_drawn"])

    @cached_property
    def source_boxes(self) -> Boxes | None:
        """With `--boxes`, the source's annotations, by `source_row`."""
        about = self.summary["boxes"]
        return about and self._read(SOURCE_BOXES, lambda folder: Boxes.load(folder, about["form"]))

    @property
    def sheets(self) -> dict[Path, str | None]:
        """The run's tables that a person may type answers into, and their digests as written."""
        digests = {REPORT_CSV: self.summary["report_digest"]}
        digests |= {TAGS_CSV: self.summary["tags"]["digest"]} if self.tag_names else {}
        digests |= {BOXES_CSV: self.summary["boxes"]["digest"]} if self.box_names else {}
        return {self.folder / name: digest for name, digest in digests.items()}

    @cached_property
    def reference(self) -> Manifest | None:
        """With `--against`, the dataset that the batch was judged by."""
        if not (about := self.summary["reference"]):
            return None
        table = self._read(references.ROWS, pd.read_parquet)
        return references.restored(table, about, self.store.files)

    @cached_property
    def reference_examples(self) -> dict[str, np.ndarray]:
        """Some `rows` of the reference, and their `features`."""
        return self._read(references.EXAMPLES, lambda file: dict(np.load(file)))

    @property
    def gate(self) -> dict[str, Any] | None:
        """The result of the last `--fail-on` or `--fail-above`, with its `passed` and `share`."""
        return atomic.read_json(self.folder / GATE, {}) or None

    def image(self, row: int) -> Place:
        """Where the image of a row of the report is."""
        return self.store.location(row)

    def require_labels(self, what: str) -> None:
        if not self.classes:
            flag = "--tags" if self.tag_names else "--boxes" if self.box_names else "--no-labels"
            raise InputError(
                f"{self.folder} was audited with {flag}, so it has no {what}. Audit a dataset with "
                "one label for each image."
            )

    def require_classifier(self) -> None:
        if not self.outputs:
            self.require_labels("classifier")
        if self.summary["reference"]:
            raise InputError(
                f"{self.folder} was audited with --against, which trains no classifier. For a "
                "model of the old and the new images, give --model model.onnx to clean or apply."
            )
        if name := self.summary["settings"]["embeddings"]:
            raise InputError(
                f"{self.folder} was audited with --embeddings {name}. The network that made them "
                "is yours, so the run has no classifier of images. Audit without that flag."
            )

    def shown(self, label: str) -> str:
        """The label's name from `--names`, or else the label itself."""
        return str(self.summary["class_names"].get(label, label))

    def require_images(self) -> None:
        rows = np.flatnonzero(self.report["embedding_row"].notna())[:20]
        if not any(map(self.store.exists, rows)):
            raise InputError(
                f"The run's images are not under {self.root}. Tried {self.image(rows[0])}. "
                "Pass the folder that holds them now as --root."
            )

    def _read(self, name: str, read: Any) -> Any:
        try:
            return read(self.folder / name)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{self.folder / name} is missing or damaged. Copy the run again, or audit again."
            ) from error


@checked
def open_run(
    run: Run | str | Path | None = None,
    *,
    root: str | Path | None = None,
    observer: Observer = LOG,
) -> Run:
    """Open the run in the folder `run`, or else the newest finished one in `./nlclean-runs`.

    `root` is where the images are now, if they have moved since the audit.
    """
    if isinstance(run, Run):
        return Run(run.folder, root) if root else run
    if run is None:
        finished = list(RUNS_FOLDER.glob(f"*/{SUMMARY}"))
        if not finished:
            raise InputError(
                f"No finished run under ./{RUNS_FOLDER}. Run nlclean clean or nlclean audit first, "
                "or pass --run."
            )
        run = max(finished, key=lambda file: (file.stat().st_mtime_ns, file)).parent
        observer.notice(f"Using the newest run, {run}.")
    return Run(run, root)
