import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import write_csv

from cleanlab_cs import InputError
from cleanlab_cs.cleaning.choices import Choices
from cleanlab_cs.cleaning.splits import assign, parse_shares
from cleanlab_cs.dataset.class_names import read_names

SHARES = {"val": 0.2, "test": 0.1}


def split_and_notices(labels, splits=None, ties=None, seed=0, shares=SHARES):
    bound, groups = [*(ties or [np.arange(len(labels))]), None][:2]
    given, choices = pd.Series(splits or [""] * len(labels)), Choices(shares=shares, seed=seed)
    made, notices = assign(given, np.array(labels, object), bound, groups, choices)
    return pd.Series(made), " ".join(notices)


def split(*given, **more):
    return split_and_notices(*given, **more)[0]


@pytest.mark.parametrize("seed", range(3))
def test_rare_tags_are_shared_out_as_evenly_as_common_ones(seed):
    has = np.random.default_rng(seed).random((1000, 40)) < np.geomspace(0.6, 0.006, 40)
    strata = pd.Series([("", *map(str, np.flatnonzero(row))) for row in has]).to_numpy()
    made = split(strata, seed=seed)
    sizes = pd.DataFrame(has).groupby(made).sum()
    assert (sizes.loc[:, has.sum(0) >= 3] > 0).all(axis=None)
    for name, share in SHARES.items():
        assert (made == name).mean() == pytest.approx(share, abs=0.02)
        assert np.abs(sizes.loc[name] - share * has.sum(0))[has.sum(0) < 50].max() < 2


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


def test_a_relative_of_a_test_image_joins_it_and_the_notice_says_so():
    ties = [np.array([0, 0, *range(1, 8)])]
    splits, notices = split_and_notices(["a"] * 9, ["test"] + [""] * 8, ties)
    assert splits[1] == "test"
    assert "1 image in no split went into 'test'" in notices


def test_shares_count_a_videos_frames_as_one_picture():
    splits = split(["a"] * 140, ties=[np.minimum(np.arange(140), 20)], shares={"val": 0.2})
    assert splits[:20].value_counts().to_dict() == {"train": 16, "val": 4}
    assert set(splits[20:]) == {"train"}


@pytest.mark.parametrize("odd", [[""], ["Train"] * 40])
def test_a_blank_cell_or_another_spelling_is_training_too(odd):
    splits = split(["a"] * 90, [*odd, *["train"] * (90 - len(odd))], shares={"val": 0.2})
    assert splits.value_counts().to_dict() == {"train": 72, "val": 18}


def test_a_split_that_cannot_be_made_gives_its_reason():
    assert "every image is in 'test'" in split_and_notices(["a"] * 9, ["test"] * 9)[1]


@pytest.mark.parametrize("seed", range(5))
def test_the_only_site_with_a_rare_class_trains(seed):
    labels, sites = ["rare"] + ["a"] * 49, np.repeat(list("pqrst"), 10)
    splits = split(labels, ties=[np.arange(50), sites], seed=seed)
    assert (splits[0], splits.nunique()) == ("train", 3)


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
