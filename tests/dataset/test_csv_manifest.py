import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import picture, save, write_csv

from cleanlab_cs import InputError
from cleanlab_cs.dataset import classes
from cleanlab_cs.dataset.source import read_source

ROWS = [(f"img/{n:04}.png", ["007", "NA", "a, b"][n % 3]) for n in range(18)]
HEADER = ("path", "label")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("manifests")
    for number, (path, _) in enumerate(ROWS):
        save(picture(0, number), root / path)
    return root


def read(folder, rows, **options):
    return read_source(write_csv(folder / "m.csv", rows), **options)


def pairs(manifest):
    return list(zip(manifest.rows["file"], manifest.rows["label"], strict=True))


@given(
    header=st.sampled_from(
        [HEADER, ("filename", "Class"), ("image_id", "category"), ("File Name", "LABEL"), None]
    ),
    title=st.sampled_from([[], [["My images"]], [["Images", ""], []]]),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    swapped=st.booleans(),
    gaps=st.booleans(),
)
def test_any_way_of_saving_reads_as_the_clean_file(
    root, header, title, separator, line_end, encoding, quoting, swapped, gaps
):
    table = [row[::-1] if swapped else row for row in [*([header] if header else []), *ROWS]]
    table = [*title, *table[:5], *[[], ["", ""]] * gaps, *table[5:], *[["", ""]] * gaps]
    with (root / "m.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(
            table
        )
    assert pairs(read_source(root / "m.csv")) == ROWS


def test_an_accent_stored_two_ways_is_one_class(root):
    spellings = ["caf\u00e9", "cafe\u0301", "the\u0301"]
    rows = [(path, spellings[n % 3]) for n, (path, _) in enumerate(ROWS)]
    sizes = read(root, [HEADER, *rows]).rows["label"].value_counts().to_dict()
    assert sizes == {"caf\u00e9": 12, "the\u0301": 6}


def test_spaces_round_cells_go(root):
    (root / "m.csv").write_text(" path ; label\n" + "".join(f" {p} ; {c} \n" for p, c in ROWS))
    assert pairs(read_source(root / "m.csv")) == ROWS


@pytest.mark.parametrize("spell", [lambda path: path[4:8], lambda path: str(int(path[4:8]))])
def test_kaggle_ids_resolve_by_stem(root, spell):
    manifest = read(root, [("id", "breed"), *((spell(p), c) for p, c in ROWS)], root=root / "img")
    assert pairs(manifest) == [(path[4:], label) for path, label in ROWS]


def test_an_id_that_fits_two_files_says_so(tmp_path):
    for name in ("1.png", "1.jpg", "2.png"):
        save(picture(0, 0), tmp_path / name)
    rows = read(tmp_path, [("id", "label"), ("1", "a"), ("2", "b")]).rows
    assert rows["status"].tolist() == ["missing", "ok"]
    assert "2 files fit" in rows["note"][0]


def test_when_nothing_resolves_a_tried_path_is_shown(tmp_path):
    with pytest.raises(InputError, match=r"Tried .*img/0000.png.*--root"):
        read(tmp_path, [HEADER, *ROWS])


def test_backslashes_and_absolute_paths_resolve(root):
    rows = [(p.replace("/", "\\") if n % 2 else str(root / p), c) for n, (p, c) in enumerate(ROWS)]
    images = read(root, [HEADER, *rows]).images()
    assert [images.location(n) for n in range(len(images))] == [root / path for path, _ in ROWS]


def test_two_label_columns_are_named(root):
    rows = [("path", "label", "category"), *((p, c, "x") for p, c in ROWS)]
    with pytest.raises(InputError, match=r"'label', 'category'.*--label-column"):
        read(root, rows)
    manifest = read(root, rows, label_column="Label")
    assert (pairs(manifest), list(manifest.extra)) == (ROWS, ["category"])


def test_nothing_is_merged_or_dropped_silently(root, notices):
    extra = [(ROWS[0][0], "Cat"), (ROWS[1][0], "cat"), (ROWS[2][0], ""), ("gone.png", "cat")]
    rows = read(root, [HEADER, *ROWS, *extra], observer=notices).rows
    assert rows["label"].tolist()[-4:] == ["Cat", "cat", "", "cat"]
    assert rows["status"].tolist()[-2:] == ["unlabeled", "missing"]
    assert "'Cat', 'cat' look like one name" in notices
    assert "Listed more than once: 3 images" in notices


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        (lambda n: f"id-{n}", "like ids"),
        (lambda n: f"{n / 7 + 0.01:.3f}", "numbers to regress"),
        (lambda n: ["cat", "dog", "cat;dog"][n % 3], "lists of labels"),
        (lambda n: ["['a', 'b']", "['a']"][n % 2], "lists of labels"),
    ],
)
def test_a_column_that_is_not_classes_is_told_so(root, label, cause):
    with pytest.raises(InputError, match=cause):
        read(root, [HEADER, *((path, label(n)) for n, (path, _) in enumerate(ROWS))])


def test_too_many_classes_names_the_limit(root, monkeypatch):
    monkeypatch.setattr(classes, "MAX_CLASSES", 2)
    with pytest.raises(InputError, match="3 classes, above the limit of 2"):
        read(root, [HEADER, *ROWS])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"path,label\n", "no rows"),
        (b"path,label\na.png,caf\xe9\n", "line 2.*not UTF-8"),
        (b'path,label\na.png,"cat\nb.png,dog\n', "never closed"),
        (b"path,label\na.png,cat,dog\n", "3 cells under a header of 2"),
        (b"PK\x03\x04", "workbook"),
        pytest.param(b"path,label\na.png," + b"x" * 200_000, "limit of 131,072", id="long cell"),
    ],
)
def test_a_broken_manifest_names_its_cause(tmp_path, data, cause):
    (tmp_path / "m.csv").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_source(tmp_path / "m.csv")
