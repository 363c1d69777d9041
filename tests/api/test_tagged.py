"""The loop on a dataset with several tags an image."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import tagged
from making import flags, read_csv, write_csv
from tagged import BLUE, FORGOTTEN, GREEN, RARE, RED, SIZE, STRAY, TAGS, tags_in

import cleanlab_cs
from cleanlab_cs.cleaning.image_tags import ImageTags
from cleanlab_cs.errors import InputError

PLANTED = {(f"images/{n}.png", tag) for n, tag in (FORGOTTEN | STRAY).items()}


def source_of(run):
    return Path(run.summary["source"])


def edit(file, key, changes):
    """`changes` gives new cells for the lines that have those values in the `key` columns."""
    lines = read_csv(file)
    for line in lines:
        line.update(changes.get(tuple(line[name].lstrip("'") for name in key), {}))
    write_csv(file, [list(lines[0]), *(line.values() for line in lines)], delimiter=";")
    return file


def changes_by(run, answers=None, **more):
    done = cleanlab_cs.apply(answers, run=run, out=run.folder.parent / "out.csv", **more)
    log = done.changes
    return set(
        zip(log["path"].str[7:-4], log["action"], log["old_label"] + log["new_label"], strict=True)
    )


def test_the_planted_errors_are_flagged_and_a_rare_tag_is_only_listed(tag_run):
    table = tag_run.tags
    flagged = table[table["is_label_issue"].fillna(False)]
    assert set(zip(flagged["path"], flagged["tag"], strict=True)) == PLANTED | {
        ("images/copy0.png", RED)
    }
    rare = table[table["tag"] == RARE]
    assert rare["given"].tolist() == [True, True]
    assert rare["error_probability"].isna().all()
    about = tag_run.summary["tags"]
    assert (about["forgotten"], about["stray"], about["too_few"]) == (61, 30, [RARE])
    assert tag_run.summary["epochs"] == []
    first = read_csv(tag_run.folder / "tags.csv")[0]
    assert list(first)[:5] == ["path", "tag", "given", "error_probability", "is_label_issue"]
    report = tag_run.report.set_index("path")
    assert set(report.index[:91]) == set(flagged["path"])
    assert report["predicted_tags"]["images/1.png"] == "; ".join(sorted(tagged.truth(1)))


def test_clean_mends_them_and_keeps_the_copy_that_has_more_tags(tag_run, tmp_path):
    done = cleanlab_cs.apply(run=tag_run, auto=True, out=tmp_path / "clean.csv")
    result = tags_in(tmp_path / "clean.csv")
    assert {str(n): result.get(str(n)) for n in range(1, SIZE)} == {
        str(n): tagged.truth(n) for n in range(1, SIZE)
    }
    assert [result[name] for name in ("0", "copy0") if name in result] == [tagged.truth(0)]
    assert list(read_csv(tmp_path / "clean.csv")[0]) == ["file", "tags", "length"]
    promised = tag_run.tags[tag_run.tags["auto_action"] != "keep"]
    made = done.changes[done.changes["action"] != "drop"]
    assert sorted(zip(promised["path"], promised["auto_action"], strict=True)) == sorted(
        zip(made["path"], made["action"], strict=True)
    )


@pytest.mark.parametrize(
    ("keeper", "spare", "stays"),
    [
        (ImageTags([RED]), ImageTags([]), False),
        (ImageTags([RED]), ImageTags([RED, RARE]), True),
        (ImageTags([RED], unknown=[BLUE]), ImageTags([RED]), True),
        (ImageTags([RED], unknown=[BLUE]), ImageTags([RED], unknown=[RED], all_but=True), False),
        (ImageTags([], all_but=True), ImageTags([]), True),
    ],
)
def test_a_spare_copy_that_says_more_is_left_to_a_person(
    tag_run, tmp_path, keeper, spare, stays, notices
):
    files, pair = tag_run.files, tag_run.report["path"].str.contains("100.png")
    rows = files[pair].sort_values("copy_rank").index
    files.loc[rows, "tags"] = [keeper.as_json(), spare.as_json()]
    asked = {"run": tag_run, "out": tmp_path / "x.csv", "dry_run": True, "observer": notices}
    left = cleanlab_cs.apply(auto=True, **asked).needs_review
    assert left["path"].tolist() == [tag_run.report["path"][rows[1]]] * stays
    cleanlab_cs.apply(drop="copies", **asked)
    assert ("a tag that the file which stays lacks" in notices) == (RARE in spare.given)


def test_an_answer_does_not_tag_a_copy_in_a_split_that_has_no_tags(tag_run, tag_flags, tmp_path):
    table = pd.read_csv(source_of(tag_run), dtype=str, keep_default_na=False)
    is_test = table["file"].str.contains("copy")
    table = table.assign(
        split=np.where(is_test, "test", "train"), tags=table["tags"].mask(is_test, "")
    )
    run = cleanlab_cs.audit(table, root=tag_run.root, out=tmp_path / "r", **tag_flags)
    sheet = write_csv(tmp_path / "a.csv", [("path", "tag", "given"), ("images/0.png", RED, "true")])
    assert changes_by(run, sheet) == {("0", "add", RED)}


def test_held_out_tags_are_flagged_but_not_changed(tag_run, tag_flags, tmp_path):
    table = pd.read_csv(source_of(tag_run), dtype=str, keep_default_na=False)
    table["split"] = np.where(table.index.isin([1, 2, 61, *range(300, 320)]), "val", "train")
    done = cleanlab_cs.clean(
        table, root=tag_run.root, out=tmp_path / "c.csv", run_dir=tmp_path / "r", **tag_flags
    )
    left = done.needs_review.query("doubt == 'tag' and split == 'val'")
    assert set(left["path"]) == {"images/1.png", "images/2.png", "images/61.png"}
    assert all(tags_in(tmp_path / "c.csv")[str(n)] == tagged.given(n) for n in (1, 2, 61))


def test_answers_in_tags_csv(tag_run):
    unflagged = tag_run.tags.query("given and path == 'images/100.png' and tag == @RARE").iloc[0]
    cells = {
        ("images/0.png", RED): {"decision": "Accept"},
        ("images/1.png", GREEN): {"decision": "keep"},
        ("images/2.png", BLUE): {"tag": "7", "given": "TRUE"},
        ("images/60.png", RED): {"decision": "remove"},
        (unflagged["path"], RARE): {"decision": "accept"},
    }
    edit(tag_run.folder / "tags.csv", ["path", "tag"], cells)
    assert changes_by(tag_run) == {
        ("0", "add", RED),
        ("copy0", "add", RED),
        ("2", "add", BLUE),
        ("60", "remove", RED),
        ("copy100", "add", RARE),
    }
    assert ("1", "add", GREEN) not in (automatic := changes_by(tag_run, auto=True))
    assert ("4", "add", GREEN) in automatic


def test_answers_in_report_csv(tag_run):
    cells = {
        ("images/1.png",): {"decision": "accept"},
        ("images/2.png",): {"decision": "keep"},
        ("images/3.png",): {"decision": "drop"},
        ("images/300.png",): {"given_tags": RARE.upper()},
        ("images/4.png",): {
            "decision": "accept",
            "given_tags": "; ".join([*tagged.given(4), RARE]),
        },
    }
    edit(tag_run.folder / "report.csv", ["path"], cells)
    expected = {("1", "add", GREEN), ("3", "drop", ""), ("300", "add", RARE)}
    expected |= {("4", "add", GREEN), ("4", "add", RARE)}
    assert changes_by(tag_run) == expected | {("300", "remove", t) for t in tagged.given(300)}
    assert ("2", "add", BLUE) not in changes_by(tag_run, auto=True)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [("path", "tag", "decision"), ("images/1.png", "pink", "add")],
            "not one of the dataset's tags",
        ),
        ([("path", "tag", "decision"), ("images/1.png", RED, "drop")], "not an answer about a tag"),
        ([("path", "tag", "given"), ("images/1.png", "pink", "true")], "not one of the dataset's"),
        ([("path", "tag", "given"), ("images/1.png", RED, "y")], "not true or false"),
        ([("path", "tag", "given"), ("images/x.png", RED, "true")], "about other images"),
        ([("path", "decision"), ("images/1.png", RED)], "answer in tags.csv"),
    ],
)
def test_an_answer_that_cannot_be_meant_is_refused(tag_run, tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        changes_by(tag_run, write_csv(tmp_path / "answers.csv", lines), new_classes=True)


def test_accept_is_refused_where_nothing_says_what_was_flagged(tag_run, tag_flags, tmp_path):
    sheet = write_csv(
        tmp_path / "a.csv", [("path", "tag", "decision"), ("images/60.png", RED, "accept")]
    )
    assert changes_by(tag_run, sheet) == {("60", "remove", RED)}
    with pytest.raises(InputError, match="Write add or remove"):
        cleanlab_cs.audit(source_of(tag_run), decisions=sheet, out=tmp_path / "r", **tag_flags)


def test_answers_that_disagree_change_nothing(tag_run, tmp_path):
    lines = [
        ("path", "tag", "decision"),
        ("images/0.png", RED, "add"),
        ("images/copy0.png", RED, "remove"),
    ]
    sheet = write_csv(tmp_path / "answers.csv", lines)
    done = cleanlab_cs.apply(sheet, run=tag_run, auto=True, out=tmp_path / "out.csv")
    assert tags_in(tmp_path / "out.csv")["0"] == tagged.given(0)
    assert set(done.conflicts["action"]) == {"add", "remove"}


def test_a_second_audit_trusts_the_answers_and_still_applies_them(tag_run, tag_flags, tmp_path):
    cells = {
        ("images/1.png", GREEN): {"decision": "keep"},
        ("images/2.png", BLUE): {"decision": "add"},
    }
    edit(tag_run.folder / "tags.csv", ["path", "tag"], cells)
    assert changes_by(tag_run) == {("2", "add", BLUE)}
    for name, decisions in (("a", tag_run.folder), ("b", tmp_path / "out.changes.csv")):
        again = cleanlab_cs.audit(
            source_of(tag_run), decisions=decisions, out=tmp_path / name, **tag_flags
        )
        flagged = set(again.report["path"][again.report["is_label_issue"]])
        assert ("images/1.png" in flagged, "images/2.png" in flagged) == (name == "b", False)
        assert changes_by(again) == {("2", "add", BLUE)}


def test_accept_above_takes_only_the_likelier_flags(tag_run):
    bar = tag_run.tags["error_probability"].iloc[10]
    assert (
        len(changes_by(tag_run, accept_above=bar))
        == (tag_run.tags["error_probability"] > bar).sum()
    )


def test_the_exported_file_gives_each_tag_a_probability(tag_run, tmp_path):
    model = cleanlab_cs.export(tmp_path / "model.onnx", run=tag_run)
    session = onnxruntime.InferenceSession(model)
    metadata = session.get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["classes"]), metadata["task"]) == (sorted(TAGS), "tags")
    logits, chances, _ = session.run(None, {"image": np.full((2, 3, 32, 32), 0.8, np.float32)})
    assert chances == pytest.approx(1 / (1 + np.exp(-logits)), abs=1e-5)
    assert (chances > 0.5).all()
    said = cleanlab_cs.predict(model, source_of(tag_run))
    assert list(said) == ["path", "tags", *(f"probability_{tag}" for tag in sorted(TAGS))]
    assert said["tags"][:90].tolist() == ["; ".join(sorted(tagged.truth(n))) for n in range(90)]


def test_the_commands_that_it_prints_work(tag_run, tag_flags, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = [
        source_of(tag_run),
        "--tags",
        *flags({k: v for k, v in tag_flags.items() if k != "tags"}),
    ]
    audit = cli("audit", *words, "--fail-on", "labels")
    assert audit.status == 3
    assert "No network is trained" in audit.err
    assert re.search(r"Forgotten +61 .*\n +Do not belong +30 ", audit.out)
    assert f"too few images have them or lack them: '{RARE}'" in audit.out
    applied = cli(*shlex.split(re.search("nlclean (apply .*)", audit.out)[1]))
    assert "Added 60 tags, removed 30, and dropped 2 images." in applied.out
    cleaned = cli("clean", *words, "--out", "c.csv", "--split", "val=0.2", "--model", "m.onnx")
    assert "Using the finished audit" in cleaned.err
    assert "mean average precision on val is 100.0%" in cleaned.out
    assert "602 images and 4 tags" in cli("check", source_of(tag_run), "--tags").out


@pytest.mark.parametrize(
    "flag",
    [
        {"method": "instancegm"},
        {"train": "finetune"},
        {"epochs": 3},
        {"thorough": True},
        {"use_names": True},
        {"no_labels": True},
        {"annotators": "length"},
        {"against": "."},
        {"test": "."},
    ],
)
def test_a_flag_that_needs_classes_is_refused(tag_run, flag):
    with pytest.raises(InputError, match=r"does not go with --(tags|against|annotators)"):
        cleanlab_cs.audit(source_of(tag_run), tags=True, **flag)


def test_a_command_that_needs_classes_is_refused(tag_run, tmp_path):
    out = tmp_path / "out"
    for message, call in {
        "tree of class folders": lambda: cleanlab_cs.apply(run=tag_run, auto=True, out=out),
        "such as out.csv": lambda: cleanlab_cs.clean(source_of(tag_run), tags=True, out=out),
        "one label for each image. Answer in": lambda: cleanlab_cs.handoff(
            "cvat", run=tag_run, out=out
        ),
        "--tags, so it has no heat maps": lambda: cleanlab_cs.explain(
            "images/1.png", run=tag_run, out=out
        ),
        "--tags, so it has no verdict": lambda: cleanlab_cs.score(source_of(tag_run), run=tag_run),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
    assert not out.exists()
    assert cleanlab_cs.handoff("cvat", run=tag_run, out=out, kind="copies").images == 4
