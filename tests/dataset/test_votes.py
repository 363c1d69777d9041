"""Reading several annotators' answers."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import advised, picture, save, write_csv

from cleanlab_cs import InputError
from cleanlab_cs.dataset import votes
from cleanlab_cs.dataset.source import read_source

PEOPLE = ["007", "=ann", "Bo b"]
# By image: what each of them said.
ANSWERS = [("cat", "cat", "dog"), ("dog", "dog", "dog"), ("cat", "", "cat"), ("", "", "")] * 5
MAJORITY = ["cat", "dog", "cat", ""] * 5
LONG = [
    (f"{n}.png", who, label)
    for n, said in enumerate(ANSWERS)
    for who, label in zip(PEOPLE, said, strict=True)
]
WIDE = [(f"{n}.png", *said) for n, said in enumerate(ANSWERS)]


@pytest.fixture
def folder(tmp_path):
    for number in range(len(ANSWERS)):
        save(picture(0, number, 8), tmp_path / f"{number}.png")
    return tmp_path


def annotation(who, *choices, **more):
    result = [{"from_name": "animal", "value": {"choices": list(choices)}}] * bool(choices)
    return {"completed_by": {"id": 1, "email": who}, "result": result, **more}


def label_studio(folder):
    tasks = [
        {
            "id": number,
            "data": {"image": f"/data/local-files/?d=pets/{number}.png"},
            "predictions": [annotation("model", "bird")],
            "annotations": [
                annotation(who, label or "bird", was_cancelled=not label)
                for who, label in zip(PEOPLE, said, strict=True)
            ],
        }
        for number, said in enumerate(ANSWERS)
    ]
    (file := folder / "export.json").write_text(json.dumps(tasks))
    return file


def with_word_for_nothing(folder):
    rows = [[cell or "NA" for cell in row] for row in WIDE]
    return write_csv(folder / "a.csv", [("path", *PEOPLE), *rows])


FORMS = {
    "a row an answer": (
        lambda f: write_csv(f / "a.csv", [("path", "worker", "label"), *LONG]),
        "worker",
    ),
    "from a spreadsheet": (
        lambda f: write_csv(
            f / "a.csv", [("Votes",), (), ("File", "Rated By", "Answer"), *LONG], delimiter=";"
        ),
        "rated_by",
    ),
    "a column each": (
        lambda f: write_csv(f / "a.csv", [("path", *PEOPLE), *WIDE]),
        ",".join(PEOPLE),
    ),
    "from R": (with_word_for_nothing, PEOPLE),
    "Label Studio": (label_studio, "completed_by"),
    "Label Studio's CSV": (
        lambda f: write_csv(f / "a.csv", [("image", "annotator", "choice"), *LONG]),
        "completed_by",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_votes(folder, form):
    write, flag = FORMS[form]
    manifest = read_source(write(folder), annotators=flag)
    assert manifest.rows["label"].tolist() == MAJORITY
    assert manifest.rows["status"].tolist() == ["ok", "ok", "ok", "unlabeled"] * 5
    cast = manifest.votes
    found = zip(manifest.rows["file"][cast["row"]], cast["annotator"], cast["label"], strict=True)
    assert sorted(found) == sorted(row for row in LONG if row[2])
    assert manifest.extra.shape == (20, 0)


@pytest.mark.parametrize("form", ["a row an answer", "Label Studio", "Label Studio's CSV"])
def test_without_the_flag_a_notice_names_it(folder, notices, form):
    read_source(file := FORMS[form][0](folder), observer=notices)
    flag = advised(next(text for text in notices if "--annotators" in text), "--annotators")
    assert len(read_source(file, annotators=flag[1]).rows) == 20


@pytest.mark.parametrize("form", ["a column each", "from a spreadsheet"])
def test_without_the_flag_an_ambiguous_table_is_refused_with_it(folder, form):
    with pytest.raises(InputError, match="could each be the label") as refused:
        read_source(file := FORMS[form][0](folder))
    flag = advised(str(refused.value), "--annotators")
    assert read_source(file, annotators=flag[1]).rows["label"].tolist() == MAJORITY


def test_an_ordinary_manifest_gets_no_such_notice(folder, notices):
    rows = [(f"{n}.png", n % 2, n % 2, n % 2, "north", f"u{n % 3}") for n in range(20)]
    header = ("path", "label", "smiling", "young", "site", "user")
    read_source(write_csv(folder / "a.csv", [header, *rows]), observer=notices)
    assert "--annotators" not in notices


def test_columns_about_the_image_stay_and_those_about_an_answer_go(folder, notices):
    rows = [(*row, f"p{row[0]}", at, "train" if at % 3 else "") for at, row in enumerate(LONG)]
    file = write_csv(
        folder / "a.csv", [("path", "who", "label", "patient", "time", "split"), *rows]
    )
    manifest = read_source(file, annotators="who", observer=notices)
    assert manifest.extra.to_dict("list") == {"patient": [f"p{n}.png" for n in range(20)]}
    assert set(manifest.rows["split"]) == {"train"}
    assert "differ by answer: columns 'time'" in notices


def test_a_person_who_answered_twice_has_one_vote(folder, notices):
    rows = [("0.png", "a", "cat")] * 3 + [("./0.png", who, "dog") for who in "bc"]
    rows += [("1.png", "a", "cat"), ("1.png", "a", "dog"), ("1.png", "b", "dog")]
    file = write_csv(folder / "a.csv", [("path", "who", "label"), *rows])
    manifest = read_source(file, annotators="who", observer=notices)
    assert manifest.rows["label"].tolist() == ["dog", "dog"]
    assert manifest.votes["weight"].tolist() == [1, 1, 1, 0.5, 0.5, 1]
    assert "already answered on that image: 3 answers" in notices


@pytest.mark.parametrize(
    ("header", "flags", "message"),
    [
        (("path", "who", "label"), {"annotators": "worker"}, "Give one of 'who'"),
        (("path", "who", "label"), {"annotators": ","}, "names no column"),
        (("path", "who"), {"annotators": "who"}, "has no column of labels"),
        (("path", "a", "b"), {"annotators": "a,b", "label_column": "a"}, "Give one of them"),
    ],
)
def test_flags_that_do_not_fit_are_refused(folder, header, flags, message):
    file = write_csv(folder / "a.csv", [header, *(row[: len(header)] for row in LONG)])
    with pytest.raises(InputError, match=message):
        read_source(file, **flags)


def test_an_image_in_two_splits_is_refused(folder):
    rows = [(*row, "test" if at == 1 else "train") for at, row in enumerate(LONG)]
    with pytest.raises(InputError, match=r"'0\.png' in the splits 'train', 'test'"):
        read_source(
            write_csv(folder / "a.csv", [("path", "who", "label", "split"), *rows]),
            annotators="who",
        )


def test_two_choices_in_one_annotation_are_refused(folder):
    task = {"id": 7, "data": {"image": "0.png"}, "annotations": [annotation("a", "cat", "dog")]}
    (file := folder / "export.json").write_text(json.dumps([task]))
    with pytest.raises(InputError, match="Task 7"):
        read_source(file, annotators="completed_by")


_ANSWER = st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.sampled_from(["x", "y", "z"]))


@given(st.lists(_ANSWER, min_size=1, max_size=20), st.randoms())
def test_the_majority_has_most_votes_in_whatever_order_they_come(answers, random):
    def counted():
        return votes.counted(pd.DataFrame(answers, columns=["row", "annotator", "label"]))

    cast, rows = counted(), pd.Index(sorted({row for row, *_ in answers}))
    winners, sums = votes.majority(cast, rows), cast.groupby(["row", "label"])["weight"].sum()
    assert [sums[each] for each in winners.items()] == pytest.approx(
        sums.groupby("row").max().tolist()
    )
    assert cast.groupby(["row", "annotator"])["weight"].sum().to_numpy() == pytest.approx(1)
    random.shuffle(answers)
    assert votes.majority(counted(), rows).equals(winners)
