"""An image's tags and their flags, as a plan reads them. An image with one class has none."""

import csv
import io
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields

# The report's two lists of tags, which a person may edit.
LIST_COLUMNS = ("given_tags", "predicted_tags")


@dataclass(frozen=True, slots=True)
class ImageTags:
    given: Collection[str] = ()  # in the source
    flagged: Mapping[str, float] = field(default_factory=dict)  # with the probability of an error
    sure: Collection[str] = ()  # the flags that `clean` acts on
    answered: Mapping[str, bool] = field(default_factory=dict)  # in `audit --decisions`
    # The tags whose state is not known. If `all_but`, they are the others, which is often shorter.
    unknown: Collection[str] = ()
    all_but: bool = False

    def state(self, tag: str) -> bool | None:
        """In the source."""
        return None if (tag in self.unknown) != self.all_but else tag in self.given

    def knows_all_that(self, other: "ImageTags") -> bool:
        if other.all_but:
            return all(self.state(tag) is not None for tag in other.unknown)
        return not self.all_but and all(other.state(tag) is None for tag in self.unknown)

    @property
    def audited(self) -> set[str]:
        """The tags that the audit took the image to have."""
        return {tag for tag in (*self.given, *self.answered) if self.answered.get(tag, True)}

    def as_json(self) -> str:
        return json.dumps([getattr(self, each.name) for each in fields(self)])

    @classmethod
    def from_json(cls, text: str) -> "ImageTags":
        return cls(*json.loads(text))


NO_TAGS = ImageTags()


def listed(tags: Iterable[str]) -> str:
    """As the report shows them."""
    quoted = (
        '"{}"'.format(t.replace('"', '""')) if {*t} & {*';"\r\n'} else t for t in sorted(tags)
    )
    return "; ".join(quoted)


def tags_in(text: str) -> set[str]:
    """The reverse of `listed`."""
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=";", skipinitialspace=True)
    return {tag.strip() for line in lines for tag in line} - {""}
