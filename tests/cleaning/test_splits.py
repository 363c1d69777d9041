from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import Notices, write_csv

from cleanlab_cs import InputError
from cleanlab_cs.cleaning.splits import parse_shares, with_splits
from cleanlab_cs.dataset.class_names import read_names
from cleanlab_cs.dataset.manifest import Manifest

SHARES = {"val": 0.2, "test": 0.1}


def split(labels, splits=None, ties=None, seed=0):
    rows = [
        ("", "", a, b, "ok", "") for a, b in zip(labels, splits or [""] * len(labels), strict=True)
    ]
    manifest, alone = Manifest.listing(Path(), Path(), rows), np.arange(len(rows))
    return with_splits(manifest, SHARES, ties or [alone], seed, Notices()).rows["split"]


def test_a_split_is_stratified_and_seeded():
    labels = ["a"] * 100 + ["b"] * 20 + ["c"] * 3
    table = pd.crosstab(np.array(labels), split(labels))[["train", "val", "test"]]
    assert table.to_numpy().tolist() == [[70, 20, 10], [14, 4, 2], [1, 1, 1]]
    assert split(labels).equals(split(labels))
    assert not split(labels).equals(split(labels, seed=1))


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 20), st.sampled_from(["", *"pqrs"])),
        min_size=1,
    )
)
def test_copies_and_groups_stay_on_one_side(rows):
    labels, pictures, patients = map(np.array, zip(*rows, strict=True))
    splits = split(labels.tolist(), ties=[pictures, patients])
    assert (splits.groupby(pictures).nunique() == 1).all()
    assert (splits.groupby(patients).nunique().drop("", errors="ignore") == 1).all()


@pytest.mark.parametrize("rest", ["", "Training"])
def test_an_existing_split_is_left_as_it_is(rest):
    splits = split(["a"] * 60, ["Testing"] * 10 + [rest] * 50)
    assert splits.value_counts().to_dict() == {rest or "train": 40, "Testing": 10, "val": 10}
    assert set(splits[:10]) == {"Testing"}


def test_a_copy_of_a_test_image_joins_it():
    assert split(["a"] * 9, ["test"] + [""] * 8, [np.array([0, 0, *range(1, 8)])])[1] == "test"


@pytest.mark.parametrize(
    "text",
    ["val=0.2,test=0.1", "val = 20%; test=10%", "val=0,2,test=.1", "train=0.7,val=0.2,test=0.1"],
)
def test_shares_as_people_type_them(text):
    assert parse_shares(text) == SHARES


@pytest.mark.parametrize(
    "text",
    [
        "0.2",
        "val=2",
        "val=0.6,test=0.4",
        "val=0",
        "fold=0.2",
        "val=.1,valid=.1",
        "train=0.5,val=0.2",
    ],
)
def test_shares_that_make_no_split(text):
    with pytest.raises(InputError, match=r"--split.*such as val=0\.2"):
        parse_shares(text)


def test_names_as_a_spreadsheet_saves_them(tmp_path, notices):
    rows = [["Classes"], ["Name", "LABEL", "Description"], ["spy", "7", ""], ["x", "cat", "a pet"]]
    file = write_csv(tmp_path / "names.csv", rows, delimiter=";")
    assert read_names(file, ["007", "Cat", "owl"], notices).texts == {"007": "spy", "Cat": "a pet"}
    assert "no row for 'owl'" in notices
    with pytest.raises(InputError, match="Write each label as the dataset does"):
        read_names(file, ["a", "b"], notices)
