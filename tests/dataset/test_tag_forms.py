"""Each form of tags is read alike, and written back as it was."""

import json
import re

import datasets
import numpy as np
import pandas as pd
import pytest
import tagged
from hypothesis import given
from hypothesis import strategies as st
from making import advised, picture, read_csv, save, tree, write_csv
from tagged import FORMS

import cleanlab_cs
from cleanlab_cs.cleaning.image_tags import listed, tags_in
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.tags.cells import ListStyle
from cleanlab_cs.dataset.tags.judged import judged_tags
from cleanlab_cs.errors import InputError

NAMES = ["cat", "dog", "007", "é"]
LISTS = {f"{n}.png": [t for at, t in enumerate(NAMES) if n >> at & 1][::-1] for n in range(16)}


@pytest.fixture
def folder(tmp_path):
    for number, path in enumerate(LISTS):
        save(picture(number % 5, number), tmp_path / path)
    return tmp_path


def read(source, **flags):
    manifest = read_source(source, tags=True, **flags)
    return dict(zip(manifest.rows["path"], manifest.tags.of_rows(manifest.rows.index), strict=True))


def in_order(lists):
    return {path: sorted(tags) for path, tags in lists.items()}


def cells(folder, *texts):
    rows = [(path, texts[n % len(texts)]) for n, path in enumerate(LISTS)]
    return write_csv(folder / "cells.csv", [("path", "tags"), *rows])


def audited(source, tmp_path):
    np.save(tmp_path / "features.npy", np.random.default_rng(0).normal(size=(len(LISTS), 8)))
    flags = {"embeddings": tmp_path / "features.npy", "cache_dir": tmp_path / "cache"}
    return cleanlab_cs.audit(source, tags=True, out=tmp_path / "run", **flags)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read_and_written_back_with_only_the_changes(folder, form):
    source = FORMS[form](folder, LISTS)
    assert read(source) == in_order(LISTS)
    run, out = audited(source, folder), folder / f"out{source.suffix}"
    cleanlab_cs.apply(run=run, out=out, accept_above=1)
    assert tagged.contents(out) == tagged.contents(source)

    answers = [("0.png", "dog", "add"), ("1.png", "cat", "remove"), ("3.png", "7", "add")]
    sheet = write_csv(folder / "answers.csv", [("path", "tag", "decision"), *answers])
    cleanlab_cs.apply(sheet, run=run, out=out)
    changed = {"0.png": ["dog"], "1.png": [], "3.png": ["dog", "cat", "007"]}
    assert read(out) == in_order(LISTS | changed)
    if form not in (
        "numpy",
        "rows",
    ):  # Commas are added there, and blanks for a line's own columns.
        (other := folder / "expected").mkdir()
        assert tagged.contents(out) == tagged.contents(FORMS[form](other, LISTS | changed))


@pytest.mark.parametrize("form", ["commas", "json", "columns", "rows", "json lines", "parquet"])
def test_any_form_can_be_written_as_any_file(folder, form):
    run = audited(FORMS[form](folder, LISTS), folder)
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        cleanlab_cs.apply(run=run, out=folder / name, accept_above=1)
        assert list(read(folder / name).values()) == list(in_order(LISTS).values())


def test_a_blank_or_minus_one_is_not_known_and_stays_as_it_was(folder):
    rows = [(path, n % 2, ("", -1, 0, 1, 1, 0, 1, 0)[n % 8]) for n, path in enumerate(LISTS)]
    source = write_csv(folder / "data.csv", [("path", "cat", "dog"), *rows])
    run = audited(source, folder)
    assert run.source_tags.states(pd.RangeIndex(4), ["dog"]).ravel().tolist() == [-1, -1, 0, 1]
    about_dogs = set(run.tags["path"][run.tags["tag"] == "dog"])
    assert "3.png" in about_dogs
    assert about_dogs.isdisjoint(["0.png", "1.png", "8.png", "9.png"])
    cleanlab_cs.apply(run=run, out=folder / "out.csv", auto=True)
    assert read_csv(folder / "out.csv") == read_csv(source)
    answers = [("path", "tag", "decision"), ("0.png", "dog", "add"), ("1.png", "dog", "remove")]
    cleanlab_cs.apply(write_csv(folder / "a.csv", answers), run=run, out=folder / "out.csv")
    assert [line["dog"] for line in read_csv(folder / "out.csv")[:3]] == ["1", "0", "0"]


def test_a_roboflow_export_comes_back_as_one(tmp_path):
    for split, numbers in (("train", range(12)), ("valid", range(12, 16))):
        lines = ["filename, Unlabeled, cat, dog"]
        for n in numbers:
            save(picture(n % 5, n), tmp_path / f"set/{split}/{n}.png")
            lines.append(f"{n}.png, {int(n % 4 == 0)}, {n & 1}, {n >> 1 & 1}")
        (tmp_path / f"set/{split}/_classes.csv").write_text("\n".join(lines))
    run = audited(tmp_path / "set", tmp_path)
    assert run.tag_names == ["cat", "dog"]
    sheet = write_csv(
        tmp_path / "a.csv", [("path", "tag", "decision"), ("train/0.png", "cat", "add")]
    )
    cleanlab_cs.apply(sheet, run=run, out=tmp_path / "out")
    assert read(tmp_path / "out") == read(tmp_path / "set") | {"train/0.png": ["cat"]}
    first = {"filename": "0.png", "Unlabeled": "0", "cat": "1", "dog": "0"}
    assert read_csv(tmp_path / "out/train/_classes.csv")[0] == first


def test_the_hubs_numbered_tags_keep_their_names_and_numbers(folder):
    kinds = {"image": datasets.Image(), "labels": [datasets.ClassLabel(names=NAMES)]}
    columns = {
        "image": [{"bytes": (folder / path).read_bytes(), "path": path} for path in LISTS],
        "labels": [list(map(NAMES.index, tags)) for tags in LISTS.values()],
    }
    source = datasets.Dataset.from_dict(columns, datasets.Features(kinds))
    source.to_parquet(folder / "data.parquet")
    run = audited(folder / "data.parquet", folder)
    assert run.tag_names == sorted(NAMES)
    path = run.report["path"][run.files["source_row"] == 0].item()
    sheet = write_csv(folder / "a.csv", [("path", "tag", "decision"), (path, "dog", "add")])
    cleanlab_cs.apply(sheet, run=run, out=folder / "out.parquet")
    result = datasets.Dataset.from_parquet(str(folder / "out.parquet"), cache_dir=folder / "hub")
    assert result.features == source.features
    assert list(result["labels"]) == [[1], *columns["labels"][1:]]
    for name in ("out.csv", "out.jsonl"):
        cleanlab_cs.apply(run=run, out=folder / name, accept_above=1)
        assert list(read(folder / name).values()) == list(in_order(LISTS).values())


def test_a_split_with_no_tags_is_not_taken_for_one_that_lacks_them_all(folder, notices):
    paths = list(LISTS)
    write_csv(
        folder / "train.csv", [("path", "tags"), *((p, " ".join(LISTS[p])) for p in paths[:12])]
    )
    write_csv(folder / "test.csv", [("path",), *zip(paths[12:])])
    manifest = read_source([folder / "train.csv", folder / "test.csv"], tags=True, observer=notices)
    assert manifest.rows["status"].tolist() == ["ok"] * 12 + ["unlabeled"] * 4
    assert "none is judged, for 4 images" in notices


@pytest.mark.parametrize(
    ("texts", "first", "chosen"),
    [
        (["a,b;c", "a;b", "c"], ["a", "b;c"], ","),
        (["bare soil", "trees bare soil", "trees"], ["bare", "soil"], "space"),
        (["traffic light", "traffic sign", "car"], ["light", "traffic"], "space"),
        (["cat/dog", "cat", "dog", "dog/cat"], ["cat", "dog"], "/"),
        (["tench, Tinca tinca", "goldfish, Carassius"], ["Tinca tinca", "tench"], ","),
        (["hot dog", "dog", "t-shirt"], ["dog", "hot"], "space"),
        (["a b,c", "a c", "b c", "a,b"], ["a b", "c"], "comma"),
    ],
)
def test_an_ambiguous_separator_is_asked_about(folder, texts, first, chosen):
    with pytest.raises(InputError, match="Say what parts its tags") as asked:
        read(source := cells(folder, *texts))
    assert (
        read(source, tag_separator=advised(str(asked.value), "--tag-separator")[1])["0.png"]
        == first
    )
    assert read(source, tag_separator=chosen)["0.png"] == first


@pytest.mark.parametrize(
    ("texts", "flag", "first"),
    [
        (["bare soil, hot dog", "dog", "bare soil"], None, ["bare soil", "hot dog"]),
        (["bare_soil dock ship", "dock ship"], None, ["bare_soil", "dock", "ship"]),
        (["bare soil", "trees"], "none", ["bare soil"]),
        (["a,b;c", "a"], "Comma+semicolon", ["a", "b", "c"]),
        (["a/b", "a"], "/", ["a", "b"]),
        (["[cat, hot dog]", "[]"], None, ["cat", "hot dog"]),
        (["('cat', 'dog')", "('cat',)", "()"], None, ["cat", "dog"]),
        (["set()", "{'cat'}"], None, []),
        (['["a,b"]', "[]"], "comma", ["a,b"]),
        ([' ["cat"] ', '["dog"]'], None, ["cat"]),
        (["[3 11]", "[2]"], None, ["11", "3"]),
        (["e\u0301 a a", "é", "a", "a e\u0301"], None, ["a", "é"]),
    ],
)
def test_a_list_is_read_as_it_was_meant(folder, texts, flag, first):
    assert read(cells(folder, *texts), tag_separator=flag)["0.png"] == first


def test_lines_of_one_tag_may_have_spaces_and_commas_in_it(folder):
    names = ["bare soil", "tench, Tinca tinca"]
    rows = [(path, name) for path in LISTS for name in names]
    assert read(write_csv(folder / "data.csv", [("path", "label"), *rows]))["0.png"] == names


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("tags", lambda n: [json.dumps([n & 1, 0, 1])], "vectors of numbers"),
        ("tags", lambda n: [json.dumps([n / 16, 0, 1])], "vectors of numbers"),
        (
            "class,truncated,difficult",
            lambda n: ["cat", n & 1, n >> 1 & 1],
            "could be in column 'class'",
        ),
        ("tags,note", lambda n: ["", "a, b"], "Its tags are none"),
        ("tags", lambda n: ['[{"name": "cat"}]'], "not a plain list"),
        ("tags", lambda n: ['["cat"]' if n else '["cat", "dog'], "not a plain list"),
        ("tag1,tag2", lambda n: ["cat", "dog"], "could each hold the tags"),
        ("cat,dog", lambda n: [1 if n & 1 else "", -1 if n & 2 else 1], "write 0 where"),
        ("cat,dog", lambda n: [n & 1, n >> 1 & 1 if n else "maybe"], "'dog' of .* has 'maybe'"),
        ("tags", lambda n: [f"tag{n}"], "no tag that at least 5"),
    ],
)
def test_what_cannot_be_read_as_tags_is_refused(folder, header, row, message):
    rows = [(path, *row(n)) for n, path in enumerate(LISTS)]
    source = write_csv(folder / "data.csv", [("path", *header.split(",")), *rows])
    with pytest.raises(InputError, match=message):
        judged_tags(read_source(source, tags=True))


@pytest.mark.parametrize("column", ["Confidence", "exists"])
def test_lines_that_say_a_tag_is_absent_are_not_read_as_having_it(folder, column):
    rows = [(path, tag, int(tag in LISTS[path])) for path in LISTS for tag in NAMES]
    with pytest.raises(InputError, match="whether each line's tag is there"):
        read(write_csv(folder / "data.csv", [("ImageID", "LabelName", column), *rows]))


@pytest.mark.parametrize(
    ("header", "tags"),
    [
        ("is_car,is_bus,is_train", 3),
        ("ball,set,fold", 3),
        ("cat,dog,is_valid", 2),
        ("cat,dog,Split", 2),
    ],
)
def test_a_tag_is_not_taken_for_the_split_and_both_are_written_back(folder, header, tags):
    rows = [(path, n & 1, n >> 1 & 1, int(n > 11)) for n, path in enumerate(LISTS)]
    if header.endswith("Split"):
        rows = [(*row[:3], ("Train", "Test")[row[3]]) for row in rows]
    source = write_csv(folder / "data.csv", [("path", *header.split(",")), *rows])
    run = audited(source, folder)
    assert run.tag_names == sorted(header.split(",")[:tags])
    cleanlab_cs.apply(run=run, out=folder / "out.csv", accept_above=1)
    assert read_csv(folder / "out.csv") == read_csv(source)


def test_the_files_of_two_splits_may_spell_a_header_differently(folder):
    rows = [(path, "|".join(tags)) for path, tags in LISTS.items()]
    write_csv(folder / "train.csv", [("path", "tags"), *rows[:9]])
    write_csv(folder / "val.csv", [("path", "Tags"), *rows[9:]])
    assert read([folder / "train.csv", folder / "val.csv"]) == in_order(LISTS)


def test_values_that_read_alike_keep_their_own_types(folder):
    values = [{"x": 1}, {"x": "1"}, {"x": None}, {"x": ""}, {"x": " a"}, {"x": "a"}, {"x": 1.0}, {}]
    records = [{"path": p, "tags": t} | values[n % 8] for n, (p, t) in enumerate(LISTS.items())]
    (source := folder / "data.jsonl").write_text(
        "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), "utf-8"
    )
    cleanlab_cs.apply(run=audited(source, folder), out=folder / "out.jsonl", accept_above=1)
    assert (folder / "out.jsonl").read_text("utf-8") == source.read_text("utf-8")


def test_a_lines_own_columns_are_kept(folder):
    run = audited(FORMS["rows"](folder, LISTS), folder)
    answers = [("path", "tag", "decision"), ("0.png", "dog", "add"), ("1.png", "cat", "remove")]
    for name in ("out.csv", "out.parquet"):
        cleanlab_cs.apply(write_csv(folder / "a.csv", answers), run=run, out=folder / name)
    lines = [list(line.values()) for line in read_csv(folder / "out.csv")[:2]]
    assert lines == [["0.png", "dog", "by0", "site0"], ["1.png", "", "by0", "site1"]]
    assert pd.read_parquet(folder / "out.parquet")["who"][3].tolist() == ["by0", "by1"]


def test_label_column_can_choose_among_columns_of_states(folder):
    rows = [(path, n & 1, n >> 1 & 1, 1) for n, path in enumerate(LISTS)]
    source = write_csv(folder / "data.csv", [("path", "cat", "dog", "checked"), *rows])
    assert read(source, label_column="Cat,dog")["3.png"] == ["cat", "dog"]


@pytest.mark.parametrize("form", FORMS)
def test_without_the_flag_it_is_named(folder, form, notices):
    try:
        read_source(FORMS[form](folder, LISTS), observer=notices)
    except InputError as error:
        notices.append(str(error))
    assert "--tags" in notices


def test_class_folders_and_too_many_tags_are_refused(folder, monkeypatch):
    tree(folder / "tree")
    FORMS["bars"](folder / "tree", LISTS)
    with pytest.raises(InputError, match=r"--tags needs a manifest.* such as .*tree.data\.csv"):
        read(folder / "tree")
    monkeypatch.setattr("cleanlab_cs.dataset.tags.judged.MAX_CELLS", 16 * 4 - 1)
    with pytest.raises(InputError, match="16 images and 4 tags to judge"):
        judged_tags(read_source(FORMS["bars"](folder, LISTS), tags=True))


_NAME = st.text("ab7 '\"\\,;|é[]", min_size=1).filter(lambda name: name == name.strip())
_STYLES = [ListStyle(brackets="json"), ListStyle(brackets="python")]
_STYLES += [ListStyle(separators=mark, joiner=f"{mark} ") for mark in " ,;|"]


@given(st.sampled_from(_STYLES), st.lists(st.dictionaries(_NAME, st.booleans()), max_size=3))
def test_a_changed_list_reads_back_with_those_changes(style, steps):
    cell, expected = "", set()
    for changes in steps:
        changes = {t: has for t, has in changes.items() if not set(t) & set(style.separators)}
        cell = style.changed(cell, changes)
        expected = {tag for tag in {*expected, *changes} if changes.get(tag, True)}
        assert set(style.tags(cell)) == expected


@given(st.sets(_NAME))
def test_the_reports_list_reads_back(tags):
    assert tags_in(listed(tags)) == tags
    assert not re.search(r"^\s|\s$", listed(tags))
