"""Against the labeling tools themselves. `make tools-check` installs and runs them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
import zipfile
from pathlib import Path

import boxed
import httpx
import pytest

import cleanlab_cs
from cleanlab_cs.cleaning.answers.answer import DROP

pytestmark = pytest.mark.tools
TOOLS = Path(os.environ.get("NLCLEAN_TOOLS", ".venv-tools")).resolve()
# Label Studio pings Redis at start-up; this points it at a socket that nobody listens on.
# Its settings read themselves while they load, so the base ones must be here first.
SETTINGS = """
from core.settings.base import *
RQ_QUEUES.update({name: {"UNIX_SOCKET_PATH": %r, "DB": 0} for name in RQ_QUEUES})
SENTRY_DSN = None
from label_studio.core.settings.label_studio import *
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def in_tool(tool, code, *arguments, **environment):
    words = [TOOLS / tool / "bin/python", "-c", code, *arguments]
    done = subprocess.run(words, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def studio(audited, tmp_path_factory):
    folder, token, password = (
        tmp_path_factory.mktemp("studio"),
        secrets.token_hex(20),
        secrets.token_hex(9),
    )
    (folder / "quiet_settings.py").write_text(SETTINGS % str(folder / "no.sock"))
    port = free_port()
    settings = {
        **dict.fromkeys(
            ["COLLECT_ANALYTICS", "LATEST_VERSION_CHECK", "CONVERTER_DOWNLOAD_RESOURCES"], "false"
        ),
        **dict.fromkeys(["FEATURE_FLAGS_OFFLINE", "LOCAL_FILES_SERVING_ENABLED"], "true"),
        **dict.fromkeys(["SENTRY_DSN", "FRONTEND_SENTRY_DSN"], ""),
        "BASE_DATA_DIR": str(folder),
        "LOCAL_FILES_DOCUMENT_ROOT": str(audited.images.parent),
        "USERNAME": "test@example.com",
        "PASSWORD": password,
        "USER_TOKEN": token,
    }
    environment = os.environ | {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    environment |= {"DJANGO_SETTINGS_MODULE": "quiet_settings", "PYTHONPATH": str(folder)}
    words = [
        TOOLS / "label-studio/bin/label-studio",
        "start",
        "--no-browser",
        "--enable-legacy-api-token",
    ]
    words += ["--internal-host", "127.0.0.1", "--port", str(port)]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60)
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(words, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            for _ in range(300):
                assert server.poll() is None, (folder / "log").read_text()
                try:
                    client.get("/user/login/")
                    break
                except httpx.TransportError:
                    time.sleep(1)
            login = {
                "email": "test@example.com",
                "password": password,
                "csrfmiddlewaretoken": client.cookies["csrftoken"],
            }
            client.post("/user/login/", data=login)
            personal = client.post(
                "/api/token/", headers={"X-CSRFToken": client.cookies["csrftoken"]}
            ).json()["token"]
            client.cookies.clear()
            client.headers["Authorization"] = f"Token {token}"
            yield client, {"legacy": token, "personal": personal}
        finally:
            server.kill()


@pytest.mark.parametrize("way", ["legacy", "personal", "tasks.csv"])
def test_a_round_trip_through_label_studio(run, audited, studio, tmp_path, monkeypatch, way):
    client, tokens = studio
    out = tmp_path / "out"
    if way in tokens:
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", tokens[way])
        done = cleanlab_cs.handoff("label-studio", run=run, out=out, url=str(client.base_url))
        project = int(done.project_url.split("/")[-1])
    else:
        cleanlab_cs.handoff("label-studio", run=run, out=out)
        project = client.post(
            "/api/projects/",
            json={"title": "csv", "label_config": (out / "config.xml").read_text()},
        ).json()["id"]
        client.post(
            "/api/storages/localfiles/", json={"project": project, "path": str(audited.images)}
        )
        upload = {"file": ("tasks.csv", (out / "tasks.csv").read_bytes())}
        client.post(f"/api/projects/{project}/import", files=upload).raise_for_status()
    tasks = client.get("/api/tasks/", params={"project": project, "fields": "all"}).json()["tasks"]
    assert len(tasks) == 12
    for task in tasks:
        assert (
            client.get(task["data"]["image"]).content
            == (audited.images / task["data"]["nl_path"]).read_bytes()
        )
        assert len(task["predictions"]) == (way in tokens)

    def answer(task, choice, skipped=False):
        result = [
            {
                "from_name": "choice",
                "to_name": "image",
                "type": "choices",
                "value": {"choices": [choice]},
            }
        ]
        client.post(
            f"/api/tasks/{task['id']}/annotations/",
            json={"result": result, "was_cancelled": skipped},
        ).raise_for_status()

    _untouched, skipped, disputed, dropped, *others = tasks
    expected = {
        task["data"]["nl_path"]: audited.misplaced[task["data"]["nl_path"]] for task in others
    }
    for task, label in zip(others, expected.values(), strict=True):
        answer(task, label)
    answer(skipped, "rare", skipped=True)
    answer(disputed, "rare")
    answer(disputed, "007")
    answer(dropped, DROP)
    datasets = set()
    for form, name in (("JSON", "a.json"), ("JSON_MIN", "b.json"), ("CSV", "c.csv")):
        query = {"exportType": form, "download_all_tasks": "true"}
        (tmp_path / name).write_bytes(
            client.get(f"/api/projects/{project}/export", params=query).content
        )
        done = cleanlab_cs.apply(tmp_path / name, run=run, out=tmp_path / "fixed.csv")
        assert done.changes.set_index("path")["new_label"].to_dict() == expected | {
            dropped["data"]["nl_path"]: ""
        }
        assert set(done.conflicts["path"]) == {disputed["data"]["nl_path"]}
        datasets.add((tmp_path / "fixed.csv").read_bytes())
    assert len(datasets) == 1


def test_label_studios_own_validator_takes_our_predictions(run, tmp_path):
    cleanlab_cs.handoff("label-studio", run=run, out=tmp_path / "out")
    code = """
import json, pathlib, sys
from label_studio_sdk.label_interface import LabelInterface
folder = pathlib.Path(sys.argv[1])
interface = LabelInterface((folder / "config.xml").read_text())
tasks = json.loads((folder / "tasks.json").read_text())
print(json.dumps([interface.validate_prediction(task["predictions"][0]) for task in tasks]))
"""
    assert in_tool("label-studio", code, tmp_path / "out") == [True] * 12


def test_datumaro_reads_the_cvat_file(run, tmp_path):
    cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "out")
    zipfile.ZipFile(tmp_path / "out/images.zip").extractall(tmp_path / "out/images")
    code = """
import json, sys
from datumaro import AnnotationType, Dataset
dataset = Dataset.import_from(sys.argv[1], "cvat")
names = dataset.categories()[AnnotationType.label]
items = sorted(dataset, key=lambda item: item.id)
print(json.dumps([[names[i.annotations[0].label].name, *i.media.data.shape[:2]] for i in items]))
"""
    assert in_tool("datumaro", code, tmp_path / "out") == [
        [label, 48, 48] for label in run.report["given_label"][:12]
    ]


def test_boxes_go_round_through_label_studio(box_flags, audited, studio, tmp_path, monkeypatch):
    client, tokens = studio
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", tokens["legacy"])
    (served := audited.images.parent / "boxes").mkdir()
    run = cleanlab_cs.audit(boxed.coco(served), out=tmp_path / "run", **box_flags)
    done = cleanlab_cs.handoff(
        "label-studio", run=run, out=tmp_path / "out", url=str(client.base_url)
    )
    project, number = (
        int(done.project_url.split("/")[-1]),
        boxed.flagged(run, "missing", boxed.MISSING)[0],
    )
    for task in client.get("/api/tasks/", params={"project": project, "fields": "all"}).json()[
        "tasks"
    ]:
        result = task["predictions"][0]["result"]
        if task["data"]["nl_path"] == f"images/{number}.png":
            result[-1]["value"]["rectanglelabels"] = [boxed.BLUE]
        client.post(
            f"/api/tasks/{task['id']}/annotations/", json={"result": result}
        ).raise_for_status()
    for form, name in (("JSON", "a.json"), ("JSON_MIN", "b.json"), ("CSV", "c.csv")):
        export = client.get(f"/api/projects/{project}/export", params={"exportType": form})
        (tmp_path / name).write_bytes(export.content)
        log = cleanlab_cs.apply(tmp_path / name, run=run, out=tmp_path / "fixed.json").changes
        assert log[["path", "action", "new_label"]].to_numpy().tolist() == [
            [f"images/{number}.png", "add-box", boxed.BLUE]
        ]
    code = """
import json, pathlib, sys
from label_studio_sdk.label_interface import LabelInterface
interface = LabelInterface(pathlib.Path(sys.argv[1], "config.xml").read_text())
tasks = json.loads(pathlib.Path(sys.argv[1], "tasks.json").read_text())
print(json.dumps([interface.validate_prediction(task["predictions"][0]) for task in tasks]))
"""
    assert set(in_tool("label-studio", code, tmp_path / "out")) == {True}


def test_datumaro_reads_the_boxes_in_the_cvat_file(box_run, tmp_path):
    cleanlab_cs.handoff("cvat", run=box_run, out=tmp_path / "out")
    zipfile.ZipFile(tmp_path / "out/images.zip").extractall(tmp_path / "out/images")
    code = """
import json, sys
from datumaro import AnnotationType, Dataset
dataset = Dataset.import_from(sys.argv[1], "cvat")
names = dataset.categories()[AnnotationType.label]
boxes = {i.id[:7]: [a for a in i.annotations if a.type == AnnotationType.bbox] for i in dataset}
print(json.dumps({k: [[names[a.label].name, a.points] for a in v] for k, v in boxes.items()}))
"""
    line = boxed.line(
        box_run, number := boxed.flagged(box_run, "spurious", boxed.SPURIOUS)[0], "spurious"
    )
    found = in_tool("datumaro", code, tmp_path / "out")[f"{line.row:07d}"]
    assert sorted((label, tuple(corners)) for label, corners in found) == sorted(
        boxed.given(number)
    )


@pytest.fixture
def database(tmp_path, monkeypatch):
    """FiftyOne brings its own MongoDB on some systems only, so one on PATH is used first."""
    if not shutil.which("mongod"):
        yield
        return
    port = str(free_port())
    words = ["mongod", "--dbpath", tmp_path, "--bind_ip", "127.0.0.1", "--port", port]
    monkeypatch.setenv("FIFTYONE_DATABASE_URI", f"mongodb://127.0.0.1:{port}")
    with subprocess.Popen([*words, "--nounixsocket"], stdout=subprocess.DEVNULL) as server:
        yield
        server.kill()


def test_fiftyone_loads_the_suspects_and_its_tags_come_back(run, audited, database, tmp_path):
    cleanlab_cs.handoff("fiftyone", run=run, out=tmp_path / "out")
    code = """
import json, open_in_fiftyone as script
dataset = script.load()
dataset.tag_samples("accept")
script.save_answers(dataset)
print(json.dumps({sample["nl_path"]: sample["given_label"] for sample in dataset}))
"""
    environment = {
        "PYTHONPATH": str(tmp_path / "out"),
        "FIFTYONE_DATABASE_DIR": str(tmp_path / "db"),
    }
    assert (
        in_tool("fiftyone", code, FIFTYONE_DO_NOT_TRACK="true", **environment)
        == run.report[:12].set_index("path")["given_label"].to_dict()
    )
    done = cleanlab_cs.apply(tmp_path / "out/answers.csv", run=run, out=tmp_path / "fixed.csv")
    assert done.changes.set_index("path")["new_label"].to_dict() == audited.misplaced
