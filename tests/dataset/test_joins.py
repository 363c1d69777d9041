"""Several tables about one set of images are joined rightly, or not at all."""

import pandas as pd
import pytest
from layouts import EVERY, KINDS, put
from making import advised

from cleanlab_cs import InputError
from cleanlab_cs.dataset.source import read_source

NAMES = [f"{number},{name}" for number, name in enumerate(KINDS)]


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(n + 1, put(tmp_path, f"images/{n + 1}.jpg", n), KINDS[k], k, s) for n, k, s in EVERY]
    return pd.DataFrame(rows, columns=["number", "path", "label", "kind", "split"])


def save(name, table, **options):
    if isinstance(table, list):
        with open(name, "w") as file:
            file.write("\n".join(table))
    else:
        table.to_csv(name, **{"index": False} | options)
    return name


def labels(source, **flags):
    rows = read_source(source, **flags).rows
    assert rows["file"].is_unique
    return dict(zip(rows["file"], rows["label"], strict=True))


def right(truth):
    return dict(zip(truth["path"], truth["label"], strict=True))


@pytest.mark.parametrize("indexes", [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("headers", [("id", "id"), ("photo", "photo"), ("id", "image_id")])
def test_the_index_that_pandas_writes_is_no_id(truth, indexes, headers):
    images = truth[["number", "path"]].rename(columns={"number": headers[0]})
    labelled = truth[["number", "label"]].rename(columns={"number": headers[1]})
    labelled = labelled.sort_values("label", ignore_index=True)
    files = save("a.csv", images, index=indexes[0]), save("b.csv", labelled, index=indexes[1])
    assert labels(files) == right(truth)


@pytest.mark.parametrize("header", [True, False])
def test_an_index_from_0_is_not_joined_to_ids_from_1(truth, tmp_path, header):
    paths = pd.Series([put(tmp_path, f"p/p{n}.jpg", n) for n, _, _ in EVERY], name="path")
    files = (
        save("a.csv", paths, index=True, header=header),
        save("b.csv", truth[["number", "label"]]),
    )
    with pytest.raises(InputError, match=r"a\.csv has no label column"):
        read_source(files)


def test_a_tables_own_ids_give_way_to_those_of_the_images(truth):
    images = save("a.csv", truth[["number", "path"]].rename(columns={"number": "id"}))
    notes = truth[["number", "label"]].sort_values("label").assign(id=truth["number"].to_numpy())
    with pytest.raises(InputError, match=r"could be joined .* Call the right column image_id"):
        read_source([images, save("b.csv", notes)])
    save("a.csv", truth[["number", "path"]].rename(columns={"number": "image_id"}))
    save("b.csv", notes.rename(columns={"number": "image_id"}))
    assert labels(["a.csv", "b.csv"]) == right(truth)


def test_ids_that_start_again_in_each_list_are_not_shared(truth):
    truth["id"] = truth.groupby("split").cumcount()
    lists = [save(f"{split}.csv", rows[["id", "path"]]) for split, rows in truth.groupby("split")]
    save("labels.csv", truth[["id", "label"]][:18])
    assert labels(".") == right(truth) | dict.fromkeys(truth["path"][18:], "")
    save("labels.csv", truth[["id", "label"]][:15])
    with pytest.raises(InputError, match="same ids for different images"):
        read_source([*lists, "labels.csv"])


def test_labels_for_images_that_no_list_has_are_counted(truth, notices):
    files = save("a.csv", truth[["number", "path"]][2:]), save("b.csv", truth[["number", "label"]])
    assert labels(files, observer=notices) == right(truth[2:])
    assert "2 rows that no list has: '1', '2'" in notices


def test_ids_that_count_from_1_name_files_too(truth):
    table = truth[["number", "label"]].rename(columns={"number": "id"})
    assert labels([save("a.csv", table[:18]), save("b.csv", table[18:])]) == right(truth)


@pytest.mark.parametrize("more", [["site"], ["site", "split"], ["site", "camera", "split"]])
def test_a_table_of_notes_gives_columns_and_no_labels(truth, more):
    truth = truth.assign(site=truth["number"] % 2, camera="x")
    files = save("notes.csv", truth[["path", *more]]), save("labels.csv", truth[["path", "label"]])
    assert labels(files) == right(truth)
    assert read_source(files).extra["site"].tolist() == ["1", "0"] * 12


@pytest.mark.parametrize(
    "lines",
    [
        ["id,name", *NAMES],
        [line.replace(",", " ") for line in NAMES],
        ["label,name,family", *(f"{line},x" for line in NAMES)],
    ],
)
@pytest.mark.parametrize("has_header", [True, False])
def test_classes_are_named_even_where_each_has_one_row(truth, lines, has_header):
    table = truth.assign(id=truth.index % 21, label=truth["kind"])
    table = table[["id", "path", "label"] if has_header else ["path", "label"]]
    train, val = table[:21], table[21:][::-1].assign(**{"id": range(3)} if has_header else {})
    files = save("train.csv", train, header=has_header), save("val.csv", val, header=has_header)
    assert labels([*files, save("classes.txt", lines)]) == right(truth)


def test_a_class_may_look_like_a_path_but_not_like_a_weight(truth):
    listed = save("a.txt", truth[["path", "kind"]], header=False, sep=" ")
    places = save("b.txt", [f"/{name}/{name}s {n}" for n, name in enumerate("abc")])
    assert list(labels([listed, places]).values())[:3] == ["/a/as", "/b/bs", "/c/cs"]
    with pytest.raises(InputError, match="Leave it out"):
        read_source([listed, save("b.csv", ["class,weight", "0,0.8", "1,1.0", "2,1.3"])])


def deep_tree(folder, header, value, splits=("train", "test")):
    rows = [(put(folder, f"{KINDS[k]}/clip{n % 2}/{n}.jpg", n), value(n, k)) for n, k, _ in EVERY]
    for split, part in zip(splits, (rows[:18], rows[18:22]), strict=True):
        save(folder / f"{split}.csv", pd.DataFrame(part, columns=["path", header]))
    return {path: path.split("/")[0] for path, _ in rows}


@pytest.mark.parametrize(
    "lists",
    [
        ("patient", lambda n, kind: f"p{n % 4}"),
        ("label", lambda n, kind: kind),
        ("label", lambda n, kind: n % 2, ("val_guesses", "test_guesses")),
    ],
)
def test_lists_that_do_not_label_the_set_anew_leave_its_folders_alone(tmp_path, lists):
    by_folder = deep_tree(tmp_path, *lists)
    assert labels(tmp_path) == by_folder


def test_lists_that_replace_the_folders_say_how_to_get_those_back(tmp_path, cli):
    by_folder = deep_tree(tmp_path, "label", lambda n, kind: n % 2)
    assert list(labels(tmp_path).values()) == ["0", "1"] * 11
    said = cli("check", tmp_path)
    level = advised(said.out + said.err, "--label-level")[1]
    assert labels(tmp_path, label_level=int(level)) == by_folder


def test_images_to_predict_are_not_cut_down_to_a_list(tmp_path):
    paths = [put(tmp_path, f"{n}.jpg", n) for n in range(6)]
    save(tmp_path / "test_labels.csv", ["path,label", "0.jpg,a", "1.jpg,b"])
    save(tmp_path / "classes.txt", ["a", "b"])
    assert list(labels(tmp_path, labelled=False)) == paths
