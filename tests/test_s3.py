"""A real S3 server on loopback: `make s3-check`."""

import os
import time

import pandas as pd
import pytest
from making import contents, flags, nlclean, tree
from packing import png

import cleanlab_cs
from benchmarks.s3_server import CREDENTIALS, Seaweed, proxy

pytestmark = pytest.mark.s3


def test_a_bucket_through_a_failure_and_the_whole_loop(tmp_path, tiny):
    tree(images := tmp_path / "images", ("a", "b", "é +#"), each=350, wrong=5)
    (tmp_path / "data").mkdir()
    server, requests, stop_after = Seaweed(os.environ["NLCLEAN_WEED"], tmp_path / "data"), [], [300]

    def fetched():
        return sum(line.startswith("GET /bucket/set/") for line in requests)

    def on_request(line):
        requests.append(line)
        if stop_after and fetched() >= stop_after[0]:
            server.stop()

    server.start()
    try:
        server.client().mkdir("bucket")
        server.client().pipe(
            {f"bucket/set/{f.relative_to(images)}": data for f, data in contents(images).items()}
        )
        time.sleep(2)  # for it to write all that out
        with proxy(server.port, on_request) as address:
            environment = os.environ | CREDENTIALS | {"AWS_ENDPOINT_URL": address}
            (out := tmp_path / "out").mkdir()
            options = tiny | {"cache_dir": out / "cache", "method": "ce"}

            def run(*words):
                requests.clear()
                return nlclean(*words, env=environment, cwd=out)

            audit = ["audit", "s3://bucket/set", *flags(options)]
            failed = run(*audit, "--out", "run")
            assert (failed.returncode, "has stopped answering" in failed.stderr) == (2, True)
            stop_after.clear()
            server.start()
            assert run(*audit, "--out", "run").returncode == 0
            assert 0 < fetched() < 850
            assert run(*audit, "--out", "again").returncode == 0
            assert fetched() == 0

            local = cleanlab_cs.audit(images, out=tmp_path / "local", **options)
            remote = cleanlab_cs.Run(out / "run")
            assert len(remote.report) == 1050
            pd.testing.assert_frame_equal(remote.report, local.report)

            server.client().pipe("bucket/set/a/a 9.png", png(1))
            applied = run("apply", "--run", "run", "--accept-above", "0.5", "--out", "clean.csv")
            assert "1 image, changed since the audit" in applied.stderr
            assert fetched() == 1
            checked = run("check", "clean.csv", "--cache-dir", "cache").stdout
            assert "1,050 images in 3 classes" in checked
            assert "unreadable" not in checked
            assert "no such object" in run("check", "s3://bucket/absent").stderr
            del environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"]
            environment["AWS_SHARED_CREDENTIALS_FILE"] = str(tmp_path / "none")
            assert "access was denied" in run("check", "s3://bucket/set").stderr
            assert requests, "it asks unsigned, as a public bucket needs"
            secret = CREDENTIALS["AWS_SECRET_ACCESS_KEY"].encode()
            assert not any(secret in data for data in contents(out).values())
    finally:
        server.stop()
