"""Where a person is in the review page."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

# What a tile says. Each has an `action`, maybe the number of a class or a tag as its `label`, and
# a `row` if it is about a copy. One about a `box` has its class's name and its `corners`.
Answers = list[dict[str, Any]]


class Place(NamedTuple):
    """A screen and its filters, as the page's address has them."""

    screen: str
    given: int | None = None
    suggested: int | None = None  # with `pair`, the confusion that the grid shows
    pair: int | None = None  # that confusion's given class
    like: int | None = None
    start: int | None = None
    split: str | None = None
    search: str | None = None
    change: str | None = None  # one kind of automatic change
    more: str | None = None  # set to go on past the flags
    marked: str | None = None  # set to show only the screen's marks
    ask: str | None = None  # `all`, or `unsure` for what needs review
    tag: int | None = None
    has: int | None = None  # 1 to ask about the images that have that tag, and 0 about the others
    issue: str | None = None  # one kind of question about boxes

    @classmethod
    def of(cls, words: Mapping[str, str], screens: Collection[str]) -> "Place":
        """Raises `ValueError` if the words name none of `screens`, or a number is malformed."""
        numbers = ("given", "suggested", "pair", "like", "start", "tag", "has")
        given: dict[str, Any] = {
            name: max(int(words[name]), 0) if name in numbers else words[name][:200]
            for name in cls._fields
            if words.get(name)
        }
        if given.get("screen") not in screens:
            raise ValueError("no such screen")
        if given["screen"] == "copies":  # A mark there is read together with its group.
            given.pop("marked", None)
        return cls(**given)

    def words(self) -> dict[str, str]:
        return {name: str(value) for name, value in self._asdict().items() if value is not None}
