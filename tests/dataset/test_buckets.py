"""The real clients of S3, Cloud Storage and the Hub, against a server on loopback."""

import socket

import fsspec
import pytest
from huggingface_hub import HfApi, HfFileSystem, constants
from packing import pack, png
from serving import Buckets, serving

import cleanlab_cs
from cleanlab_cs.dataset.source import read_source

OBJECTS = {f"set/{'ab'[n % 2]}/{n}.png": png(n) for n in range(12)}


@pytest.fixture
def buckets(monkeypatch, tmp_path):
    """Every client has its address and credentials from here, so that it looks nowhere else."""
    resolve = socket.getaddrinfo

    def only_loopback(host, *more, **options):
        assert host == "127.0.0.1", f"A client looked for {host}"
        return resolve(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with serving(store := Buckets()) as address:
        for name, value in {
            "AWS_ACCESS_KEY_ID": "local",
            "AWS_SECRET_ACCESS_KEY": "local",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "GCSFS_NO_TELEMETRY": "1",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
            "XDG_CACHE_HOME": str(tmp_path),
        }.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": address, "token": False})
        monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": address})
        monkeypatch.setitem(fsspec.config.conf, "gs", {"endpoint_url": address, "token": "anon"})
        store.objects |= OBJECTS
        yield store


def contents(source, tmp_path):
    manifest = read_source(source, cache_dir=tmp_path)
    return {
        f"set/{path}": manifest.images().content(n) for n, path in manifest.rows["path"].items()
    }


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_access_to_the_objects_under_a_prefix_is_enough(buckets, tmp_path, scheme):
    buckets.refusal = lambda key: None if key.startswith("set/") else 403
    assert contents(f"{scheme}://bucket/set", tmp_path) == OBJECTS


@pytest.mark.parametrize("only_images", [False, True])
@pytest.mark.parametrize(
    ("source", "status", "advice"),
    [
        ("hf://datasets/user/set", 401, "hf auth login"),
        ("hf://datasets/user/set", 403, "accept the dataset's terms"),
        ("gs://bucket/set", 401, "gcloud auth"),
        ("gs://bucket/set", 403, "gcloud auth"),
        ("s3://bucket/set", 403, "aws configure"),
    ],
)
def test_a_denial_says_how_to_log_in(buckets, tmp_path, cli, source, status, advice, only_images):
    buckets.refusal = lambda key: status if key.endswith(".png") or not only_images else None
    said = cli("check", source, "--cache-dir", tmp_path)
    assert (said.status, advice in said.err, "Traceback" in said.err) == (2, True, False)
    buckets.refusal = lambda key: None
    assert cli("check", source, "--cache-dir", tmp_path).status == 0


@pytest.mark.skipif(not hasattr(HfApi, "list_bucket_tree"), reason="this client has no buckets")
def test_an_overwrite_of_the_same_size_in_a_hub_bucket_is_fetched(buckets, tmp_path):
    source = "hf://buckets/user/set/set"
    assert contents(source, tmp_path) == OBJECTS
    buckets.objects["set/a/0.png"] = OBJECTS["set/a/0.png"][::-1]
    buckets.downloads.clear()
    assert contents(source, tmp_path) == buckets.objects
    assert buckets.downloads == ["set/a/0.png"]


def test_all_threads_share_one_file_system_for_the_hub(buckets, tmp_path):
    HfFileSystem.clear_instance_cache()
    assert cleanlab_cs.check("hf://datasets/user/set", cache_dir=tmp_path).problems.empty
    assert len(HfFileSystem._cache) == 1


def test_a_wildcard_picks_shards_in_a_bucket(buckets, tmp_path):
    for name, numbers in {"train-0": range(6), "train-1": range(6, 12), "other": [12]}.items():
        members = {
            f"{n}.{k}": v for n in numbers for k, v in (("png", png(n)), ("cls", b"%d" % (n % 2)))
        }
        buckets.objects[f"shards/{name}.tar"] = pack(tmp_path / "a.tar", members).read_bytes()
    found = contents("s3://bucket/shards/train-*.tar", tmp_path)
    assert list(found.values()) == [png(n) for n in range(12)]
