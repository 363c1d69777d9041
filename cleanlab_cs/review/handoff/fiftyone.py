"""FiftyOne: a `CSVDataset`, and a script that opens it and saves the answers."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.dataset.tables import write_for_programs
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.handoff.pictures import provide
from cleanlab_cs.review.handoff.selection import questions
from cleanlab_cs.run import Run

_COLUMNS = ["given_label", "predicted_label", "error_probability", "outlier_score", "split"]


def write(run: Run, rows: pd.DataFrame, folder: Path, shown: Path, observer: Observer) -> list[str]:
    table = rows[_COLUMNS].fillna(0).assign(nl_path=rows["path"], question=questions(run, rows))
    table.insert(0, "filepath", list(map(str, provide(run, rows, folder, shown).values())))
    write_for_programs(table, folder / "labels.csv", observer)
    script = files("cleanlab_cs.review.handoff").joinpath("open_in_fiftyone.py.txt").read_text()
    (folder / "open_in_fiftyone.py").write_text(script, encoding="utf-8")
    # Without UTF-8 mode, FiftyOne would read the file in the locale's encoding.
    start = shell.line(["python", "-X", "utf8", str(shown / "open_in_fiftyone.py")])
    return [
        f"Where FiftyOne is installed, run: {start}",
        "Tag samples with accept, keep, drop, off-topic or a class's name.",
        f"Press Enter in that terminal. It saves the tags as {shown / 'answers.csv'}.",
    ]
