"""The whole loop, for each place where a dataset may live."""

import http.server
import json
import threading
from collections import Counter
from functools import partial
from types import SimpleNamespace

import datasets
import numpy as np
import packing
import pandas as pd
import pytest
from making import StopAt, contents, interrupt, tree, write_csv
from serving import serving

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.storage import parquet, remote
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.pipeline import read_once
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession

TRUE_SIZES = {"a": 14, "b": 14, "c": 14}


@pytest.fixture(scope="module")
def plain(tmp_path_factory, tiny, hurried):
    folder = tmp_path_factory.mktemp("sources")
    tree(folder / "images", "abc", each=14, wrong=1, first=3000)
    flags = tiny | {"method": "ce", "recipe": hurried}
    run = cleanlab_cs.audit(folder / "images", out=folder / "run", **flags)
    files = packing.images_of(folder / "images")
    frame = pd.DataFrame({"path": files, "label": [file.parent.name for file in files]})
    return SimpleNamespace(images=folder / "images", run=run, flags=flags, frame=frame)


@pytest.fixture
def web(plain, monkeypatch):
    """A server of those images, on loopback, which notes each answer's status."""
    monkeypatch.setattr(remote, "_PAUSES", (0, 0))
    statuses, hiccups, public = [], {"/a/a%203001.png"}, threading.Event()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            if path in hiccups or "busy" in path:
                hiccups.discard(path)
                return self.send_error(503)
            allowed = "token=hush" in self.path or public.is_set()
            return super().do_GET() if allowed else self.send_error(403)

        def log_request(self, code, *_):
            statuses.append(int(code))

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), partial(Handler, directory=plain.images)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        base = f"http://127.0.0.1:{server.server_port}"
        urls = [f"{base}/{f.parent.name}/{f.name.replace(' ', '%20')}" for f in plain.frame["path"]]
        frame = plain.frame.assign(path=[f"{url}?v=1&token=hush" for url in urls])
        yield SimpleNamespace(
            frame=frame, statuses=statuses, base=base, server=server, public=public
        )
        server.shutdown()


def verdicts(run):
    report = run.report.set_index(run.files["digest"])
    return report[
        ["given_label", "predicted_label", "error_probability", "model_label"]
    ].sort_index()


def assert_the_loop_works(run, folder):
    with create_app(ReviewSession(run), None).test_client().get("/image/small/0") as response:
        assert response.mimetype == "image/jpeg"
    cleanlab_cs.handoff("fiftyone", run=run, out=folder / "tool")
    handed = cleanlab_cs.check(folder / "tool/labels.csv", label_column="given_label").images
    assert handed["width"].tolist() == [48] * 3
    for out in ("clean.csv", "clean", "clean.parquet"):
        cleanlab_cs.apply(run=run, accept_above=0.5, out=folder / out)
        found = cleanlab_cs.check(folder / out, cache_dir=run.summary["cache_dir"]).images
        assert found.query("status == 'ok'")["label"].value_counts().to_dict() == TRUE_SIZES
        assert set(found["digest"].dropna()) == set(run.files["digest"]) - {""}


def as_excel(plain, folder):
    plain.frame.to_excel(folder / "labels.xlsx", index=False)
    return folder / "labels.xlsx"


SOURCES = {
    "zip": lambda plain, folder: packing.as_zip(plain.images, folder),
    "shards": lambda plain, folder: packing.as_shards(plain.images, folder / "shards"),
    "parquet": lambda plain, folder: packing.as_parquet(plain.images, folder / "hub"),
    "Dataset": lambda plain, _: packing.as_dataset(plain.images),
    "DataFrame": lambda plain, _: plain.frame,
    "excel": as_excel,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_the_same_pictures_get_the_same_verdicts_and_the_whole_loop(plain, tmp_path, kind):
    run = cleanlab_cs.audit(SOURCES[kind](plain, tmp_path), out=tmp_path / "run", **plain.flags)
    pd.testing.assert_frame_equal(verdicts(run), verdicts(plain.run))
    assert_the_loop_works(cleanlab_cs.Run(run.folder), tmp_path)
    if kind == "parquet":
        back = datasets.Dataset.from_parquet(str(tmp_path / "clean.parquet"), cache_dir=tmp_path)
        assert back.features == packing.as_dataset(plain.images).features
        assert list(back["number"]) == list(range(42))
        assert back[0]["img"].size == (48, 48)
        cleanlab_cs.handoff("label-studio", run=run, out=tmp_path / "studio")
        tasks = json.loads((tmp_path / "studio/tasks.json").read_text())
        assert (tmp_path / "studio" / tasks[0]["data"]["image"].partition("?d=")[2]).is_file()


@pytest.mark.parametrize("kind", ["zip", "shards", "parquet"])
def test_a_container_is_read_once_to_hash_and_embed_it(plain, tmp_path, monkeypatch, kind):
    source, opened, real = SOURCES[kind](plain, tmp_path), Counter(), Files.open
    flags = plain.flags | {"cache_dir": tmp_path / "cache"}

    def counting(files, location):
        opened[location] += type(files) is Files and location.endswith(".png")
        return real(files, location)

    monkeypatch.setattr(Files, "open", counting)
    monkeypatch.setattr(read_once, "_FIRST", 1)
    stop = StopAt("Finding neighbours", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cleanlab_cs.audit(source, out=tmp_path / "run", observer=stop, **flags)
    assert sorted((+opened).values()) == [1] * 41 + [2]


def test_clean_knows_its_run_of_a_container_with_a_broken_member(plain, tmp_path, notices):
    members = {f"{f.parent.name}/{f.name}": f.read_bytes() for f in plain.frame["path"]}
    extra = {"a/cut.png": packing.png(0)[:60], "b/again.png": next(iter(members.values()))}
    source = packing.pack(tmp_path / "set.zip", members | extra)
    flags = plain.flags | {"cache_dir": tmp_path / "cache", "run_dir": tmp_path / "run"}
    for _ in range(2):
        cleanlab_cs.clean(
            source, out=tmp_path / "new.csv", overwrite=True, observer=notices, **flags
        )
    assert "Using the finished audit" in notices
    run = cleanlab_cs.Run(tmp_path / "run")
    assert run.report["status"].value_counts().to_dict() == {"ok": 43, "unreadable": 1}
    assert run.summary["embedding"]["computed"] == 2 * 42


def test_large_row_groups_read_as_small_ones_do(plain, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_SMALL_GROUP", 0)
    images = read_source(packing.as_parquet(plain.images, tmp_path), cache_dir=tmp_path).images()
    for row in (41, 0, 21, 20):
        assert images.content(row) == plain.frame["path"][row].read_bytes()


def test_urls_are_downloaded_once_and_their_secrets_reach_no_file(plain, web, tmp_path, notices):
    more = [(f"{web.base}/{name}.png?token=hush", "a") for name in ("gone", "busy")]
    rows = [("url", "label"), *web.frame.itertuples(index=False), *more]
    (tmp_path / "in").mkdir()
    source, out = write_csv(tmp_path / "in/m.csv", rows), tmp_path / "out"
    out.mkdir()
    flags = plain.flags | {"cache_dir": tmp_path / "out/cache", "observer": notices}
    run = cleanlab_cs.audit(source, out=out / "run", **flags)
    assert set(run.report["note"]) == {
        "",
        "no such object",
        "the server answered HTTP 503",
    }
    assert run.summary["counts"]["label_issues"] == 3
    web.public.set()  # since the manifest that `apply` writes has no signatures
    assert_the_loop_works(run, out)
    web.statuses.clear()
    cleanlab_cs.check(source, cache_dir=out / "cache")
    assert (web.statuses.count(304), web.statuses.count(200)) == (42, 0)
    assert not any(b"hush" in data for data in contents(out).values())
    assert "hush" not in notices


def test_pictures_that_only_a_secret_tells_apart_all_reach_the_cleaned_tree(plain, tmp_path):
    files = plain.frame["path"]

    def answer(request):
        return 200, files[int(request.query.get("key", "hush0")[4:])].read_bytes()

    with serving(answer) as address:
        frame = plain.frame.assign(path=[f"{address}/image?key=hush{n}" for n in files.index])
        run = cleanlab_cs.audit(frame, out=tmp_path / "run", **plain.flags)
        assert_the_loop_works(cleanlab_cs.Run(run.folder), tmp_path)
    assert not any(b"hush" in data for data in contents(tmp_path).values())


def test_a_server_that_is_down_stops_the_audit(web, tmp_path):
    web.server.shutdown()
    web.server.server_close()
    with pytest.raises(InputError, match=r"stopped answering.*Repeat"):
        cleanlab_cs.check(web.frame, cache_dir=tmp_path)


def test_own_embeddings_names_and_an_edited_dataframe(plain, tmp_path, cli):
    frame = pd.concat([pd.DataFrame({"path": ["gone.png"], "label": ["a"]}), plain.frame])
    frame.to_csv(source := tmp_path / "m.csv", index=False)
    truth = ["abc".index(file.name[0]) for file in plain.frame["path"]]
    features = 4 * np.eye(3, 20)[truth] + np.random.default_rng(0).normal(size=(42, 20)) / 2
    np.save(tmp_path / "short.npy", features)
    np.save(tmp_path / "f.npy", np.r_[np.full((1, 20), np.nan), features])
    names = write_csv(tmp_path / "n.csv", [("label", "name"), ("a", "ant"), ("b", "<bee>")])
    words = ["audit", source, "--out", tmp_path / "run", "--names", names, "--embeddings"]
    assert "has 43 rows" in cli(*words, tmp_path / "short.npy").err
    said = cli(*words, tmp_path / "f.npy", "--recipe", plain.flags["recipe"]).out
    assert "<bee> -> ant" in said
    assert "export" not in said
    run = cleanlab_cs.Run(tmp_path / "run")
    assert "&lt;bee&gt;</span>" in (run.folder / "report.html").read_text()
    assert set(zip(run.report["given_label"], run.report["given_name"], strict=True)) == {
        ("a", "ant"),
        ("b", "<bee>"),
        ("c", "c"),
    }
    client = create_app(ReviewSession(run), None).test_client()
    assert client.get("/api/overview").json["names"] == ["ant", "<bee>", "c"]
    assert "--embeddings f.npy" in cli("export", tmp_path / "m.onnx", "--run", run.folder).err

    edited = run.report.copy()
    edited.loc[edited["is_label_issue"].fillna(False), "decision"] = "accept"
    done = cleanlab_cs.apply(edited, run=run, out=tmp_path / "clean")
    assert done.changes["action"].tolist() == ["relabel"] * 3 + ["drop"]
    assert done.changes["path"].iloc[-1] == "gone.png"
    assert read_source(tmp_path / "clean").rows["label"].value_counts().to_dict() == TRUE_SIZES
