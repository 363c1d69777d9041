import errno
import http.client
import mimetypes
import os
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import changes, said
from crafted import row_of
from making import nlclean, read_csv, reviewing, write_csv

from cleanlab_cs.review import spot_check
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession


def test_the_server_answers_only_its_own_page_about_its_own_images(run):
    with reviewing(run.folder) as (_, url):
        address = urlsplit(url)

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(address.netloc)
            connection.request(
                "POST" if body else "GET",
                path,
                body,
                {"Content-Type": "application/json"} | headers,
            )
            return connection.getresponse().status

        drop = '[{"row": 0, "action": "drop"}]'
        assert address.hostname == "127.0.0.1"
        assert status("/image/large/0") == 200
        for path in (
            "/image/large/99999",
            "/image/large/-1",
            "/image/large/../../summary.json",
            "/../server.py",
            "/%2e%2e/server.py",
        ):
            assert status(path) == 404
        assert status("/api/decide?run=another", drop) == 409
        assert status("/api/overview", Host="other.example") == 400
        assert status("/api/decide", drop, Origin="http://other.example") == 403
        assert status("/api/decide", drop, **{"Content-Type": "text/plain"}) == 415
        assert status("/api/decide", '[{"row": 0, "action": "label", "label": 99}]') == 400
        assert not (run.folder / "decisions.jsonl").exists()
        second = nlclean(
            "review",
            "--run",
            run.folder,
            "--no-browser",
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        )
        assert "already open" in second.stderr
        assert " torch\n" not in second.stderr


def test_types_are_stated_whatever_the_system_thinks(run, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_: ("text/plain", None))
    with create_app(ReviewSession(run), None).test_client().get("/layouts/grid.js") as response:
        assert response.mimetype == "text/javascript"


def test_the_interval_by_hand():
    assert spot_check.interval(0, 24) == pytest.approx((0, 1 - 0.025 ** (1 / 24)))


@pytest.mark.parametrize("checked", [24, 96, 480])
@pytest.mark.parametrize("rate", [0, 0.005, 0.03, 0.1, 0.4])
def test_the_spot_checks_interval_covers_the_true_rate(rate, checked):
    rng, order = np.random.default_rng(0), spot_check.sample_order(np.arange(2000))
    covered = []
    for _ in range(1000):
        wrong = rng.permutation(2000) < rate * 2000
        answered = wrong.copy()  # errors that a person went looking for must not count
        answered[order[:checked]] = True
        found = spot_check.estimate(order, answered, wrong, answered)
        covered.append(found["low"] <= rate <= found["high"])
    assert np.mean(covered) >= 0.93


def test_an_answer_names_what_it_saw_and_one_that_names_nothing_is_taken(dirty):
    client = create_app(ReviewSession(dirty), None).test_client()

    def status(route, decision, query="screen=browse&tab=a"):
        return client.post(f"/api/{route}?{query}", json=[decision]).status_code

    item = client.get("/api/sheet?screen=labels").json["items"][0]
    seen, twin = {key: item[key] for key in ("row", "shown")}, row_of(dirty, "wrong0_b.png")
    assert status("mark", seen | {"action": "keep"}) == 200
    assert status("decide", seen | {"action": "drop"}) == 412  # It did not see the mark.
    assert status("mark", seen | {"action": "unmark"}) == 200
    assert status("decide", {"row": twin, "action": "label", "label": 0}, "") == 200
    assert status("decide", seen | {"action": "drop"}) == 412
    assert status("mark", seen | {"action": "keep"}) == 412
    assert said(dirty) == [("wrong0_b", "cat")]

    # As released: `seen` is a version, and only a named tab is asked about a last copy.
    drop = {"row": item["row"], "action": "drop"}
    assert status("decide", drop, "tab=b&seen=0") == 412
    assert status("decide", drop, "tab=b") == 200
    assert status("decide", drop | {"row": twin}, "tab=b") == 428
    assert status("decide", drop | {"row": twin}, "tab=b&sure=1") == 200
    assert status("mark", {"row": 0, "action": "keep"}) == 200
    assert client.post("/api/undo", json={}).json["count"] == 1
    assert changes(dirty) == {"wrong0_a": ""}
    for query in ("screen=nowhere", "screen=browse&given=x", ""):
        assert client.get(f"/api/sheet?{query}").status_code == 400


def test_what_is_typed_into_the_report_meanwhile_is_shown(dirty):
    client = create_app(ReviewSession(dirty), None).test_client()
    rows = read_csv(file := dirty.folder / "report.csv")
    rows[0]["decision"] = "drop"
    table = [list(rows[0]), *(row.values() for row in rows)]
    for time, (lines, dropped, warnings) in enumerate(
        [(table, 1, 0), (table[1:], 1, 1), ([table[0], *table[2:]], 0, 0)]
    ):
        os.utime(write_csv(file, lines), (0, time))
        found = client.get("/api/overview").json
        assert found["status"]["saved"]["drop"] == dropped
        assert len(found["warnings"]) - len(dirty.summary["warnings"]) == warnings


def test_an_answer_that_was_not_flushed_is_not_read_later(dirty, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    client = create_app(ReviewSession(dirty), None).test_client()
    client.post("/api/decide", json=[{"row": row_of(dirty, "dark0_.png"), "action": "drop"}])
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        refused = client.post("/api/decide", json=[{"row": 0, "action": "drop"}])
    assert (refused.status_code, refused.json) == (507, {"error": "No space left on device"})
    assert client.get("/api/overview").json["status"]["saved"]["drop"] == 1
    assert said(dirty) == [("dark0_", "drop")]
