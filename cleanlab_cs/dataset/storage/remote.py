"""Remote objects, as copies in the cache that are downloaded again only when they change."""

import errno
import hashlib
import math
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from cleanlab_cs.atomic import PARTIAL
from cleanlab_cs.dataset.storage import drivers
from cleanlab_cs.dataset.storage.archives import MAX_MEMBER_BYTES
from cleanlab_cs.dataset.storage.places import is_web, without_secrets
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer, tracked

Result = TypeVar("Result")

_PAUSES = (0.25, 1, 3)  # seconds before each further try
_GIVE_UP = 16  # objects in a row for which a host did not answer
_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class NoAnswer(OSError):
    """Every try failed."""


class Remote:
    """The cache of downloads. Only this object sees the tokens and passwords in a URL."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._signed, self._versions = dict[str, str](), dict[str, str]()
        self._listings, self._fresh = dict[str, list[str]](), set[str]()

    def admit(self, text: str) -> str:
        """`text` without secrets, which are remembered for requests."""
        if (clean := without_secrets(text)) != text:
            self._signed[clean] = text
        return clean

    def copy_of(self, url: str) -> Path:
        return self.folder / hashlib.sha256(url.encode()).hexdigest()[:32]

    def names(self, url: str) -> list[str]:
        """What lies under `url`, or [''] if it is one object."""
        if url not in self._listings and not is_web(url):
            try:
                found = _retried(lambda: drivers.listing(url))
            except OSError as error:
                raise _unreachable(url, error) from error
            self._versions |= {f"{url}/{n}" if n else url: version for n, version in found.items()}
            self._listings[url] = list(found)
        return self._listings.get(url, [""])

    def current(self, url: str) -> Path:
        """The copy of a manifest or a container, checked once against the server."""
        if url not in self._fresh:
            try:
                self.fetch(url, math.inf)
            except OSError as error:
                raise _unreachable(url, error) from error
        return self.copy_of(url)

    def fetch(self, url: str, most: float = MAX_MEMBER_BYTES) -> None:
        file = self.copy_of(url)
        mark, scratch = file.with_suffix(".version"), file.with_name(PARTIAL + secrets.token_hex(8))
        held = mark.read_text() if file.exists() and mark.exists() else None
        self.folder.mkdir(parents=True, exist_ok=True)

        def attempt() -> str:
            scratch.unlink(missing_ok=True)
            asked = self._signed.get(url, url)
            return drivers.download(asked, held, self._versions.get(url), scratch, most)

        try:
            version = _retried(attempt)
            if scratch.exists():
                os.replace(scratch, file)
                mark.write_text(version)
        except FileNotFoundError:
            file.unlink(missing_ok=True)
            raise
        finally:
            scratch.unlink(missing_ok=True)
        self._fresh.add(url)

    def fetch_all(self, urls: Iterable[str], observer: Observer) -> dict[str, OSError]:
        """Download them all, and return the failures. Stop if the main host no longer answers."""
        wanted = list(dict.fromkeys(urls))
        shares, silent, failures = Counter(map(_host, wanted)), Counter[str](), {}

        def attempt(url: str) -> OSError | None:
            if silent[_host(url)] >= _GIVE_UP:
                return NoAnswer(0, "its server has stopped answering")
            try:
                self.fetch(url)
            except OSError as error:
                if error.errno in _OF_THE_DISK:
                    raise
                if isinstance(error, NoAnswer) and error.errno != errno.EPROTO:
                    silent[_host(url)] += 1
                return error
            silent[_host(url)] = 0
            return None

        results = in_threads(attempt, wanted, threads=drivers.CONNECTIONS)
        for url, error in tracked(
            zip(wanted, results, strict=True), len(wanted), "Downloading", observer
        ):
            if error and silent[_host(url)] >= _GIVE_UP and 2 * shares[_host(url)] > len(wanted):
                raise InputError(
                    f"{_host(url)} has stopped answering. Repeat the command when it is back: "
                    "what was downloaded is kept."
                )
            if error:
                failures[url] = error
        return failures


def _retried(request: Callable[[], Result]) -> Result:
    """Whatever a driver raises becomes an `OSError` in our own words, which hold no URL."""
    pauses = list(_PAUSES)
    while True:
        try:
            return request()
        except (InputError, drivers.Refused):
            raise
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "no such object") from None
        except Exception as error:  # each driver has error types of its own
            if getattr(error, "errno", None) in _OF_THE_DISK:
                raise
            if isinstance(error, PermissionError) or "Credentials" in type(error).__name__:
                raise drivers.Refused(0, "access was denied, or there are no credentials") from None
            if not pauses:
                if isinstance(error, drivers.Busy):
                    raise NoAnswer(errno.EPROTO, error.strerror) from None
                raise NoAnswer(0, f"its server did not answer ({type(error).__name__})") from None
        time.sleep(pauses.pop(0))


def _host(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def _unreachable(url: str, error: OSError) -> Exception:
    if error.errno in _OF_THE_DISK:
        return error
    return InputError(f"{url} cannot be read: {error.strerror}. Check the address and credentials.")
