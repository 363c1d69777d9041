"""Manifests of URLs, and links to archives, against a server on loopback."""

import email.utils
import threading
import time

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import Notices, contents, picture, save, write_csv
from packing import pack, png
from serving import serving

from cleanlab_cs import InputError
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.storage import drivers, failures, hosts
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.url_secrets import Secrets, without_secrets
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.writing import write_manifest

IMAGES = [png(n) for n in range(12)]
TREE = {f"{'ab'[n % 2]}/{n:02}.png": image for n, image in enumerate(IMAGES)}


def listing(urls):
    return pd.DataFrame({"url": urls, "label": ["ab"[n % 2] for n in range(len(urls))]})


def pictures(manifest):
    return [manifest.images().content(n) for n in range(len(manifest.rows))]


def by_parameter(request):
    """Without the parameter it shows a placeholder, as shops do."""
    named = [value for value in request.query.values() if value.startswith("hush-")]
    return 200, IMAGES[int(named[0][5:])] if named else png(99), {"Last-Modified": "today"}


@pytest.mark.parametrize("name", ["sku", "key", "token", "sig", "se"])
def test_urls_that_differ_in_one_parameter_are_distinct(tmp_path, notices, name):
    with serving(by_parameter) as address:
        urls = [f"{address}/image?{name}=hush-{n}&api_key=secret" for n in range(12)]
        manifest = read_source(listing(urls), cache_dir=tmp_path / "cache", observer=notices)
        assert pictures(manifest) == IMAGES
        write_manifest(manifest, tmp_path / "clean.csv", notices)
        again = read_source(tmp_path / "clean.csv", cache_dir=tmp_path / "cache")
        assert pictures(again) == IMAGES
        elsewhere = read_source(tmp_path / "clean.csv", cache_dir=tmp_path / "other").rows
    is_secret = name not in ("sku", "se")
    written = b"".join(contents(tmp_path).values()) + " ".join(notices).encode()
    assert (b"hush" in written, b"=secret" in written) == (not is_secret, False)
    assert ("other programs cannot load them" in notices) == is_secret
    assert set(elsewhere["status"]) == {"unreadable" if is_secret else "ok"}


def test_a_second_source_and_a_stored_run_get_their_own_pictures(tmp_path):
    with serving(by_parameter) as address:
        first, second = (listing([f"{address}/1.png?key=hush-{n}"]) for n in (1, 2))
        manifest = read_source(first, cache_dir=tmp_path)
        assert pictures(read_source(second, beside=manifest)) == [IMAGES[2]]
        later = Files(tmp_path, of_a_run=True)
        later.remote.fetch_all(manifest.rows["file"], Notices())
        assert ImageStore(tmp_path, manifest.rows["file"], later).content(0) == IMAGES[1]


SIGNATURES = [
    "X-Amz-Signature=hush{}&X-Amz-Credential=hush",
    "Expires=1&Signature=hush{}&AWSAccessKeyId=hush",
    "sv=1&se=2&sp=r&sig=hush{}",
]


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4)), st.sampled_from(SIGNATURES))
def test_names_are_equal_only_for_one_object_and_hold_no_secret(objects, signature):
    urls = [
        f"https://me:hush@host/{path}?sku={sku}&token=hush{token}&{signature.format(signed)}"
        for path, sku, token, signed in objects
    ]
    names = Secrets().names_of(urls)
    identities = [each[:3] for each in objects]
    assert len(set(names)) == len(set(identities)) == len(set(zip(names, identities, strict=True)))
    assert not any("hush" in name or without_secrets(name) != name for name in names)
    assert Secrets().names_of(names) == names


@pytest.mark.parametrize(
    "link",
    [
        "images.zip?download=1",
        "images.zip?dl=1&type=application/zip",
        "images.tgz?X-Amz-Signature=hush&x-id=GetObject",
        "images.zip?token=hush",
        "files/17?token=hush",
    ],
)
def test_a_link_to_an_archive_is_read_and_opens_again_without_its_secret(tmp_path, notices, link):
    data = pack(tmp_path / ("a.tgz" if "tgz" in link else "a.zip"), TREE).read_bytes()

    def answer(request):
        return (200, data) if ("hush" in request.query.values()) == ("hush" in link) else (403, b"")

    with serving(answer) as address:
        manifest = read_source(f"{address}/{link}", cache_dir=tmp_path / "cache")
        assert dict(zip(manifest.rows["path"], pictures(manifest), strict=True)) == TREE
        Files(tmp_path / "cache", of_a_run=True).remote.current(manifest.root)
        table = pd.DataFrame({"path": list(TREE), "label": "a"})
        assert pictures(read_source(table, root=f"{address}/{link}", cache_dir=tmp_path)) == IMAGES
    write_manifest(manifest, tmp_path / "clean.csv", notices)
    assert sorted(
        pictures(read_source(tmp_path / "clean.csv", cache_dir=tmp_path / "cache"))
    ) == sorted(IMAGES)
    assert b"hush" not in b"".join(contents(tmp_path).values())


def test_a_link_to_parquet_or_to_a_preview_page(tmp_path):
    data = pd.DataFrame({"image": IMAGES, "label": list("ab") * 6}).to_parquet()
    with serving(lambda asked: (200, data if asked.query["dl"] == "1" else b"<html>")) as address:
        assert pictures(read_source(f"{address}/a.parquet?dl=1", cache_dir=tmp_path)) == IMAGES
        with pytest.raises(InputError, match="a web page, not an archive"):
            read_source(f"{address}/a.zip?dl=0", cache_dir=tmp_path)


def test_urls_are_not_replaced_by_local_namesakes_unless_root_says_so(tmp_path):
    local = [save(picture(1, n, 8), tmp_path / path).read_bytes() for n, path in enumerate(TREE)]
    with serving(lambda request: (200, TREE[request.path[1:]])) as address:
        file = write_csv(tmp_path / "m.csv", [(f"{address}/{path}", path[0]) for path in TREE])
        assert pictures(read_source(file, cache_dir=tmp_path / ".cache")) == IMAGES
    assert pictures(read_source(file, root=tmp_path)) == local


class Quota:
    """Serves a number of requests, and then none until the time that it states has passed."""

    def __init__(self, each, wait):
        self.each, self.left, self.wait, self.until, self.lock = (
            each,
            each,
            wait,
            0,
            threading.Lock(),
        )

    def __call__(self, request):
        with self.lock:
            if self.until and time.monotonic() >= self.until:
                self.left, self.until = self.each, 0
            if self.left:
                self.left -= 1
                return 200, IMAGES[0]
            self.until = self.until or time.monotonic() + self.wait
            return 429, b"", {"Retry-After": self.wait}


@pytest.fixture
def impatient(monkeypatch):
    """Our own pauses are then too short to outlast any limit."""
    monkeypatch.setattr(hosts, "_LEAST_WAIT", 1e-4)


def test_retry_after_is_waited_for_as_often_as_it_takes(tmp_path, impatient, notices):
    with serving(Quota(10, 0.1)) as address:
        urls = listing([f"{address}/{n}.png" for n in range(130)])
        assert set(read_source(urls, cache_dir=tmp_path, observer=notices).rows["status"]) == {"ok"}
    assert "limits our requests" in notices


def test_a_very_long_wait_stops_the_command_and_repeating_it_finishes(tmp_path, monkeypatch):
    monkeypatch.setattr(drivers, "CONNECTIONS", 1)
    with serving(quota := Quota(25, 3600)) as address:
        urls = listing([f"{address}/{n}.png" for n in range(40)])
        with pytest.raises(InputError, match=r"asks to wait 60 min. Repeat"):
            read_source(urls, cache_dir=tmp_path)
        quota.left = 25
        assert set(read_source(urls, cache_dir=tmp_path).rows["status"]) == {"ok"}


def test_a_server_that_never_relents_is_given_up(tmp_path, impatient):
    with serving(lambda _: (429, b"")) as address, pytest.raises(InputError, match="HTTP 429"):
        read_source(listing([f"{address}/{n}.png" for n in range(40)]), cache_dir=tmp_path)


def test_retry_after_may_be_a_date():
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    assert failures.of_status(503, {"Retry-After": date}, "").wait == pytest.approx(100, abs=20)
