"""Takes the secrets out of URLs, without making two objects one."""

import hashlib
import re
from collections.abc import Sequence

from cleanlab_cs.dataset.storage.places import is_url, split_at_link

_USER = re.compile(r"(?<=://)[^/?#]*@")
# These grant access, and never say which object is meant.
_CREDENTIAL = re.compile(r"x-(?:amz|goog)-.*|.*password.*", re.I)
# So do these, but only where the parameters that mark their scheme are present.
_SCHEMES = (
    ({"signature", "expires"}, {"awsaccesskeyid", "googleaccessid", "policy", "key-pair-id"}),
    ({"signature", "policy"}, {"key-pair-id"}),
    ({"sig", "sv"}, {"se", "sp", "st", "skoid", "sktid", "skt", "ske", "sks", "skv"}),  # Azure's
)
# These may be a secret, or the object's only name, or both.
_MAYBE_SECRET = re.compile(
    r".*(?:token|secret|signature|credential|api.?key|access.?(?:key)?id).*"
    r"|key|auth|authorization|sig|policy|expires|key-pair-id",
    re.I,
)
_TAG = "#nlclean-"


class Secrets:
    """Gives each URL a name that is fit to store, and remembers the URL for requests."""

    def __init__(self) -> None:
        self._whole, self._owners = dict[str, str](), dict[str, str]()

    def names_of(self, texts: Sequence[str]) -> list[str]:
        """URLs that differ only in what was taken out get a tag each. Other text is left alone."""
        urls = {url: _split(url) for url in (split_at_link(t)[0] for t in texts if is_url(t))}
        # The first batch to use an address keeps it, if it uses it for one object.
        new: dict[str, str] = {}
        for bare, mark in urls.values():
            new[bare] = mark if new.get(bare, mark) == mark else "several"
        self._owners = new | self._owners
        names = {
            url: bare if self._owners[bare] == mark else f"{bare}{_TAG}{mark or 'plain'}"
            for url, (bare, mark) in urls.items()
        }
        self._whole |= {name: url for url, name in names.items() if name != url}
        return [
            names.get(url, url) + member if names else url + member
            for url, member in map(split_at_link, texts)
        ]

    def whole(self, name: str) -> str:
        return self._whole.get(name, name)

    def mark(self, name: str) -> str | None:
        """A hash of the secrets that may name the object. None if its URL had no secrets."""
        return _split(self._whole[name])[1] if name in self._whole else None


def is_tagged(name: str) -> bool:
    """Whether the name is of no use without its secret, which alone says what object is meant."""
    return _TAG in name and is_url(name)


def without_secrets(text: str) -> str:
    """A URL less its password and the parameters that sign it. Other text is left alone."""
    if not is_url(text):
        return text
    url, member = split_at_link(text)
    return _split(url)[0] + member


def _split(url: str) -> tuple[str, str]:
    """The URL without secrets, and a short hash of those that may tell it from another."""
    url, tag, tagged = url.partition(_TAG)
    address, _, query = _USER.sub("", url, count=1).partition("?")
    parameters = [(p.partition("=")[0].lower(), p) for p in query.split("&") if p]
    keys = {key for key, _ in parameters}
    signing = {key for marks, more in _SCHEMES if marks <= keys for key in marks | more}
    rest = [(k, p) for k, p in parameters if k not in signing and not _CREDENTIAL.fullmatch(k)]
    kept = "&".join(p for key, p in rest if not _MAYBE_SECRET.fullmatch(key))
    hidden = "&".join(p for key, p in rest if _MAYBE_SECRET.fullmatch(key))
    mark = hidden and hashlib.sha256(f"{address}?{hidden}".encode()).hexdigest()[:16]
    return f"{address}{'?' * bool(kept)}{kept}{tag}{tagged}", mark
