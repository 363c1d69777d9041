"""No decision is lost or misplaced, on sets with copies and repeated rows."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import crafted
import pandas as pd
import pytest
from crafted import picture_of, row_of
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from making import CHECKOUT, Notices, picture, read_csv, save, write_csv

import cleanlab_cs
from cleanlab_cs import InputError, atomic
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.writing import tree_paths, write_manifest, write_tree
from cleanlab_cs.review.session import ReviewSession

ROWS = [
    ("cat/three_a.png", "cat", "train"),
    ("cat/three_b.png", "cat", "test"),
    ("dog/three_edited.png", "dog", "train"),
    ("cat/twice_.png", "cat", "train"),
    ("cat/twice_.png", "dog", "train"),
    ("cat/pair_.png", "cat", "train"),
    ("dog/pair_.png", "dog", "train"),
    ("cat/wrong_a.png", "cat", "train"),
    ("cat/junk_a.png", "cat", "train"),
    ("dog/junk_edited.png", "dog", "train"),
    ("dog/dark_a.png", "dog", "train"),
]


@pytest.fixture
def run(crafted_run):
    return crafted_run("decisions", ROWS)


def decide(run, name, action, label=None, given=None):
    number = label and run.labels.index(label)
    ReviewSession(run).decide(
        [{"row": row_of(run, name, given), "action": action, "label": number}]
    )


def result(run, *answers, of, **flags):
    """The labels of one picture's files after `apply`."""
    cleanlab_cs.apply(answers, run=run, out=(out := run.folder.parent / "fixed.csv"), **flags)
    return [
        (Path(r["path"]).name, r["label"]) for r in read_csv(out) if picture_of(r["path"]) == of
    ]


def typed(run, file, **decisions):
    rows = read_csv(run.folder / "report.csv")
    for name, decision in decisions.items():
        rows[row_of(run, f"{name}.png")]["decision"] = decision
    return write_csv(file, [list(rows[0]), *(row.values() for row in rows)])


@pytest.mark.parametrize("decisions", ["run", "fx.changes.csv"])
def test_a_dropped_copy_does_not_take_its_twin_on_the_second_round(run, tmp_path, decisions):
    decide(run, "cat/pair_.png", "drop")
    decide(run, "dog/pair_.png", "label", "cat")  # which moves it to where the dropped one was
    cleanlab_cs.apply(run=run, out=tmp_path / "fx")
    again = crafted.audit(tmp_path / "fx", tmp_path / "again", tmp_path / decisions)
    assert result(again, of="pair") == [("pair_.png", "cat")]


def test_a_decision_belongs_to_its_row(run, tmp_path):
    decide(run, "twice_.png", "drop", given="cat")
    decide(run, "twice_.png", "label", "dog", given="dog")
    assert result(run, of="twice") == [("twice_.png", "dog")]
    again = crafted.audit(tmp_path / "data.csv", tmp_path / "again", run.folder)
    assert result(again, of="twice") == [("twice_.png", "dog")]


def test_a_label_on_its_twin_does_not_bring_back_a_row_dropped_a_round_ago(run, tmp_path):
    decide(run, "cat/pair_.png", "drop")
    again = crafted.audit(tmp_path / "data.csv", tmp_path / "again", run.folder)
    decide(again, "dog/pair_.png", "label", "cat")
    assert result(again, of="pair") == [("pair_.png", "cat")]


def test_a_spreadsheets_answer_belongs_to_its_row(run, tmp_path):
    (left,) = result(run, typed(run, tmp_path / "mine.csv", twice_="drop"), of="twice")
    assert left[1] != run.report["given_label"][row_of(run, "twice_.png")]


def test_the_runs_own_report_always_counts(run):
    assert result(run, of="wrong", accept_above=0.5) == [("wrong_a.png", "dog")]
    typed(run, run.folder / "report.csv", wrong_a="keep")
    assert result(run, of="wrong", accept_above=0.5) == [("wrong_a.png", "cat")]


def test_a_label_or_off_topic_reaches_the_copies_and_a_drop_does_not(run, notices):
    decide(run, "three_a.png", "label", "dog")
    assert [label for _, label in result(run, of="three")] == ["dog"] * 3
    decide(run, "three_b.png", "drop")
    assert len(result(run, of="three", observer=notices)) == 2
    assert "Copies of dropped images remain" in notices
    decide(run, "three_edited.png", "off-topic")
    assert result(run, of="three") == []


def test_files_that_a_person_calls_distinct_share_no_answer(run):
    decide(run, "three_edited.png", "distinct")
    decide(run, "three_a.png", "off-topic")
    assert result(run, of="three", drop="copies") == [("three_edited.png", "dog")]


def test_a_released_journal_keeps_its_meaning(run):
    def line(name, action, label=None):
        row = row_of(run, name)
        entry = {"row": row, "path": run.report["path"][row], "digest": run.files["digest"][row]}
        return json.dumps({"decisions": [entry | {"action": action, "label": label}]})

    lines = [line("cat/pair_.png", "label", "dog"), line("dog/pair_.png", "label", "cat")]
    lines += [line("three_a.png", "drop"), line("three_b.png", "drop"), '{"undo": true}']
    (run.folder / "decisions.jsonl").write_text("\n".join(lines) + "\n")
    assert result(run, of="pair") == [("pair_.png", "dog"), ("pair_.png", "cat")]
    assert result(run, of="three") == [("three_b.png", "cat"), ("three_edited.png", "dog")]


def test_each_drop_is_logged_with_its_reason(run, tmp_path):
    done = cleanlab_cs.apply(run=run, out=tmp_path / "f.csv", drop="Copies, off topic,defects")
    reasons = done.changes.groupby("reason")["path"].agg(
        lambda paths: sorted(map(picture_of, paths))
    )
    assert reasons.to_dict() == {
        "copy": ["pair", "three", "three", "twice"],
        "defect": ["dark"],
        "off-topic": ["junk", "junk"],
    }
    assert result(run, of="three", drop="leaks") == [("three_b.png", "cat")]
    assert len(result(run, of="pair", drop="leaks")) == 2


def test_a_person_overrides_each_drop_and_the_last_copy_stays(run):
    decide(run, "junk_edited.png", "on-topic")
    decide(run, "dark_a.png", "usable")
    decide(run, "three_b.png", "drop")  # the keeper
    flags = {"drop": ["copies", "off-topic", "defects"]}
    assert [len(result(run, of=name, **flags)) for name in ("junk", "dark", "three")] == [1, 1, 1]


def test_a_spreadsheet_accepts_or_refuses_what_each_row_suggests(run, tmp_path):
    accepted = typed(run, tmp_path / "a.csv", junk_a="accept", dark_a="accept", three_a="accept")
    assert [len(result(run, accepted, of=name)) for name in ("junk", "dark", "three")] == [0, 0, 2]
    kept = typed(run, tmp_path / "b.csv", junk_a="keep", dark_a="keep", wrong_a="Off topic")
    left = [
        len(result(run, kept, of=n, drop="off-topic,defects")) for n in ("junk", "dark", "wrong")
    ]
    assert left == [2, 1, 0]


def test_junk_is_never_relabelled(run):
    assert result(run, of="junk", accept_above=0) == [
        ("junk_a.png", "cat"),
        ("junk_edited.png", "dog"),
    ]


def test_what_changed_since_the_audit_is_named(tmp_path, notices):
    crafted.dataset(tmp_path, ROWS)
    run = crafted.audit(images := tmp_path / "images", tmp_path / "run")
    decide(run, "wrong_a.png", "label", "dog")
    save(picture(3, 3), images / "cat/wrong_a.png")
    save(picture(3, 4), images / "cat/new_.png")
    (images / "dog/dark_a.png").unlink()
    (images / "cat/notes.txt").touch()
    assert result(run, of="wrong", observer=notices, accept_above=0.5) == [("wrong_a.png", "cat")]
    assert result(run, of="dark") == []
    for name in ("wrong_a.png", "new_.png", "dark_a.png", "notes.txt"):
        assert name in notices
    with pytest.raises(InputError, match="--root"):
        result(run, of="dark", root=tmp_path / "nonexistent")


def test_own_files_are_refused_and_replacing_another_is_announced(run, tmp_path, cli):
    source, mine = tmp_path / "data.csv", write_csv(tmp_path / "mine.csv", [["x"]])
    for name in ("report.csv", "report.parquet"):
        assert "a run's own files" in cli("check", source, "--out", run.folder / name).err
    words = ["apply", "--run", run.folder, "--drop", "copies", "--out"]
    assert "a run's own files" in cli(*words, run.folder / "report.csv").err
    assert "one of the inputs" in cli(*words, source).err
    assert f"Replacing {mine}" in cli(*words, mine).err


def test_a_tree_can_be_links_and_rows_with_no_split_go_into_training(tmp_path, notices):
    source = crafted.dataset(tmp_path, [("cat/a_.png", "cat", ""), ("cat/b_.png", "cat", "test")])
    run = crafted.audit(source, tmp_path / "run")
    cleanlab_cs.apply(run=run, out=tmp_path / "fs", drop="copies", link=True, observer=notices)
    assert (tmp_path / "fs/train/cat/a_.png").readlink() == tmp_path / "images/cat/a_.png"
    assert "1 image in no split went into 'train'" in notices


NAMES = st.sampled_from(["cat", "train", "test", "val", "a b", "__MACOSX", "007", "=x"])


@given(
    st.lists(
        st.tuples(NAMES, st.sampled_from(["", "train", "test", "fold"])), min_size=1, max_size=5
    )
)
def test_whatever_is_written_reads_back_the_same_or_is_refused(pairs):
    pairs = [*pairs, ("cat", "train")] if any(split for _, split in pairs) else pairs
    with tempfile.TemporaryDirectory() as name:
        save(picture(0, 0, 8), (folder := Path(name)) / "a.png")
        manifest = Manifest.listing(
            folder / "m.csv", folder, [("a.png", "a.png", *p, "ok", "") for p in pairs]
        )
        for write, out in ((write_manifest, folder / "out.csv"), (write_tree, folder / "out")):
            try:
                write(manifest, out, Notices())
            except InputError:
                assert write is write_tree
            else:
                rows = read_source(out, observer=Notices()).rows
                assert sorted(zip(rows["label"], rows["split"], strict=True)) == sorted(pairs)


def test_an_empty_folder_is_filled_and_not_replaced(run, tmp_path):
    """A mount point cannot be."""
    (out := tmp_path / "out").mkdir()
    before = out.stat().st_ino
    cleanlab_cs.apply(run=run, out=out, drop="copies")
    assert (out.stat().st_ino, sorted(os.listdir(out))) == (before, ["test", "train"])


def test_the_next_try_clears_what_a_killed_one_left(tmp_path):
    code = """
import os, pathlib, sys
from cleanlab_cs import atomic
with atomic.writing_folder(pathlib.Path(sys.argv[1])):
    os.kill(os.getpid(), 9)
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "out"], cwd=CHECKOUT, check=False)
    assert len(list(tmp_path.glob(".partial-*"))) == 1
    with atomic.writing_folder(tmp_path / "out"):
        pass
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize(
    ("module", "name", "place"), [(os, "fsync", "out.changes.csv"), (shutil, "copyfile", "out")]
)
def test_after_a_full_disk_the_advice_works(run, tmp_path, cli, monkeypatch, module, name, place):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "the source")

    words = ["apply", "--run", run.folder, "--drop", "copies", "--out", tmp_path / "out"]
    with monkeypatch.context() as patch:
        patch.setattr(module, name, full)
        assert f"{tmp_path / place}: No space left" in cli(*words).err
    assert cli(*words).status == 0


def test_files_for_people_carry_a_byte_order_mark_and_manifests_do_not(run, tmp_path):
    cleanlab_cs.apply(run=run, out=tmp_path / "f.csv", drop="copies")
    files = [run.folder / "report.csv", tmp_path / "f.changes.csv", tmp_path / "f.csv"]
    assert [file.read_bytes().startswith(b"\xef\xbb\xbf") for file in files] == [True, True, False]


def test_a_tree_with_no_labels_has_each_split_folder_once():
    rows = [("", "data/test/trip/a.png", "", "test", "unlabeled", "")]
    manifest = Manifest.listing(Path(), Path(), rows, layout="folders")
    assert tree_paths(manifest) == ["test/trip/a.png"]


def test_colliding_names_of_the_greatest_length_are_shortened():
    rows = [("", f"{folder}/{'é' * 125}x.png", "cat", "", "ok", "") for folder in "ab"]
    names = [Path(path).name for path in tree_paths(Manifest.listing(Path("m.csv"), Path(), rows))]
    assert len(set(names)) == 2
    assert max(len(name.encode()) for name in names) == 255


def test_a_damaged_or_foreign_journal_gets_a_message(run):
    entry = {"row": 0, "path": 7, "digest": "x", "action": "drop", "label": None}
    for changes, message in (({}, "line 1, is not a decision"), ({"path": "a"}, "for another run")):
        (run.folder / "decisions.jsonl").write_text(
            json.dumps({"decisions": [entry | changes]}) + "\n"
        )
        with pytest.raises(InputError, match=message):
            result(run, of="three")


class Reviewing(RuleBasedStateMachine):
    """The model is a list of steps over rows, which is replayed from the start for each check."""

    @initialize()
    def start(self):
        self.folder, self.number = Path(tempfile.mkdtemp()), 0
        self.source = crafted.dataset(self.folder, ROWS)
        self.open(crafted.audit(self.source, self.folder / "run0"))
        self.before = {row: label for row, (_, label, _) in enumerate(ROWS)}

    def open(self, run):
        self.run, self.session, self.steps, self.undone = run, ReviewSession(run), [], []
        self.rows = dict(zip(run.files["source_row"], run.files.index, strict=True))
        self.names = {row: picture_of(run.report["path"][at]) for row, at in self.rows.items()}

    def teardown(self):
        shutil.rmtree(getattr(self, "folder", ""), ignore_errors=True)

    def expected(self):
        """Each surviving row's label, and the pictures that a person has labelled."""
        said = {}
        for row, action in self.steps:
            own = {"spare": "copy", "drop": "file"}.get(action, "picture")
            for slot in ("picture", "file") if own == "picture" else (own,):
                said.pop((row, slot), None)
            said[row, own] = action
        latest = {self.names[row]: a for (row, _), a in said.items() if a not in ("drop", "spare")}
        dropped = {row for (row, _), action in said.items() if action in ("drop", "spare")}
        for name in {self.names[row] for row in dropped}:
            files = [row for row in self.before if self.names[row] == name]
            spares = [row for row in files if (row, "file") not in said]
            if len(files) > 1 and spares and set(files) <= dropped:  # the last copy stays
                dropped.remove(min(spares, key=lambda r: self.run.files["copy_rank"][self.rows[r]]))
        labels = {row: latest.get(self.names[row], label) for row, label in self.before.items()}
        return {r: x for r, x in labels.items() if r not in dropped and x != "off-topic"}, set(
            latest
        )

    def applied(self, **flags):
        out = self.folder / f"out{len(os.listdir(self.folder))}.csv"
        cleanlab_cs.apply(run=self.run, out=out, observer=Notices(), **flags)
        table = pd.read_csv(out).assign(picture=lambda t: t["path"].map(picture_of))
        return out, table[~table["picture"].str.fullmatch(r"(cat|dog)\d")]

    @precondition(lambda self: self.before)
    @rule(data=st.data(), action=st.sampled_from(["cat", "dog", "drop", "spare", "off-topic"]))
    def decide(self, data, action):
        row, is_label = data.draw(st.sampled_from(sorted(self.before))), action in self.run.labels
        answer = (
            {"action": "label", "label": self.run.labels.index(action)}
            if is_label
            else {"action": action}
        )
        self.session.decide([{"row": self.rows[row], **answer}])
        self.steps.append((row, action))
        self.undone = []

    @rule()
    def undo(self):
        self.session.undo()
        self.undone += [self.steps.pop()] if self.steps else []

    @rule()
    def redo(self):
        self.session.redo()
        self.steps += [self.undone.pop()] if self.undone else []

    @rule()
    def restart(self):
        self.session = ReviewSession(self.run)

    @rule()
    def apply(self):
        (labels, answered), table = self.expected(), self.applied(accept_above=1)[1]
        assert list(zip(table["picture"], table["label"], strict=True)) == [
            (self.names[row], label) for row, label in labels.items()
        ]
        assert (
            table[table["picture"].isin(answered)].groupby("picture")["label"].nunique() == 1
        ).all()
        alone = self.applied(drop="copies")[1]
        assert sorted(alone["picture"]) == sorted(set(table["picture"]))

    @rule(corrected=st.booleans())
    def audit_again(self, corrected):
        labels, self.number = self.expected()[0], self.number + 1
        carried = self.run.report["reviewed"].any() or self.run.files["kept"].any()
        decisions = self.run.folder if self.steps or carried else None
        if corrected:
            self.source, labels = self.applied(accept_above=1)[0], dict(enumerate(labels.values()))
        self.open(crafted.audit(self.source, self.folder / f"run{self.number}", decisions))
        self.before = labels
        self.apply()


TestReviewing = Reviewing.TestCase
TestReviewing.settings = settings(max_examples=7, stateful_step_count=15, phases=[Phase.generate])
