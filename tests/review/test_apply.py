import json

import pytest
from making import contents, read_csv, tree, write_csv

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.cleaning.answers.answer import DROP
from cleanlab_cs.cleaning.answers.journal import Journal
from cleanlab_cs.review.session import ReviewSession

CLEAN = [f"train/007/007 {n}.png" for n in range(20, 28)]


def changes(run, answers, **flags):
    done = cleanlab_cs.apply(answers, run=run, out=run.folder.parent / "fixed.csv", **flags)
    return dict(zip(done.changes["path"], done.changes["new_label"], strict=True)), done


def edited(run, edits, respell=str, **dialect):
    rows = read_csv(run.folder / "report.csv")
    for row in rows:
        row |= edits.get(row["path"], {})
    cells = [[respell(cell) for cell in row.values()] for row in rows]
    return write_csv(
        run.folder.parent / "edited.csv", [["Checked by me"], list(rows[0]), *cells], **dialect
    )


def test_the_models_suggestions_make_a_manifest_and_a_log(run, audited, tmp_path):
    before = contents(audited.images)
    changed, _ = changes(run, None, accept_above=0.5)
    assert changed == audited.misplaced
    assert all(
        row["origin"].startswith("model") for row in read_csv(tmp_path / "fixed.changes.csv")
    )
    fixed = {(tmp_path / row["path"]).resolve(): row for row in read_csv(tmp_path / "fixed.csv")}
    assert set(fixed) == set(before)
    assert all(fixed[audited.images / path]["label"] == label for path, label in changed.items())
    assert fixed[audited.images / "val/007/leak.png"]["split"] == "val"
    assert contents(audited.images) == before


def test_a_tree_holds_copies_in_their_new_folders(run, audited, tmp_path, notices):
    answers = edited(run, {CLEAN[0]: {"decision": "drop"}})
    cleanlab_cs.apply(answers, run=run, out=tmp_path / "tree", accept_above=0.5, observer=notices)
    files = list((tmp_path / "tree").glob("*/*/*"))
    assert len(files) == len(run.report) - 3
    assert all(f.name.startswith(f.parent.name) for f in files if " " in f.name)
    assert "Left out of the result: 2 images" in notices
    with pytest.raises(InputError, match="already exists"):
        cleanlab_cs.apply(answers, run=run, out=tmp_path / "tree")
    files[0].unlink()
    with pytest.raises(InputError, match="did not write it as it is now"):
        cleanlab_cs.apply(answers, run=run, out=tmp_path / "tree", overwrite=True, observer=notices)
    assert "Replacing" not in notices
    with pytest.raises(InputError, match="inside the dataset"):
        cleanlab_cs.apply(answers, run=run, out=audited.images / "fixed")


def test_a_dry_run_writes_nothing(run, cli, tmp_path):
    result = cli(
        "apply",
        "--run",
        run.folder,
        "--accept-above",
        0.5,
        "--out",
        tmp_path / "f.csv",
        "--dry-run",
    )
    assert "Relabelled 12 images" in result.out
    assert list(tmp_path.iterdir()) == [run.folder]


def test_a_manifest_keeps_its_order_and_columns_and_is_never_overwritten(tmp_path, tiny):
    misplaced = tree(tmp_path, ("a", "b"), each=20, wrong=1)
    rows = [
        (f"{f.parent.name}/{f.name}", f.parent.name, f"0{n}")
        for n, f in enumerate(tmp_path.glob("*/*"))
    ]
    source = write_csv(tmp_path / "m.csv", [("file", "class", "note"), *rows])
    run = cleanlab_cs.audit(source, out=tmp_path / "run", method="dividemix", **tiny)
    changes(run, None, accept_above=0.5)
    assert read_csv(tmp_path / "fixed.csv") == [
        {"path": path, "label": misplaced.get(path, label), "note": note}
        for path, label, note in rows
    ]
    with pytest.raises(InputError, match="one of the inputs"):
        cleanlab_cs.apply(run=run, accept_above=0.5, out=source)


@pytest.mark.parametrize("separator", ",;\t")
def test_a_report_edited_and_respelt_by_a_spreadsheet(run, separator):
    first, second, third = run.report["path"][:3]
    edits = {
        first: {"decision": "Accept"},
        second: {"decision": "keep"},
        third: {"decision": "skip"},
        CLEAN[0]: {"decision": "A&B"},
        CLEAN[1]: {"given_label": "<script>"},
        CLEAN[2]: {"predicted_label": "a&b"},
        CLEAN[3]: {"decision": "drop"},
    }
    respell = {"007": "7", "true": "TRUE", "false": "FALSE"}
    changed, done = changes(
        run, edited(run, edits, lambda c: respell.get(c, c), delimiter=separator)
    )
    suggestion = run.report["predicted_label"][0]
    assert changed == {
        first: suggestion,
        CLEAN[0]: "a&b",
        CLEAN[1]: "<script>",
        CLEAN[2]: "a&b",
        CLEAN[3]: "",
    }
    assert done.confirmed == 1


def test_an_untouched_report_changes_nothing(run, notices):
    assert changes(run, run.folder / "report.csv", observer=notices)[0] == {}
    assert "No answers" in notices


def test_a_mistyped_class_is_refused_unless_new_ones_are_allowed(run):
    answers = edited(run, {CLEAN[0]: {"decision": "02-Jan"}})
    with pytest.raises(
        InputError, match=r"edited.csv, line \d+: '02-Jan' is not one of the classes"
    ):
        changes(run, answers)
    assert changes(run, answers, new_classes=True)[0] == {CLEAN[0]: "02-Jan"}


def annotation(*choices, cancelled=False):
    result = [{"from_name": "choice", "value": {"choices": list(choices)}}] if choices else []
    suggestion = {"result": [{"from_name": "choice", "value": {"choices": ["<script>"]}}]}
    return {
        "completed_by": 1,
        "was_cancelled": cancelled,
        "result": result,
        "prediction": suggestion,
    }


@pytest.mark.parametrize("form", ["json", "min", "csv"])
def test_label_studios_exports(run, tmp_path, form):
    cases = [
        [annotation("a&b")],
        [annotation("007")],
        [annotation("a&b", cancelled=True)],
        [annotation("a&b", cancelled=True), annotation(DROP)],
        [annotation()],
        [annotation("a&b"), annotation("007")],
        [],
        [annotation("a&b", "<script>")],
    ]
    tasks = [
        {"id": n, "data": {"nl_path": CLEAN[n]}, "annotations": a} for n, a in enumerate(cases)
    ]
    flat = []
    for task in tasks:
        for answer in task["annotations"] or [annotation()]:
            choices = answer["result"][0]["value"]["choices"] if answer["result"] else [""]
            choice = choices[0] if len(choices) == 1 else {"choices": choices}
            flat += [task["data"] | {"id": task["id"], "choice": choice}] * (
                not answer["was_cancelled"]
            )
    file = tmp_path / f"export.{'csv' if form == 'csv' else 'json'}"
    if form == "csv":
        cells = [
            [json.dumps(v) if isinstance(v, dict) else v for v in row.values()] for row in flat
        ]
        write_csv(file, [list(flat[0]), *cells])
    else:
        file.write_text(json.dumps(tasks if form == "json" else flat))
    changed, done = changes(run, file)
    assert changed == {CLEAN[0]: "a&b", CLEAN[3]: ""}
    assert done.confirmed == 1
    assert {row["path"] for row in read_csv(tmp_path / "fixed.conflicts.csv")} == {
        CLEAN[5],
        CLEAN[7],
    }


def test_a_label_studio_table_with_its_header_retyped(run, tmp_path):
    file = write_csv(tmp_path / "export.csv", [["Nl Path", "Choice"], [CLEAN[0], "a&b"]])
    assert changes(run, file)[0] == {CLEAN[0]: "a&b"}


def test_a_conflict_is_not_settled_by_the_model(run):
    ReviewSession(run).decide([{"row": 0, "action": "drop"}])
    path = run.report["path"][0]
    changed, done = changes(run, edited(run, {path: {"decision": "keep"}}), accept_above=0.5)
    assert (path in changed, len(changed), len(done.conflicts)) == (False, 11, 2)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '[{"data": ', "not valid JSON"),
        ("a.json", '[{"data": {"image": "x"}}]', "not a Label Studio export"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "not valid XML"),
        ("a.csv", "x,y\n1,2\n", "no path column"),
        ("a.csv", "path,decision\nelsewhere.png,drop\n", "about other images"),
    ],
)
def test_a_wrong_file_names_its_cause(run, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        changes(run, tmp_path / name)


@pytest.mark.parametrize("cut", [1, 20])
def test_the_journal_outlives_a_write_cut_short(run, cut):
    file = run.folder / "decisions.jsonl"
    for row in (0, 1):
        ReviewSession(run).decide([{"row": row, "action": "drop"}])
    file.write_bytes(file.read_bytes()[:-cut])
    ReviewSession(run).decide([{"row": 2, "action": "drop"}])
    assert [entry["row"] for entry in Journal(file).standing()] == (
        [0, 1, 2] if cut == 1 else [0, 2]
    )


def test_decisions_are_trusted_in_the_next_audit_and_reach_its_dataset(
    run, audited, tiny, tmp_path
):
    paths, given, suggested = (
        run.report[name] for name in ("path", "given_label", "predicted_label")
    )
    ReviewSession(run).decide(
        [
            {"row": 0, "action": "label", "label": run.labels.index(suggested[0])},
            {"row": 1, "action": "label", "label": run.labels.index(given[1])},
            {"row": 2, "action": "drop"},
        ]
    )
    again = cleanlab_cs.audit(audited.images, decisions=run.folder, out=tmp_path / "again", **tiny)
    rows = again.report.set_index("path")
    assert set(rows.query("is_label_issue").index) == set(paths[3:12])
    assert rows["given_label"][paths[:2]].tolist() == [suggested[0], given[1]]
    assert rows["error_probability"][paths[:2]].tolist() == [0, 0]
    assert rows["status"][paths[2]] == "dropped"
    assert changes(again, None)[0] == {paths[0]: suggested[0], paths[2]: ""}

    # The corrected manifest spells its paths differently, and they are still recognised.
    third = cleanlab_cs.audit(
        tmp_path / "fixed.csv", decisions=run.folder, out=tmp_path / "third", **tiny
    )
    assert (third.summary["counts"]["reviewed"], third.summary["counts"]["label_issues"]) == (2, 9)


def test_replacing_a_dataset_says_which_splits_it_loses(run, tmp_path, notices):
    flags = {"run": run, "auto": True, "out": tmp_path / "tree", "overwrite": True}
    for _ in range(2):
        cleanlab_cs.apply(**flags, split="test=0.2", observer=notices)
    assert "had the splits" not in notices
    cleanlab_cs.apply(**flags, observer=notices)
    assert "had the splits 'test'," in notices
