import json
import threading
import zipfile
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import crafted
import flask
import numpy as np
import pytest
from making import picture, read_csv
from PIL import Image
from werkzeug.serving import make_server

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.cleaning import advice
from cleanlab_cs.cleaning.answers.answer import DROP, OFF_TOPIC


def test_label_studio_gets_tasks_that_lead_to_the_images(run, audited, tmp_path):
    done = cleanlab_cs.handoff("label-studio", run=run, out=tmp_path / "out")
    tasks = json.loads((tmp_path / "out/tasks.json").read_text())
    choices = ElementTree.parse(tmp_path / "out/config.xml").iter("Choice")
    assert [choice.get("value") for choice in choices] == [*run.labels, OFF_TOPIC, DROP]
    assert f"DOCUMENT_ROOT={audited.images.parent} " in done.steps[0]
    assert [row["image"] for row in read_csv(tmp_path / "out/tasks.csv")] == [
        t["data"]["image"] for t in tasks
    ]
    suggested = {}
    for task in tasks:
        query = task["data"]["image"].removeprefix("/data/local-files/?d=")
        assert not set(query) & set("+#&< ")
        assert audited.images.parent / unquote(query) == audited.images / task["data"]["nl_path"]
        assert "annotations" not in task
        (suggested[task["data"]["nl_path"]],) = task["predictions"][0]["result"][0]["value"][
            "choices"
        ]
    assert suggested == audited.misplaced


@pytest.mark.parametrize("name", ["a.tif", "a.heic", "a.ppm", "deep.png", "tiff.jpg", "a.webp"])
def test_a_tool_gets_only_files_that_a_browser_shows(tmp_path, name):
    source = crafted.dataset(tmp_path, [])
    image = picture(1, 0, 32)
    image = Image.fromarray(np.asarray(image)[..., 1] * np.uint16(16)) if "deep" in name else image
    image.save(original := tmp_path / f"wrong_{name}", "TIFF" if name == "tiff.jpg" else None)
    source.write_text(f"{source.read_text()}{original.name},cat,train\n")
    run = crafted.audit(source, tmp_path / "run")
    cleanlab_cs.handoff("fiftyone", run=run, out=tmp_path / "tool")
    (row,) = read_csv(tmp_path / "tool/labels.csv")
    with Image.open(row["filepath"]) as shown:
        assert (shown.format, shown.size) == ("WEBP" if "webp" in name else "JPEG", (32, 32))
    assert (row["filepath"] == str(original)) == ("webp" in name)


def test_cvat_counts_only_what_a_person_touched(run, tmp_path):
    cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "out", top=20)
    file = tmp_path / "out/annotations.xml"
    document = ElementTree.parse(file)
    images = document.findall("image")
    assert [image.get("name") for image in images] == sorted(
        zipfile.ZipFile(tmp_path / "out/images.zip").namelist()
    )
    assert [image.get("id") for image in images] == [str(n) for n in range(20)]
    tags = [image.find("tag") for image in images]
    tags[0].set("label", tags[0].findtext("attribute[@name='suggestion']"))
    tags[1].find("attribute[@name='checked']").text = "true"
    images[2].remove(tags[2])
    ElementTree.SubElement(images[3], "tag", label="rare")
    tags[4].set("label", DROP)
    document.write(file)
    done, report = cleanlab_cs.apply(file, run=run, out=tmp_path / "f.csv"), run.report
    assert done.changes[["path", "new_label"]].to_numpy().tolist() == [
        [report["path"][0], report["predicted_label"][0]],
        [report["path"][4], ""],
    ]
    assert (done.confirmed, set(done.conflicts["path"])) == (1, {report["path"][3]})


def test_fiftyone_gets_absolute_paths_and_no_byte_order_mark(run, tmp_path):
    cleanlab_cs.handoff("fiftyone", run=run, out=tmp_path / "out")
    rows = read_csv(tmp_path / "out/labels.csv")
    assert [Path(row["filepath"]) for row in rows] == [run.image(row) for row in range(12)]


@pytest.fixture
def studio():
    """A stand-in for the API's refusals. `make tools-check` runs against the real server."""
    app, calls = flask.Flask("studio"), []

    @app.route("/<path:path>", methods=["GET", "POST", "DELETE"])
    def answer(path):
        calls.append(f"{flask.request.method} {path}")
        if flask.request.headers.get("Authorization") != "Token right":
            return {}, 401
        return ({}, 403) if path.startswith("data/") else ({"id": 7}, 201)

    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever).start()
    yield f"http://127.0.0.1:{server.server_port}", calls
    server.shutdown()


@pytest.mark.parametrize(
    ("token", "cause", "last_call"),
    [
        ("", "needs your Label Studio token", []),
        ("wrong", "refused the token", ["POST api/projects/"]),
        ("right", "cannot serve the images", ["DELETE api/projects/7/"]),
    ],
)
def test_a_push_that_fails_says_why_and_leaves_nothing(
    run, tmp_path, studio, monkeypatch, token, cause, last_call
):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    with pytest.raises(InputError, match=cause):
        cleanlab_cs.handoff("label-studio", run=run, out=tmp_path / "out", url=studio[0])
    assert studio[1][-1:] == last_call
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("tool", ["label-studio", "cvat", "fiftyone"])
@pytest.mark.parametrize(("kind", "images"), [("copies", 4), ("leaks", 2), ("labels,leaks", 14)])
def test_any_kind_can_be_handed_off(run, tmp_path, tool, kind, images):
    assert cleanlab_cs.handoff(tool, run=run, out=tmp_path / "out", kind=kind).images == images


def test_a_spare_copy_is_suggested_for_dropping(run, tmp_path):
    cleanlab_cs.handoff("label-studio", run=run, out=tmp_path / "out", kind="leaks")
    tasks = json.loads((tmp_path / "out/tasks.json").read_text())
    assert [t["predictions"][0]["result"][0]["value"]["choices"] for t in tasks] == [
        ["007"],
        [DROP],
    ]
    assert "A spare copy" in tasks[1]["data"]["question"]


@pytest.mark.parametrize(
    ("tool", "fit", "unfit", "cause"),
    [
        ("cvat", "x" * 64, "x" * 65, "at 64 characters"),
        ("label-studio", "5 US$", "US$5", "variable"),
    ],
)
def test_a_class_that_the_tool_would_change_is_refused(
    run, tmp_path, monkeypatch, tool, fit, unfit, cause
):
    labels = run.labels
    monkeypatch.setattr(cleanlab_cs.Run, "labels", [*labels, fit, unfit])
    vars(run).pop("labels", None)
    with pytest.raises(InputError, match=cause) as refusal:
        cleanlab_cs.handoff(tool, run=run, out=tmp_path / "out")
    assert repr(fit) not in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_after_clean_the_suggested_command_keeps_its_fixes(run, tmp_path):
    assert "--auto" not in cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "first").steps[-1]
    advice.remember_clean(run.folder, ["--out", "tidy", "--overwrite"])
    last_step = cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "second").steps[-1]
    assert last_step.endswith("--auto --out tidy --overwrite")
