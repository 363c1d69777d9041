"""Commands to print, quoted so that they are safe to paste into this system's shell."""

import re
import shlex
import sys
from collections.abc import Iterable


def line(words: Iterable[object], **variables: str) -> str:
    """A command with its environment variables. On Windows it is quoted for PowerShell.

    Where one line can suit both, it also works in cmd.
    """
    if sys.platform != "win32":
        settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        return " ".join([*settings, shlex.join(map(str, words))])
    settings = [f"$env:{name}={_literal(value)};" for name, value in variables.items()]
    return " ".join([*settings, *(_for_windows(str(word)) for word in words)])


def _for_windows(word: str) -> str:
    if re.fullmatch(r"[\w:\\/.-]+", word):
        return word
    return _literal(word) if re.search(r'[$`%!"“”„]|\\$', word) else f'"{word}"'


def _literal(text: str) -> str:
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", text) + "'"  # PowerShell counts them all as quotes
