import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from making import picture, save

from cleanlab_cs.dataset.parquet_writing import write_parquet
from cleanlab_cs.dataset.source import read_source

NUMBERS = [*range(12)] * 2


@pytest.fixture
def files(tmp_path):
    return [
        save(picture(0, row, 16), tmp_path / f"images/{number}/{row}.png")
        for row, number in enumerate(NUMBERS)
    ]


def source_of(files, labels, folder, embedded=True):
    column = [file.read_bytes() if embedded else str(file) for file in files]
    pq.write_table(pa.table({"image": column, "label": labels}), folder / "source.parquet")
    return folder / "source.parquet"


def written(manifest, folder, observer):
    write_parquet(manifest, folder / "clean.parquet", observer)
    return pq.read_table(folder / "clean.parquet")


@pytest.mark.parametrize(
    ("labels", "embedded"),
    [
        (pa.array(NUMBERS, pa.int64()), True),
        (pa.array([None, *(10 * n + 1 for n in NUMBERS[1:])], pa.uint8()), True),
        (pa.array([n + 1 for n in NUMBERS], pa.int16()), False),
        (pa.array(NUMBERS, pa.float32()), True),
        (pa.array([n < 6 for n in NUMBERS]), True),
    ],
)
def test_plain_labels_keep_their_values_and_type(files, labels, embedded, tmp_path, notices):
    manifest = read_source(source_of(files, labels, tmp_path, embedded))
    assert written(manifest, tmp_path, notices)["label"].combine_chunks() == labels
    back = datasets.Dataset.from_parquet(str(tmp_path / "clean.parquet"), cache_dir=tmp_path)
    assert list(back["label"]) == labels.to_pylist()


@pytest.mark.parametrize("new", ["other", "300", "007"])
def test_a_new_class_that_the_type_cannot_hold_makes_them_text(files, new, tmp_path, notices):
    manifest = read_source(source_of(files, pa.array(NUMBERS, pa.int8()), tmp_path))
    labels = [new, *map(str, NUMBERS[1:])]
    assert written(manifest.assign(label=labels), tmp_path, notices)["label"].to_pylist() == labels
    assert f"cannot hold {new!r}" in notices


def test_folders_named_by_number_get_those_numbers(files, tmp_path, notices):
    manifest = read_source(tmp_path / "images")
    numbers = written(manifest, tmp_path, notices)["label"].to_pylist()
    assert numbers == list(map(int, manifest.rows["label"]))


def test_with_no_labels_there_is_no_label_column(files, tmp_path, notices):
    manifest = read_source(tmp_path / "images", labelled=False).without_labels()
    table = written(manifest, tmp_path, notices)
    assert (table.column_names, len(table)) == (["image"], 24)
    # A column that was never read as labels is carried over like any other.
    manifest = read_source(source_of(files, NUMBERS, tmp_path), labelled=False).without_labels()
    assert written(manifest, tmp_path, notices)["label"].to_pylist() == NUMBERS
