"""On random datasets, answers and flags, each check holds or is named, and no row goes astray."""

import tempfile
from collections import Counter
from pathlib import Path

import crafted
import pandas as pd
from crafted import picture_of
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from making import Notices, contents, read_csv, write_csv
from torchvision.datasets import ImageFolder

import cleanlab_cs

PICTURES = [
    "a",
    "b",
    "c",
    "frame1",
    "frame2",
    "frame3",
    "wrong",
    "wrong9",
    "junk",
    "junk1",
    "junk2",
    "junk9",
    "dark",
    "darkest",
]
ANSWERS = ["accept", "keep", "drop", "dog", "off topic", "spare", "not a copy", "too poor"]
ROW = st.fixed_dictionaries(
    {
        "picture": st.sampled_from(PICTURES),
        "edited": st.booleans(),
        "label": st.sampled_from(["cat", "cat", "dog", "owl"]),
        "split": st.sampled_from(["train", "Train", "", "", "val", "test"]),
        "patient": st.sampled_from(["", "", "p", "q"]),
        "file": st.sampled_from(["there"] * 8 + ["missing", "deleted"]),
        "answer": st.sampled_from([""] * 12 + ANSWERS),
    }
)
FLAGS = st.fixed_dictionaries(
    {
        "auto": st.sampled_from([True, True, False]),
        "drop": st.sampled_from(["", "", "", "copies", "leaks", "copies,off-topic,defects"]),
        "split": st.sampled_from([None, "val=0.3", "val=0.2,test=0.2"]),
        "group_column": st.sampled_from([None, "patient"]),
    }
)


def make(folder, rows):
    """The source's table, its run, and the answers' file."""
    paths = [f"x/{r['picture']}_{n}{'edited' * r['edited']}.png" for n, r in enumerate(rows)]
    listed = [(path, row["label"], row["split"]) for path, row in zip(paths, rows, strict=True)]
    table = pd.DataFrame(read_csv(crafted.dataset(folder, listed)))
    table = table.join(pd.DataFrame(rows)[["patient", "file", "answer"]]).fillna("")
    table[["path", "label", "split", "patient"]].to_csv(folder / "data.csv", index=False)
    for path in table["path"][table["file"] == "missing"]:
        (folder / path).unlink()
    run = crafted.audit(folder / "data.csv", folder / "run")
    for path in table["path"][table["file"] == "deleted"]:
        (folder / path).unlink()
    table.loc[table["file"] == "missing", "answer"] = ""
    cells = table[["path", "answer"]].to_numpy().tolist()
    answers = write_csv(folder / "answers.csv", [("path", "decision"), *cells])
    table = table.assign(name=table["path"].map(lambda path: Path(path).name))
    return table.assign(picture=table["path"].map(picture_of)).set_index("name"), run, answers


def on_two_sides(result, column):
    return (result[result[column] != ""].groupby(column)["side"].nunique() > 1).any()


@settings(max_examples=40, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.lists(ROW, min_size=4, max_size=16), FLAGS, st.booleans())
def test_the_checks_hold_or_are_named(rows, flags, answered):
    rows = rows if answered else [row | {"answer": ""} for row in rows]
    with tempfile.TemporaryDirectory() as name:
        folder, notices = Path(name), Notices()
        source, run, answers = make(folder, rows)
        before = contents(folder)
        done = cleanlab_cs.apply(answers, run=run, out=folder / "out", observer=notices, **flags)
        assert before.items() <= contents(folder).items()
        files = [(f.name, *f.parts[-3:-1]) for f in folder.glob("out/*/*/*")]
        loaded = [ImageFolder(split, allow_empty=True) for split in folder.glob("out/*")]
    result = pd.DataFrame(files, columns=["name", "side", "now"]).set_index("name").join(source)
    assert len({tuple(each.classes) for each in loaded}) == 1
    assert sum(map(len, loaded)) == len(result)

    log = done.changes.set_index(done.changes["path"].map(lambda path: Path(path).name))
    dropped, relabelled = (log[log["action"] == action] for action in ("drop", "relabel"))
    assert Counter([*result.index, *dropped.index]) == Counter(source.index)
    assert result["now"][result["now"] != result["label"]].to_dict() == (
        relabelled["new_label"].to_dict()
    )

    result["similar"] = result["picture"].str.replace(r"frame\d", "frame", regex=True)
    if on_two_sides(result, "similar"):
        assert "lie on two sides" in notices or "lie on both sides" in notices
    if flags["group_column"] and on_two_sides(result, "patient"):
        assert "--group-column patient" in notices
    # Only the source's own split can put anything on two sides.
    placed = result[result["split"].str.lower() != result["side"].str.lower()]
    new_sides = set(placed["side"]) - set(source["split"]) - {"train", "Train"}
    in_new = result[result["picture"].isin(result["picture"][result["side"].isin(new_sides)])]
    assert (
        not on_two_sides(in_new, "picture")
        or "not a copy" in set(source["answer"])
        or ("keep" in set(source["answer"]))
    )
    there = source[source["file"] != "missing"]
    assert set(source["label"]) <= set(result["now"]) or "No image is left in" in notices
    for side, labels in result.groupby("side")["now"]:
        assert set(labels) == set(result["now"]) or f"{side!r} has no image of" in notices

    as_copies = set(source["picture"][dropped.index[dropped["reason"] == "copy"]])
    by_hand = set(source["picture"][source["answer"] != ""])
    assert as_copies - by_hand <= set(result["picture"])
    if flags["auto"] and not (answered or flags["drop"] or "deleted" in set(source["file"])):
        held = there[there["split"].isin(["val", "test"])]
        assert result.loc[held.index, ["now", "side"]].to_numpy().tolist() == (
            held[["label", "split"]].to_numpy().tolist()
        )
        assert set(there["label"]) == set(result["now"])
        assert "unusually large" not in notices or len(there) < len(source)
        assert {p for p in there["picture"] if not p.startswith(("junk", "darkest"))} <= set(
            result["picture"]
        )
