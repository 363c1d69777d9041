"""Writing the dataset from the review page."""

import errno
import shlex
import shutil
import time

import pytest
from browsing import click, press
from making import read_csv
from playwright.sync_api import expect

import cleanlab_cs
from cleanlab_cs.cleaning import advice
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession

FORM = {"out": "out", "split": "", "auto": True, "overwrite": False, "as_before": True}


@pytest.fixture
def client(dirty, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return create_app(ReviewSession(dirty), None, cleanlab_cs.apply).test_client()


def written(client, **form):
    assert client.post("/api/finish", json=FORM | form).status_code == 200
    while (job := client.get("/api/finish").json["job"])["state"] == "running":
        time.sleep(0.02)
    return job


def files_in(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*.png"))


def test_the_whole_way_ends_in_a_dataset_and_a_command_that_writes_the_same(
    page, visit, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    visit("labels")
    press(page, *"aaaaa")
    click(page, "#onward")
    press(page, "a", "ArrowRight", "y", "a")
    for screen in ("off-topic", "defects"):
        click(page, f"#to-{screen}")
        press(page, "k", "a")
    click(page, "#onward")
    expect(page.locator("#outlook")).to_contain_text("Nothing needs review.")
    page.fill("#out", "my $set")
    page.locator("#val").press_sequentially("20")
    click(page, "#to-home")
    click(page, "#to-finish")
    assert shlex.split(page.inner_text("#command"))[-2:] == ["--split", "val=20%"]
    page.click("#write")
    expect(page.locator("#result")).to_contain_text("Relabelled 5 images and dropped 6.")
    files = files_in(tmp_path / "my $set")
    assert {file.split("/")[0] for file in files} == {"train", "val", "test"}
    names = {file.partition("/")[2][:-4] for file in files}
    wrong = {f"dog/wrong{n}_" for n in range(1, 5)}
    others = {"dog/wrong0_b", "cat/three_b", "dog/junk0_", "dog/dark0_"}
    assert {name for name in names if name[:3] != name[4:7]} == wrong | others

    shutil.rmtree(tmp_path / "my $set")
    monkeypatch.chdir(tmp_path / "images")
    assert cli(*shlex.split(page.inner_text("#command-next"))[1:]).status == 0
    assert files_in(tmp_path / "my $set") == files
    page.reload()
    expect(page.locator("#val")).to_have_value("20")


def test_only_the_page_itself_can_write_and_only_what_it_showed(client, tmp_path):
    def status(path="/api/finish", **request):
        return client.post(path, **{"json": FORM} | request).status_code

    assert status(headers={"Host": "other.example"}) == 400
    assert status(headers={"Origin": "http://other.example"}) == 403
    assert status(json=None, data=FORM) == 415
    assert status(json=FORM | {"overwrite": "yes"}) == 400
    assert status(json=FORM | {"out": " "}) == 422
    assert status("/api/finish?run=another") == 409
    edition = client.get("/api/version").json["edition"]
    client.post("/api/decide", json=[{"row": 0, "action": "drop"}])
    assert status(f"/api/finish?shown={edition}") == 412
    assert client.get("/api/finish").json["job"] == {"state": "idle"}
    assert not (tmp_path / "out").exists()


def test_it_refuses_what_apply_refuses_and_never_replaces_a_strangers_file(client, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    before = files_in(tmp_path), (tmp_path / "data.csv").read_bytes()
    for form, message in [
        ({"out": "data.csv", "overwrite": True}, "is not replaced"),
        ({"out": "images", "overwrite": True}, "is not replaced"),
        ({"out": "mine.csv", "auto": False}, "is not replaced"),
        ({"out": "run/report.csv"}, "a run's own files"),
        ({"out": "s3://bucket/x"}, "is remote"),
        ({"out": "x.zip"}, "is not written by nlclean"),
        ({"split": "val=120%"}, "does not share out"),
        ({"auto": False}, "has no decisions to apply"),
    ]:
        job = written(client, **form)
        assert (job["state"], message in job["text"]) == ("failed", True), job
    assert (files_in(tmp_path), (tmp_path / "data.csv").read_bytes()) == before
    assert (tmp_path / "mine.csv").read_text() == "mine"
    assert written(client)["state"] == "done"
    assert "Add --overwrite" in written(client)["text"]
    assert written(client, overwrite=True)["state"] == "done"


def test_a_full_disk_is_reported_and_the_next_try_works(client, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", full)
        assert "No space left" in written(client)["text"]
    assert written(client)["state"] == "done"


def test_the_form_starts_from_the_last_clean(client, dirty, tmp_path):
    flags = ["--out", str(tmp_path / "x"), "--split", "dev=0.2", "--seed", "3", "--link"]
    advice.remember_clean(dirty.folder, [*flags, "--overwrite"])
    found = client.get("/api/finish").json
    assert found["carried"] == "--seed 3 --link"
    command = client.post("/api/finish/command", json=found["form"]).json["command"]
    assert shlex.split(command)[4:] == ["--auto", *flags, "--overwrite"]
    assert written(client, out="x.csv", as_before=False)["state"] == "done"
    assert len(read_csv(tmp_path / "x.csv")) < len(dirty.report)
