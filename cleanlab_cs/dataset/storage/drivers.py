"""One request to a bucket, the Hub or a web server."""

import json
import logging
import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from cleanlab_cs.dataset.storage import failures
from cleanlab_cs.dataset.storage.archives import TOO_LARGE
from cleanlab_cs.dataset.storage.places import is_web
from cleanlab_cs.errors import InputError

CONNECTIONS = 32
_TIMEOUT, _BLOCK = 30, 8 << 20
_EXTRAS = {"s3": "s3", "gs": "gcs", "gcs": "gcs"}
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "xet_hash", "mtime", "size")
_CONDITIONS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
_S3_CONFIG = {
    "max_pool_connections": CONNECTIONS,
    "retries": {"total_max_attempts": 1},  # `hosts.py` retries, for every driver alike
}

# It would print a traceback for each failure that we then put into words.
logging.getLogger("gcsfs").addHandler(logging.NullHandler())


class Drivers:
    """One file system for each scheme. fsspec would copy the Hub's, listing and all, per thread."""

    def __init__(self) -> None:
        self._systems, self._lock = dict[str, Any](), threading.Lock()

    def listing(self, url: str) -> dict[str, str]:
        """The version of each object under `url`, by its name there; or of `url` itself, as ''."""
        system, denial = self._system(url), None
        top = system._strip_protocol(url).rstrip("/")
        system.invalidate_cache()
        try:
            if (info := system.info(url))["type"] == "file":
                return {"": _version(info)}
        except Exception as error:
            # Access to `bucket/set/*` does not include asking whether `bucket/set` is an object.
            if not isinstance(denial := failures.explained(error, url), failures.Denied):
                raise
        found = {
            name.removeprefix(f"{top}/"): _version(info)
            for name, info in system.find(url, detail=True).items()
            if info["type"] == "file" and not name.endswith("/")
        }
        if denial and not found:
            raise denial
        return {"": found[top]} if top in found else found

    def download(
        self, url: str, held: str | None, listed: str | None, out: Path, most: float
    ) -> str:
        """Return the object's version. Unless that is the one `held`, its bytes go to `out`."""
        if is_web(url):
            return _from_web(url, held, out, most)
        system = self._system(url)
        version = listed or _version(system.info(url))
        known = json.loads(version)
        if version != held or known.keys() == {"size"}:  # A size alone shows no change.
            if known["size"] > most:
                raise failures.Refused(0, TOO_LARGE)
            if known["size"] <= _BLOCK:
                out.write_bytes(system.cat_file(url))
            else:
                with system.open(url, block_size=_BLOCK) as stream:
                    _copy(iter(lambda: stream.read(_BLOCK), b""), out, most)
        return version

    def _system(self, url: str) -> Any:
        scheme = url.partition(":")[0].lower()
        with self._lock:
            if scheme not in self._systems:
                self._systems[scheme] = _file_system(scheme)
            return self._systems[scheme]


def by_content(version: str) -> str:
    """The version without its date, which two objects at one address could share."""
    return json.dumps({k: v for k, v in json.loads(version).items() if k != "If-Modified-Since"})


def _from_web(url: str, held: str | None, out: Path, most: float) -> str:
    with _client().stream("GET", url, headers=json.loads(held or "{}")) as response:
        if response.status_code == 304 and held:
            return held
        if response.status_code >= 300:
            raise failures.of_status(response.status_code, response.headers, url)
        _copy(response.iter_bytes(), out, most)
    headers = response.headers
    return json.dumps({k: headers[h] for k, h in _CONDITIONS.items() if h in headers})


def _copy(blocks: Iterable[bytes], out: Path, most: float) -> None:
    with out.open("wb") as stream:
        for block in blocks:
            if stream.tell() + stream.write(block) > most:
                raise failures.Refused(0, TOO_LARGE)


def _version(info: dict[str, Any]) -> str:
    known = {key: info[key] for key in _VERSION_KEYS if info.get(key) is not None}
    return json.dumps(known, default=str)


@cache
def _client() -> Any:
    import httpx

    from cleanlab_cs import __version__

    headers = {"User-Agent": f"nlclean/{__version__}"}
    limits = httpx.Limits(max_connections=CONNECTIONS, max_keepalive_connections=CONNECTIONS)
    return httpx.Client(headers=headers, limits=limits, timeout=_TIMEOUT, follow_redirects=True)


def _file_system(scheme: str) -> Any:
    """Credentials come from each driver's usual places."""
    import fsspec

    try:
        system = fsspec.filesystem(scheme, **(_s3_options() if scheme == "s3" else {}))
    except ImportError as error:
        raise InputError(
            f"{scheme}:// needs its driver. Install it: pip install 'nlclean[{_EXTRAS[scheme]}]'"
        ) from error
    system.retries = 1
    return system


def _s3_options() -> dict[str, Any]:
    """With no credentials anywhere, a public bucket can still be read."""
    import botocore.exceptions
    import botocore.session

    try:
        credentials = botocore.session.Session().get_credentials()
    except botocore.exceptions.BotoCoreError as error:
        raise InputError(f"The AWS settings cannot be used: {error}. Mend them.") from None
    return {"config_kwargs": _S3_CONFIG, "anon": credentials is None}
