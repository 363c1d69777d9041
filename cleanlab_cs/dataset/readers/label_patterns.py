"""`--label-pattern` reads a class from a file's name, as `{label}_#` does from `sea_lion_7.jpg`."""

import os
import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.manifest import held_out, path_key
from cleanlab_cs.dataset.readers.layout import split_of
from cleanlab_cs.errors import InputError, some

_LABEL = "{label}"
_PARTS = {_LABEL: "([^/]+)", "*": "[^/]*?", "#": r"(?<!\d)\d+(?!\d)"}
_MOST_STARS = 6  # each one multiplies the time that a name takes to fail
_SAMPLE = 5_000


def require_valid(pattern: str | None) -> None:
    if pattern is not None and (pattern.count(_LABEL) != 1 or pattern.count("*") > _MOST_STARS):
        raise InputError(
            f"--label-pattern {pattern!r} needs {_LABEL} once, and at most {_MOST_STARS} stars. "
            "Write * for any text and # for a number. For cat_12.jpg, give "
            + shell.line(["--label-pattern", "{label}_#"])
        )


def labels_in(paths: Iterable[str], pattern: str) -> list[str]:
    """The pattern must fit a path's whole last name, or last names. The suffix is optional."""
    pattern = path_key(pattern)
    pieces = re.split(r"(\{label\}|[*#])", pattern)
    regex = re.compile("".join(_PARTS.get(piece, re.escape(piece)) for piece in pieces), re.I)
    has_suffix = _without_suffix(pattern) != pattern

    def label_in(path: str) -> str:
        tail = "/".join(path_key(path).split("/")[-1 - pattern.count("/") :])
        found = regex.fullmatch(tail if has_suffix else _without_suffix(tail))
        return found[1] if found else ""

    return list(map(label_in, paths))


def suggestion(paths: pd.Series) -> str:
    """Advice that names a pattern which finds classes in these paths, or "" if none does."""
    # A test set's names may have no class in them. A stride would find one number in every class.
    sample = paths.sample(min(len(paths), _SAMPLE), random_state=0).sort_index()
    is_held = held_out(sample.map(lambda path: split_of(tuple(path.split("/")[:-1]))))
    sample = sample if is_held.all() else sample[~is_held]
    fits = []
    for pattern in _CANDIDATES:
        sizes = Counter(filter(None, labels_in(sample, pattern)))
        if len(sizes) > 1 and sizes.total() >= max(0.95 * len(sample), 3 * len(sizes)):
            # Serial numbers give more classes than the real ones do. Shorter labels are purer.
            fits.append(((len(sizes), sum(map(len, sizes))), pattern, sorted(sizes)))
    if not fits:
        return ""
    _, pattern, classes = min(fits, key=lambda fit: fit[0])
    flag = shell.line(["--label-pattern", pattern])
    return f"If the files' names hold their classes, such as {some(classes, 3)}, add {flag}"


def _without_suffix(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in decoding.SUFFIXES else name


_CANDIDATES = [
    *(
        shape.replace("_", separator)
        for shape in (
            *("{label}_*", "{label}_*_*", "{label}_*_*_*"),
            *("*_{label}", "*_{label}_*", "*_*_{label}"),
        )
        for separator in "_.- "
    ),
    *("{label}#", "{label} (#)"),
]
