import http.client
import mimetypes
import os
from urllib.parse import urlsplit

import numpy as np
import pytest
from making import nlclean, reviewing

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
