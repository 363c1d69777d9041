"""What `apply --auto` does, holds back and names, on runs whose verdicts go by the files' names."""

import os
import shutil
from pathlib import Path

import crafted
import pandas as pd
import pytest
from crafted import picture_of, row_of
from making import Notices, picture, read_csv, save, write_csv
from torchvision.datasets import ImageFolder

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.cleaning import policy
from cleanlab_cs.review import views
from cleanlab_cs.review.session import ReviewSession

MORE = [(f"{c}/more{c}{n}_.png", c, "train") for c in ("cat", "dog") for n in range(10)]
ROWS = [
    *MORE,
    ("cat/wrong_a.png", "cat", "train"),
    ("cat/wrong9_a.png", "cat", "train"),
    ("cat/wrong1_a.png", "cat", "test"),
    ("cat/junk_a.png", "cat", "train"),
    ("dog/junk9_a.png", "dog", "train"),
    ("dog/junk1_a.png", "dog", "test"),
    ("dog/darkest_a.png", "dog", "train"),
    ("dog/dark_a.png", "dog", "train"),
    ("cat/pair_a.png", "cat", "train"),
    ("cat/pair_edited.png", "cat", "train"),
    ("dog/leak_a.png", "dog", "train"),
    ("dog/leak_edited.png", "dog", "test"),
    ("dog/twins_a.png", "dog", "test"),
    ("dog/twins_edited.png", "dog", "test"),
    ("cat/torn_a.png", "cat", "train"),
    ("dog/torn_edited.png", "dog", "train"),
]


def audited(folder, rows):
    return crafted.audit(crafted.dataset(folder, rows), folder / "run")


@pytest.fixture
def run(crafted_run):
    return crafted_run("plan", ROWS)


def applied(run, *answers, out="out.csv", **flags):
    """The result's label and split by file name, what `apply` returned, and its notices."""
    out, notices = run.folder.parent / out, Notices()
    done = cleanlab_cs.apply(answers, run=run, out=out, observer=notices, **flags)
    if out.is_dir():
        rows = {f.name: (f.parent.name, f.parent.parent.name) for f in out.rglob("*.*")}
    else:
        rows = {Path(r["path"]).name: (r["label"], r.get("split")) for r in read_csv(out)}
    return rows, done, notices


def names(paths):
    return {Path(path).name for path in paths}


def typed(run, name="mine.csv", **decisions):
    rows = read_csv(run.folder / "report.csv")
    for file, decision in decisions.items():
        rows[row_of(run, f"/{file}.png")]["decision"] = decision
    return write_csv(run.folder.parent / name, [list(rows[0]), *(row.values() for row in rows)])


def test_auto_acts_on_what_is_sure_and_only_marks_the_held_out(run):
    done = applied(run, auto=True)[1]
    changes = done.changes.set_index(done.changes["path"].map(lambda path: Path(path).name))
    assert (changes["new_label"] + changes["reason"]).to_dict() == {
        "wrong_a.png": "dog",
        "junk_a.png": "off-topic",
        "darkest_a.png": "defect",
        "pair_edited.png": "copy",
        "leak_a.png": "copy",
    }
    assert names(done.needs_review["path"]) == {
        *("wrong9_a.png", "junk9_a.png", "dark_a.png", "torn_edited.png"),
        *("wrong1_a.png", "junk1_a.png", "twins_edited.png"),
    }


def test_the_report_the_page_and_apply_agree(run):
    done, report = applied(run, auto=True)[1], run.report
    acted = report[report["auto_action"] != "keep"]
    assert acted[["path", "auto_action"]].to_numpy().tolist() == (
        done.changes[["path", "action"]].to_numpy().tolist()
    )
    assert report["path"][report["needs_review"]].tolist() == done.needs_review["path"].tolist()
    now = ReviewSession(run, needs_review=True).now
    assert views.commands(now)["auto"] == {"relabel": 1, "drop": 4, "needs_review": 7, "hidden": 5}
    left = views.progress(now)["left"]
    assert [left[k] for k in ("other_class", "off_topic", "defect", "duplicate")] == [2, 2, 1, 2]


def test_answers_override_auto_and_settle_doubts(run):
    said = {"wrong_a": "keep", "junk_a": "on topic", "darkest_a": "usable", "wrong9_a": "accept"}
    rows, done, _ = applied(run, typed(run, **said), auto=True)
    assert [rows[f"{name}.png"][0] for name in said] == ["cat", "cat", "dog", "dog"]
    assert not names(done.needs_review["path"]) & {f"{name}.png" for name in said}


def test_without_auto_the_flags_that_are_left_are_counted(run, cli, tmp_path):
    said = cli("apply", "--run", run.folder, "--drop", "off-topic", "--out", tmp_path / "f.csv").out
    assert "Relabelled 0 images" in said
    assert "3 doubtful labels" in said
    assert "--auto" in said


def test_the_same_evidence_is_enough_only_where_many_labels_are_plainly_wrong():
    def relabelled(plain, split="", reliable=True, missed=0):
        """Of 50 flags at 85%, beside some at 99.9%."""
        error = pd.Series([0.85] * 50 + [0.999] * plain + [0.0] * (950 - plain))
        report = pd.DataFrame({"error_probability": error, "predicted_probability": error})
        report = report.assign(
            is_label_issue=error > 0, is_off_topic=False, defects="", status="ok", split=""
        )
        report = report.assign(
            given_label="a", model_label=["a"] * (1000 - missed) + ["b"] * missed
        )
        report.loc[error > 0.9, "split"] = split
        return policy.sure_labels(report, reliable)[:50].sum()

    assert [relabelled(2), relabelled(200)] == [0, 50]
    assert [relabelled(50), relabelled(50, missed=200)] == [50, 0]
    assert [relabelled(200, split="test"), relabelled(200, reliable=False)] == [0, 0]


def test_a_small_set_needs_surer_junk():
    report = pd.DataFrame({"off_topic_probability": [0.9] * 1000, "status": "ok", "split": ""})
    assert policy.sure_junk(report, True).all()
    assert not policy.sure_junk(report[:400], True).any()


def test_a_few_odd_images_in_a_clean_set_are_left_for_review():
    def dropped(odd, images):
        chances = [0.998] * odd + [0.01] * (images - odd)
        report = pd.DataFrame({"off_topic_probability": chances, "status": "ok", "split": ""})
        return policy.sure_junk(report, True).sum()

    assert [dropped(1, 100), dropped(2, 300), dropped(5, 2000)] == [0, 0, 0]
    assert [dropped(10, 300), dropped(40, 2000)] == [10, 40]


@pytest.mark.parametrize("kind", ["junk", "darkest", "wrong"])
def test_auto_holds_back_what_would_take_much_of_a_class(tmp_path, kind):
    run = audited(tmp_path, [*MORE[10:], *((f"cat/{kind}{x}_.png", "cat", "") for x in "abcdefg")])
    _, done, notices = applied(run, auto=True)
    assert (len(done.changes), len(done.needs_review)) == (0, 7)
    assert "Held back the changes to 7 images" in notices


def test_a_flag_that_takes_much_of_a_class_is_named(tmp_path):
    run = audited(tmp_path, [(f"cat/junk{x}_.png", "cat", "") for x in "abc"])
    assert "share of a class is dropped: 38% of 'cat'" in applied(run, drop="off-topic")[2]


def test_an_emptied_class_is_named_and_the_tree_keeps_one_numbering(tmp_path):
    rows = [("cat/junk_.png", "cat", "test"), ("dog/a_.png", "dog", "test")]
    run = audited(tmp_path, [*rows, ("owl/dark_.png", "owl", "train")])
    notices = applied(run, out="tree", drop="off-topic,defects")[2]
    assert "No image is left in 1 class: 'owl'" in notices
    assert "The split 'test' has no image of 'cat'" in notices
    for split in ("train", "test"):
        assert ImageFolder(tmp_path / "tree" / split, allow_empty=True).classes == ["cat", "dog"]


@pytest.mark.parametrize("flags", [{"drop": "leaks"}, {"auto": True}])
def test_a_new_row_that_copies_a_test_image_is_a_leak(tmp_path, flags):
    rows = [("cat/a_1.png", "cat", "test"), ("cat/a_2.png", "cat", ""), ("cat/b_.png", "cat", "")]
    run = audited(tmp_path, rows)
    assert names(run.report.query("is_leak")["path"]) == {"a_1.png", "a_2.png"}
    written = applied(run, out="tree", **flags)[0]
    assert (written["a_1.png"][1], written["b_.png"][1]) == ("test", "train")
    assert "a_2.png" not in written


def test_relatives_across_the_sources_split_stay_and_are_named_unless_leaks_are_dropped(tmp_path):
    run = audited(
        tmp_path, [("cat/frame1_.png", "cat", "test"), ("cat/frame2_.png", "cat", "train")]
    )
    _, done, notices = applied(run, auto=True)
    assert done.changes.empty
    assert done.needs_review[["path", "doubt"]].to_numpy().tolist() == [
        ["images/cat/frame2_.png", "leak"]
    ]
    assert "Relatives lie on two sides" in notices
    assert views.progress(ReviewSession(run).now)["left"]["relative"] == 1
    assert cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "cvat", kind="leaks").images == 2
    assert names(applied(run, drop="leaks")[1].changes["path"]) == {"frame2_.png"}


def test_relatives_that_are_nearly_all_of_a_class_may_be_split(tmp_path):
    run = audited(tmp_path, [(f"owl/frame{n}_.png", "owl", "train") for n in range(10)])
    rows, _, notices = applied(run, auto=True, split="val=0.2")
    assert sorted(s for label, s in rows.values() if label == "owl") == ["train"] * 8 + ["val"] * 2
    assert "Most images of 'owl' are near relatives" in notices


def test_patients_on_both_sides_of_the_sources_split_are_named(tmp_path):
    rows = read_csv(crafted.dataset(tmp_path, [("cat/a_.png", "cat", "test")]))
    table = [(*row.values(), f"p{n // 2}") for n, row in enumerate(rows)]
    source = write_csv(tmp_path / "p.csv", [(*rows[0], "patient"), *table])
    run = crafted.audit(source, tmp_path / "run")
    notices = applied(run, auto=True, group_column="patient")[2]
    assert "the source has 'p0' on two sides" in notices


@pytest.mark.parametrize("answer", ["keep", "Not a copy"])
def test_refusing_a_copy_keeps_both_files_with_their_labels(run, answer):
    rows = applied(run, typed(run, torn_edited=answer), drop="copies")[0]
    assert (rows["torn_a.png"][0], rows["torn_edited.png"][0]) == ("cat", "dog")


def test_every_answer_of_the_page_can_be_typed(run):
    said = {"pair_a": "spare", "pair_edited": "keep copy", "dark_a": "Too poor", "leak_a": "junk"}
    changes = applied(run, typed(run, **said))[1].changes
    assert dict(zip(map(picture_of, changes["path"]), changes["reason"], strict=True)) == {
        "pair": "copy",
        "dark": "defect",
        "leak": "off-topic",
    }


def test_the_last_copy_stays_when_its_keeper_is_too_poor_or_gone(run, tmp_path):
    answers = typed(run, leak_edited="too poor", leak_a="accept", pair_edited="accept")
    (tmp_path / "images/cat/pair_a.png").unlink()
    rows, _, notices = applied(run, answers)
    assert {"leak_a.png", "pair_edited.png"} <= set(rows)
    assert "Kept 2 files called spare" in notices
    again = crafted.audit(
        tmp_path / "data.csv",
        tmp_path / "again",
        typed(run, "run/report.csv", leak_edited="too poor", leak_a="accept"),
    )
    assert "leak_a.png" in applied(again)[0]


@pytest.mark.parametrize("decisions", ["mine.csv", "out.changes.csv", "run"])
def test_a_spare_stays_in_the_next_audit_if_its_keeper_has_gone(run, tmp_path, decisions):
    typed(run, "run/report.csv", pair_edited="accept", wrong_a="accept")
    shutil.copy(run.folder / "report.csv", tmp_path / "mine.csv")
    assert "pair_edited.png" not in applied(run)[0]
    (tmp_path / "images/cat/pair_a.png").unlink()
    again = crafted.audit(tmp_path / "data.csv", tmp_path / "again", tmp_path / decisions)
    assert "pair_edited.png" in applied(again, out="b.csv")[0]


def test_an_answer_that_reaches_a_test_label_or_has_no_keeper_is_named(run):
    notices = applied(run, typed(run, leak_a="cat", dark_a="spare"))[2]
    assert "change 1 label in the source's validation or test split" in notices
    assert "no copy of them is known: 'images/dog/dark_a.png'" in notices


def test_a_file_that_is_restored_after_the_audit_stays(tmp_path):
    source = crafted.dataset(tmp_path, [("cat/a_.png", "cat", "train")])
    away = (file := tmp_path / "images/cat/a_.png").rename(tmp_path / "away.png")
    run = crafted.audit(source, tmp_path / "run")
    away.rename(file)
    rows, done, _ = applied(run, out="tree", auto=True)
    assert "a_.png" in rows
    assert done.needs_review.empty


def test_a_read_error_or_a_login_page_stops_apply(run, tmp_path, monkeypatch):
    file = tmp_path / "images/cat/pair_a.png"
    file.write_text("<html>Please log in</html>")
    with pytest.raises(InputError, match=r"pair_a.png was a picture .* now a web page"):
        applied(run, out="tree", auto=True)
    file.unlink()
    file.symlink_to(file)
    with pytest.raises(InputError, match=r"pair_a.png cannot be read: too many levels"):
        applied(run, out="tree", auto=True)
    assert not list(tmp_path.glob("tree*"))


def test_a_class_whose_files_are_all_missing_is_named(tmp_path):
    source = crafted.dataset(
        tmp_path, [("owl/a_.png", "owl", "train"), ("cat/b_.png", "cat", "test")]
    )
    for name in ("owl/a_.png", "cat/b_.png"):
        (tmp_path / "images" / name).unlink()
    _, done, notices = applied(crafted.audit(source, tmp_path / "run"), auto=True)
    assert "No image is left in 1 class: 'owl'" in notices
    assert (names(done.changes["path"]), names(done.needs_review["path"])) == (
        {"a_.png"},
        {"b_.png"},
    )


def test_a_class_folder_that_cannot_be_opened_stops_apply(tmp_path, monkeypatch):
    crafted.dataset(tmp_path, [])
    run, scandir = crafted.audit(tmp_path / "images", tmp_path / "run"), os.scandir

    def closed(path):  # permissions do not hold for the root user
        if str(path).endswith("dog"):
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", closed)
    with pytest.raises(InputError, match=r"The folders 'dog' in .* cannot be opened"):
        applied(run, out="tree", auto=True)


def test_files_that_loaders_skip_are_named_or_converted(tmp_path):
    crafted.dataset(tmp_path, [])
    for n, (suffix, kind) in enumerate({"jfif": "JPEG", "gif": "GIF", "jpg": "WEBP"}.items()):
        save(picture(1, n), tmp_path / f"images/cat/odd{n}_.{suffix}", format=kind)
    run = crafted.audit(tmp_path / "images", tmp_path / "run")
    assert "skip or fail on 3 files" in applied(run, out="plain", auto=True)[2]
    assert len(ImageFolder(tmp_path / "plain")) == 11
    rows = applied(run, out="converted", auto=True, convert=True)[0]
    assert {"odd0_.jpg", "odd1_.png", "odd2_.png"} <= set(rows)
    assert len(list(ImageFolder(tmp_path / "converted"))) == 13


def test_an_edited_report_follows_its_images_into_the_cleaned_tree(run, tmp_path):
    answers = typed(run, wrong9_a="accept", junk9_a="accept", pair_edited="accept", leak_a="accept")
    applied(run, out="tree", auto=True)
    again = crafted.audit(tmp_path / "tree", tmp_path / "again", answers)
    changes = applied(again)[1].changes
    assert dict(zip(changes["path"], changes["new_label"] + changes["reason"], strict=True)) == {
        "train/cat/wrong9_a.png": "dog",
        "train/dog/junk9_a.png": "off-topic",
    }


@pytest.mark.parametrize("out", ["tree", "out.csv"])
def test_overwrite_replaces_only_what_we_wrote_and_nobody_changed(run, tmp_path, out):
    before = applied(run, out=out, drop="defects")[0]
    assert applied(run, out=out, auto=True, overwrite=True)[0] != before
    file = tmp_path / out if out.endswith(".csv") else tmp_path / "tree/train/cat/mine.txt"
    file.write_text("mine")
    with pytest.raises(InputError, match="did not write it as it is now"):
        applied(run, out=out, auto=True, overwrite=True)
    assert file.read_text() == "mine"


@pytest.mark.parametrize(("out", "link"), [("tree", False), ("tree", True), ("d.parquet", False)])
def test_overwrite_never_replaces_the_images_that_it_reads(run, tmp_path, out, link):
    flags = {"out": tmp_path / out, "auto": True, "link": link, "observer": Notices()}
    cleanlab_cs.apply(run=run, **flags)
    applied(crafted.audit(tmp_path / out, tmp_path / "b"), auto=True)
    again = crafted.audit(tmp_path / "out.csv", tmp_path / "c")
    with pytest.raises(InputError, match="which is an input"):
        cleanlab_cs.apply(run=again, overwrite=True, **flags)


def test_a_log_that_is_given_as_answers_is_not_replaced(run, tmp_path):
    applied(run, typed(run, wrong_a="accept"))
    before = (log := tmp_path / "out.changes.csv").read_bytes()
    with pytest.raises(InputError, match=r"out\.changes\.csv is an input, and --out"):
        applied(run, log)
    assert log.read_bytes() == before


def test_a_manifest_inside_the_source_can_be_written_twice(tmp_path):
    crafted.dataset(tmp_path, [])
    run = crafted.audit(tmp_path / "images", tmp_path / "run")
    assert len({len(applied(run, out="images/c.csv", auto=True)[0]) for _ in range(2)}) == 1


def test_the_page_of_changes_shows_pictures_and_keeps_text_as_text(tmp_path):
    rows = [*ROWS, ("cat/junk2_<b>.png", "cat", "train")]
    applied(audited(tmp_path, rows), auto=True)
    page = (tmp_path / "out.report.html").read_text()
    assert page.count('src="data:image/jpeg') == 1 + 3 + 2 * 2 + 7
    assert "junk2_&lt;b&gt;.png" in page
    assert "junk2_<b>" not in page


def test_an_earlier_format_relabels_and_drops_only_identical_copies(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2", tmp_path / "stored")
    (tmp_path / "stored/run/decisions.jsonl").unlink()
    file = tmp_path / "stored/run/report.parquet"
    report = pd.read_parquet(file)
    plain = report.index[report["suggested_action"] == "keep"].difference(
        report.index[report["duplicate_group"].notna()]
    )
    report.loc[plain[:2], "duplicate_group"], report.loc[plain[2], "defects"] = 99, "blank"
    report.loc[plain[3], ["is_off_topic", "off_topic_probability"]] = True, 1.0
    report.to_parquet(file)
    _, done, notices = applied(cleanlab_cs.Run(file.parent), auto=True)
    assert set(done.changes["reason"]) == {"", "copy"}
    assert (done.changes.query("reason == 'copy'")["copies_left"] != "0").all()
    assert not set(report["path"][plain]) & set(done.changes["path"])
    assert "Audit again" in notices


@pytest.mark.parametrize(
    ("images", "flags", "chance", "acted_on"),
    [
        (1000, 50, 0.7, True),
        (1000, 50, 0.55, False),
        (1000, 2, 0.95, False),
        (150, 15, 0.95, False),
        (1000, 501, 0.999, False),
    ],
)
def test_a_tag_is_removed_unasked_only_if_that_is_safe(images, flags, chance, acted_on):
    rows = pd.DataFrame({"status": "ok", "split": ["train"] * images + ["val"]})
    chances = [chance] * flags + [0] * (images - flags) + [1]
    cells = pd.DataFrame(
        {"row": rows.index, "tag": "a", "given": True, "error_probability": chances}
    )
    assert policy.sure_tags(cells, rows).sum() == flags * acted_on
