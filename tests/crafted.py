"""Runs written straight from a table of rows, for tests that need no training."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from making import Notices, picture, save, write_csv

from cleanlab_cs import Run, atomic
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.pipeline.read import Sources, read
from cleanlab_cs.reports.findings import Findings, LabelFindings
from cleanlab_cs.reports.report import build_report, write_report
from cleanlab_cs.reports.summary import summarise
from cleanlab_cs.run import FORMAT_VERSION
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.copies.judge import first_of_each
from cleanlab_cs.verdicts.copies.keepers import copy_ranks
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.workspace import RunPlace


def dataset(folder, rows, classes=("cat", "dog")):
    """A manifest of `rows` (path, label, split), and five plain images of each class.

    A file is named PICTURE_ANYTHING.png, and one picture's files are identical unless the name
    ends in `edited.png`. A picture's own name tells the audit below what to find in it.
    """
    plain = [(f"{c}/{c}{n}_.png", c, "train") for c in classes for n in range(5)]
    for path, *_ in [*rows, *plain]:
        image = picture(0, int.from_bytes(picture_of(path).encode()), 16)
        save(
            image.resize((12, 12)) if path.endswith("edited.png") else image,
            folder / "images" / path,
        )
    table = [(f"images/{path}", *rest) for path, *rest in [*rows, *plain]]
    return write_csv(folder / "data.csv", [("path", "label", "split"), *table])


def picture_of(path):
    return Path(path).name.partition("_")[0]


def audit(source, out, decisions=None):
    """The real reading and writing, round verdicts that go by each picture's name.

    `junk` is off topic, `dark` has that defect, `darkest` is useless with it, and `wrong` is really
    of the last class. Those named `frame` are relatives, and `odd` in a name makes an outlier.
    """
    manifest = read(
        Sources(source=source, decisions=decisions), Settings(), RunPlace(out), Notices()
    ).manifest
    rows = manifest.rows[manifest.present()]
    classes, count = sorted(set(rows["label"][rows["status"] == "ok"])), len(rows)
    names, given = rows["path"].map(picture_of), pd.Index(classes).get_indexer(rows["label"])
    open_ = ~rows["reviewed"].to_numpy()
    # A higher number in the name is less sure, by more than any answer can re-rank.
    odds = 1.5 + 4.0 ** (5 - names.str.extract(r"(\d+)")[0].fillna("0").astype(int).to_numpy())
    sure = open_ * odds / (1 + odds)
    junk = sure * (names.str.startswith("junk") & ~rows["kept"].str.contains("topic")).to_numpy()
    wrong = sure * (names.str.startswith("wrong").to_numpy() & (given != len(classes) - 1))
    error, original = junk + (1 - junk) * wrong, first_of_each(names.to_numpy())
    verdicts = LabelVerdicts(
        soft_labels=None,
        error_probability=np.where(given < 0, np.nan, error),
        alternative=np.where(given == len(classes) - 1, 0, len(classes) - 1),
        alternative_probability=(1 - junk) * wrong,
        off_topic_probability=junk + 1e-6,
        inverse_temperature=1,
        trust=1,
        inseparable=[],
    )
    looks = pd.factorize(names.str.rstrip("0123456789"))[0] % 64
    features = np.eye(64)[looks] + 0.02 * np.random.default_rng(0).normal(size=(count, 64))
    edited = rows["path"].str.endswith("edited.png").to_numpy()
    findings = Findings(
        features=features / np.linalg.norm(features, axis=1, keepdims=True),
        representative=original,
        similar=first_of_each(names.str.replace(r"(?<=^frame)\d+", "", regex=True).to_numpy()),
        copy_rank=copy_ranks(original, rows["split"].to_numpy(), error, [edited]),
        defects=np.where(names.str.startswith("dark"), "dark", ""),
        useless=names.str.startswith("darkest").to_numpy(),
        measures=np.full(count, 16, [("width", "f"), ("height", "f")]),
        outlier_score=names.str.contains("odd").to_numpy(float),
        labels=LabelFindings(
            verdicts=verdicts,
            content=np.zeros((count, 2), "f"),
            clean_probability=1 - error,
            confident=error < 0.5,
            mixture={},
            names=None,
        ),
    )
    report, files, columns = build_report(manifest, classes, findings, given.clip(0))
    write_report(out, report, files, findings, Notices())
    summary = summarise(report, classes, findings) | {
        "format_version": FORMAT_VERSION,
        "source": str(manifest.source),
        "root": str(manifest.root),
        "layout": manifest.layout,
        "source_columns": columns,
        "report_digest": file_digest(out / "report.csv"),
    }
    atomic.write_text(out / "summary.json", json.dumps(summary))
    return Run(out)


def row_of(run, name, label=None):
    found = run.report["path"].str.endswith(name) & (
        label is None or run.report["given_label"] == label
    )
    return int(found.idxmax())
