"""The error that a user can fix, and helpers for wording and raising it."""

from collections.abc import Iterable


class InputError(Exception):
    """Bad input or flags. The message gives the value, the problem and the fix."""


def some(values: Iterable[object], most: int = 4) -> str:
    """The first few values, quoted, for a message: `'a', 'b' and 3 more`."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 80 else text[:77] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 image`, `2,000 images`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def require_choice(flag: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{flag} {value!r} is not known. Choose from {some(choices, 12)}.")


def require_range(flag: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{flag} {value} is out of range. Give a value from {low:,} to {high:,}.")
