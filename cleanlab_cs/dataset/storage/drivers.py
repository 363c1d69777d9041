"""One request to a bucket, the Hub or a web server. No message here quotes a credential."""

import errno
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from cleanlab_cs.dataset.storage.archives import TOO_LARGE
from cleanlab_cs.dataset.storage.places import is_web
from cleanlab_cs.errors import InputError

CONNECTIONS = 32
_TIMEOUT, _BLOCK = 30, 8 << 20
_EXTRAS = {"s3": "s3", "gs": "gcs", "gcs": "gcs"}
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "size")
_S3_CONFIG = {
    "max_pool_connections": CONNECTIONS,
    "retries": {"total_max_attempts": 1},  # `remote.py` retries, for every driver alike
}


class Refused(OSError):
    """The server answered, and asking again would not change its answer."""


class Busy(OSError):
    """The server answered that it cannot serve this object now."""


def listing(url: str) -> dict[str, str]:
    """The version of each object under `url`, by its name there; or of `url` itself, under ''."""
    system = _file_system(url.partition(":")[0].lower())
    top = system._strip_protocol(url).rstrip("/")
    system.invalidate_cache()
    if (info := system.info(url))["type"] == "file":
        return {"": _version(info)}
    return {
        name.removeprefix(f"{top}/"): _version(info)
        for name, info in system.find(url, detail=True).items()
        if info["type"] == "file" and not name.endswith("/")
    }


def download(url: str, held: str | None, listed: str | None, out: Path, most: float) -> str:
    """Return the object's version. Unless that is the one `held`, its bytes go to `out`."""
    if is_web(url):
        return _from_web(url, held, out, most)
    system = _file_system(url.partition(":")[0].lower())
    version = listed or _version(system.info(url))
    if version != held:
        if (size := json.loads(version)["size"]) > most:
            raise Refused(0, TOO_LARGE)
        if size <= _BLOCK:
            out.write_bytes(system.cat_file(url))
        else:
            with system.open(url, block_size=_BLOCK) as stream:
                _copy(iter(lambda: stream.read(_BLOCK), b""), out, most)
    return version


def _from_web(url: str, held: str | None, out: Path, most: float) -> str:
    with _client().stream("GET", url, headers=json.loads(held or "{}")) as response:
        status = response.status_code
        if status == 304 and held:
            return held
        if status in (404, 410):
            raise FileNotFoundError(errno.ENOENT, "no such object")
        if status >= 300:
            kind = Busy if status in (408, 429) or status >= 500 else Refused
            raise kind(0, f"the server answered HTTP {status}")
        _copy(response.iter_bytes(), out, most)
    conditions = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
    return json.dumps(
        {k: response.headers[h] for k, h in conditions.items() if h in response.headers}
    )


def _copy(blocks: Iterable[bytes], out: Path, most: float) -> None:
    with out.open("wb") as stream:
        for block in blocks:
            if stream.tell() + stream.write(block) > most:
                raise Refused(0, TOO_LARGE)


def _version(info: dict[str, Any]) -> str:
    return json.dumps({key: info[key] for key in _VERSION_KEYS if key in info})


@cache
def _client() -> Any:
    import httpx

    from cleanlab_cs import __version__

    headers = {"User-Agent": f"nlclean/{__version__}"}
    limits = httpx.Limits(max_connections=CONNECTIONS, max_keepalive_connections=CONNECTIONS)
    return httpx.Client(headers=headers, limits=limits, timeout=_TIMEOUT, follow_redirects=True)


def _file_system(scheme: str) -> Any:
    """fsspec keeps one of each. Credentials come from each driver's usual places."""
    import fsspec

    try:
        system = fsspec.filesystem(scheme, **(_s3_options() if scheme == "s3" else {}))
    except ImportError as error:
        raise InputError(
            f"{scheme}:// needs its driver. Install it: pip install 'nlclean[{_EXTRAS[scheme]}]'"
        ) from error
    system.retries = 1
    return system


@cache
def _s3_options() -> dict[str, Any]:
    """With no credentials anywhere, a public bucket can still be read."""
    import botocore.exceptions
    import botocore.session

    try:
        credentials = botocore.session.Session().get_credentials()
    except botocore.exceptions.BotoCoreError as error:
        raise InputError(f"The AWS settings cannot be used: {error}. Mend them.") from None
    return {"config_kwargs": _S3_CONFIG, "anon": credentials is None}
