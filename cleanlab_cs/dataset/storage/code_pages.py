"""The encoding of names in an archive that does not state it. Windows writes its own code page."""

from cleanlab_cs.errors import InputError, some

_OF_ZIP = "cp437"  # which has a character for every byte
_USUAL = {
    "gbk": "simplified Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp950": "traditional Chinese",
    "cp866": "Russian",
    "cp850": "western European",
}


def require_known(encoding: str | None) -> None:
    try:
        known = encoding is None or b"a/1".decode(encoding) == "a/1"
    except (LookupError, ValueError):
        known = False
    if not known:
        raise InputError(
            f"--archive-encoding {encoding!r} is not an encoding of file names. Give one such as "
            f"{some(_USUAL, 6)}."
        )


def choose(names: list[bytes], asked: str | None, archive: str) -> tuple[str, str]:
    """The encoding to read `names` in, and a notice if nothing says that it is the right one."""
    text = b"\n".join(name for name in names if not name.isascii())
    for encoding in filter(None, (asked, "utf-8")):  # macOS writes UTF-8, and does not mark it
        if _fits(text, encoding):
            return encoding, ""
    example = next(name for name in names if not (name.isascii() or _fits(name, asked or "utf-8")))
    choices = "".join(
        f"\n  --archive-encoding {encoding:<5}  for {some([example.decode(encoding)])} ({language})"
        for encoding, language in _USUAL.items()
        if _fits(text, encoding)
    )
    advice = f"Add the flag that gives the right name, or name another code page:{choices}"
    if asked:
        raise InputError(
            f"--archive-encoding {asked} does not fit the names in {archive}. {advice}"
        )
    return _OF_ZIP, (
        f"{archive} does not say in which encoding its names are, and they are not UTF-8, so the "
        f"names of files and classes may be garbled. {advice}"
    )


def _fits(text: bytes, encoding: str) -> bool:
    try:
        text.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
