"""Remote objects, as copies in the cache that are downloaded again only when they change."""

import errno
import hashlib
import math
import os
import threading
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from secrets import token_hex

from cleanlab_cs.atomic import PARTIAL
from cleanlab_cs.dataset.storage import drivers, failures
from cleanlab_cs.dataset.storage.archives import MAX_MEMBER_BYTES
from cleanlab_cs.dataset.storage.hosts import Host
from cleanlab_cs.dataset.storage.places import is_web, split_at_link
from cleanlab_cs.dataset.storage.url_secrets import Secrets, is_tagged
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer, tracked

_PAUSES = (0.25, 1, 3)  # seconds before each further try


class CopyKept(OSError):
    """The server could not be asked for changes, so the copy in the cache stands."""


class Remote:
    """The cache of downloads. URLs are known by the names that `secrets` gives them.

    `of_a_run` says that the names come from a stored run, which has none of their secrets.
    """

    def __init__(self, folder: Path, observer: Observer, of_a_run: bool) -> None:
        self.folder, self.secrets = folder, Secrets()
        self._observer, self._of_a_run = observer, of_a_run
        self._drivers, self._hosts = drivers.Drivers(), dict[str, Host]()
        self._versions, self._listings = dict[str, str](), dict[str, list[str]]()
        self._fresh, self._stopping = set[Path](), threading.Event()

    def copy_of(self, url: str) -> Path:
        return self.folder / hashlib.sha256(split_at_link(url)[0].encode()).hexdigest()[:32]

    def names(self, url: str) -> list[str]:
        """What lies under `url`, or [''] if it is one object."""
        if url not in self._listings and not is_web(url):
            try:
                found = self._host(url).ask(lambda: self._drivers.listing(url), _PAUSES)
            except OSError as error:
                raise _unreachable(url, error) from error
            self._versions |= {f"{url}/{n}" if n else url: version for n, version in found.items()}
            self._listings[url] = list(found)
        return self._listings.get(url, [""])

    def current(self, url: str) -> Path:
        """The copy of a manifest or a container, checked once against the server."""
        if (copy := self.copy_of(url)) not in self._fresh:
            try:
                self.fetch(url, math.inf)
            except CopyKept as error:
                self._observer.notice(f"{url} is taken as it was downloaded: {error.strerror}.")
                self._fresh.add(copy)
            except OSError as error:
                raise _unreachable(url, error) from error
        return copy

    def fetch(self, url: str, most: float = MAX_MEMBER_BYTES) -> None:
        url, file = split_at_link(url)[0], self.copy_of(url)
        version_file, mark_file = file.with_suffix(".version"), file.with_suffix(".signed")
        held, held_mark = (
            each.read_text() if file.exists() and each.exists() else None
            for each in (version_file, mark_file)
        )
        mark, scratch = self.secrets.mark(url), file.with_name(PARTIAL + token_hex(8))
        # Without its secret, the address may lead to another picture, or seem to be gone.
        if mark is None and (is_tagged(url) or (self._of_a_run and held_mark is not None)):
            kind = CopyKept if file.exists() else failures.Refused
            raise kind(0, "its URL needs a secret that nlclean does not store")
        if held and mark and held_mark and mark != held_mark:
            held = drivers.by_content(held)
        self.folder.mkdir(parents=True, exist_ok=True)

        def attempt() -> str:
            scratch.unlink(missing_ok=True)
            whole = self.secrets.whole(url)
            return self._drivers.download(whole, held, self._versions.get(url), scratch, most)

        try:
            version = self._host(url).ask(attempt, _PAUSES)
            if scratch.exists():
                version_file.unlink(missing_ok=True)
                os.replace(scratch, file)
                version_file.write_text(version)
        except FileNotFoundError:
            file.unlink(missing_ok=True)
            raise
        except failures.Throttled as error:
            # Otherwise a quota could be spent on asking for changes, again and again.
            raise CopyKept(0, error.strerror) if file.exists() else error from None
        finally:
            scratch.unlink(missing_ok=True)
        if mark is None:
            mark_file.unlink(missing_ok=True)
        elif mark != held_mark:
            mark_file.write_text(mark)
        self._fresh.add(file)

    def fetch_all(self, urls: Iterable[str], observer: Observer) -> dict[str, OSError]:
        """Download them all, and return the failures. Stop if the main host no longer serves."""
        wanted = sorted(dict.fromkeys(urls), key=lambda url: self.copy_of(url).exists())
        shares, failed = Counter(map(self._host, wanted)), {}

        def attempt(url: str) -> OSError | None:
            try:
                self.fetch(url)
            except OSError as error:
                if error.errno in failures.OF_THE_DISK:
                    raise
                if isinstance(error, failures.Denied) and url.lower().startswith("hf:"):
                    raise _unreachable(url, error) from error  # The Hub gates a dataset whole.
                return error
            return None

        results = in_threads(attempt, wanted, threads=drivers.CONNECTIONS, stop=self._stopping)
        try:
            for url, error in tracked(
                zip(wanted, results, strict=True), len(wanted), "Downloading", observer
            ):
                host = self._host(url)
                is_main = 2 * shares[host] > len(wanted)
                if isinstance(error, failures.NoAnswer) and host.given_up and is_main:
                    raise InputError(
                        f"{host.address} has stopped answering: {error.strerror}. Repeat the "
                        "command when it is back. What was downloaded is kept."
                    )
                if error:
                    failed[url] = error
        finally:
            results.close()
            self._stopping.clear()
            self._hosts.clear()  # A later call starts afresh.
        return failed

    def _host(self, url: str) -> Host:
        address = "/".join(url.partition("?")[0].split("/", 3)[:3])
        return self._hosts.get(address) or self._hosts.setdefault(
            address, Host(address, self._observer, self._stopping)
        )


def _unreachable(url: str, error: OSError) -> Exception:
    if error.errno in failures.OF_THE_DISK:
        return error
    fix = " Check the address." if error.errno == errno.ENOENT else ""
    fix = " Repeat the command later." if isinstance(error, failures.NoAnswer) else fix
    return InputError(f"{url} cannot be read: {error.strerror}.{fix}")
