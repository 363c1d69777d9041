"""One cell of a table: a list of tags, or the state of one tag."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from cleanlab_cs.dataset.tables import cell_text, whole_number

HAS, LACKS, UNKNOWN = 1, 0, -1

_STATES = {"true": HAS, "yes": HAS, "false": LACKS, "no": LACKS}
_STATES |= dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null"), UNKNOWN)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


@dataclass(frozen=True, kw_only=True)
class ListStyle:
    """How a cell lists tags. With neither `separators` nor `brackets`, it is a single tag."""

    separators: str = ""  # any of these characters parts two tags
    joiner: str = ""  # what the source usually has between two tags, such as ", "
    brackets: str = ""  # `json`, or `python` for single quotation marks
    are_numbers: bool = False  # so that in brackets they have no quotation marks
    numbered: Sequence[str] = ()  # the names of the tags 0, 1 and so on, if the source has them

    def tags(self, cell: str) -> list[str]:
        """Raises `ValueError` if the cell is no list in this style."""
        return list(dict.fromkeys(map(self._name, self.items(cell))))

    def items(self, cell: str) -> list[str]:
        """The tags as they are spelt there."""
        if self.brackets and is_bracketed(cell):
            items = _in_brackets(cell.strip().removeprefix("set"))
        elif self.brackets and re.search(r"^\(|[\[{,;|]", cell):
            raise ValueError(cell)
        else:
            items = self._parts.split(cell) if self.separators else [cell]
        return list(filter(None, map(str.strip, items)))

    def changed(self, cell: str, changes: dict[str, bool]) -> str:
        """With the tags that are true in `changes`, and without those that are false."""
        items = [item for item in self.items(cell) if changes.get(self._name(item), True)]
        had = set(map(self._name, items))
        items += [
            self._spelling.get(tag, tag) for tag in changes if changes[tag] and tag not in had
        ]
        if not self.brackets:
            return self.joiner.join(items)
        values = list(map(int, items)) if self.are_numbers else items
        return json.dumps(values, ensure_ascii=False) if self.brackets == "json" else repr(values)

    def _name(self, item: str) -> str:
        return self._names.get(item) or unicodedata.normalize("NFC", item)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {str(number): name for number, name in enumerate(self.numbered)}

    @cached_property
    def _spelling(self) -> dict[str, str]:
        return {name: number for number, name in self._names.items()}

    @cached_property
    def _parts(self) -> re.Pattern[str]:
        return re.compile("[" + re.escape(self.separators) + r"\s" * (" " in self.separators) + "]")


def is_bracketed(cell: str) -> bool:
    return bool(re.fullmatch(r"\[.*\]|\{.*\}|\((?:['\"\d].*)?\)|set\(\)", cell.strip(), re.DOTALL))


def state_of(cell: str) -> int | None:
    """None if the cell is none of the three states."""
    state = _STATES.get(cell.strip().lower(), whole_number(cell.replace(",", ".")))
    return state if state in (HAS, LACKS, UNKNOWN) else None


def _in_brackets(cell: str) -> list[str]:
    """JSON, or a list as Python, NumPy or a database prints it."""
    with suppress(json.JSONDecodeError, RecursionError):
        values = json.loads(cell)
        if any(isinstance(v, list | dict) for v in values) or (values and type(values) is dict):
            raise ValueError(cell)
        return list(map(cell_text, values))
    inside = cell[1:-1]
    if not (quoted := _QUOTED.findall(inside)):
        return inside.split("," if "," in inside else None)
    if _QUOTED.sub("", inside).strip(", \n"):
        raise ValueError(cell)
    try:
        with warnings.catch_warnings(action="ignore"):  # about a backslash that escapes nothing
            return list(map(ast.literal_eval, quoted))
    except SyntaxError as error:
        raise ValueError(cell) from error
