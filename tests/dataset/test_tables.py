import csv
import re

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from making import Notices, read_csv

from cleanlab_cs.dataset import tables

TEXT = st.text(
    st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("=+-@'\" \t\r\n,;|"),
    min_size=1,
)
RUNS_AS_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def read_back(file):
    header, *rows = tables.read_rows(file)
    return tables.to_frame(file, header.cells, rows).to_numpy().tolist()


def is_number(cell):
    return re.fullmatch(r"[+-][\d.]+(e[+-]?\d+)?", cell, re.IGNORECASE)


@given(st.lists(st.tuples(TEXT, TEXT, TEXT).map(list), min_size=1, max_size=5))
@example([["=1+1", "'=1", "-1"], [" a ", "NA", "007"], ["@x", "a\r\nb", '"']])
def test_any_text_comes_back_from_a_report_and_never_runs(file, rows):
    table = pd.DataFrame(rows, columns=["path", "given_label", "predicted_label"])
    tables.write_for_people(table, file, Notices())
    assert read_back(file) == rows
    with file.open(newline="", encoding="utf-8-sig") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert not [cell for cell in cells if RUNS_AS_FORMULA.match(cell) and not is_number(cell)]


@given(st.lists(TEXT, min_size=1, max_size=5))
def test_any_label_loads_exactly_from_a_manifest(file, labels):
    tables.write_for_programs(pd.DataFrame({"path": "a.png", "label": labels}), file, Notices())
    assert [row["label"] for row in read_csv(file)] == labels
    assert [label for _, label in read_back(file)] == labels


def test_escaping_is_announced_and_spares_numbers(file, notices):
    table = pd.DataFrame({"path": ["=a.png"], "label": ["-1"], "probability": [0.5]})
    tables.write_for_people(table, file, notices)
    assert file.read_text().splitlines()[1] == "'=a.png,-1,0.500000"
    assert "1 cell got a leading apostrophe" in notices


def test_a_manifest_guards_a_path_and_warns_of_a_label(file, notices):
    tables.write_for_programs(pd.DataFrame({"path": ["=a.png"], "label": ["=b"]}), file, notices)
    assert read_csv(file) == [{"path": "./=a.png", "label": "=b"}]
    assert "'=b'" in notices


def test_a_long_table_is_escaped_and_quoted_in_every_part(tmp_path):
    names, notices = ["=1+1", *["plain"] * 20_000, " padded", "=1+1"], Notices()
    table = pd.DataFrame({"name": names, "number": -1.0})
    tables.write_for_people(table, tmp_path / "long.csv", notices)
    lines = (tmp_path / "long.csv").read_text("utf-8-sig").splitlines()
    assert lines[1] == lines[-1] == "'=1+1,-1.000000"
    assert (len(lines), lines[-2]) == (20_004, '" padded","-1.000000"')
    assert "2 cells" in notices


def test_minus_infinity_is_escaped_in_a_column_of_numbers(tmp_path):
    table = pd.DataFrame({"number": [-1.0, float("-inf")]})
    tables.write_for_people(table, tmp_path / "t.csv", Notices())
    assert (tmp_path / "t.csv").read_text("utf-8-sig").split() == ["number", "-1.000000", "'-inf"]
