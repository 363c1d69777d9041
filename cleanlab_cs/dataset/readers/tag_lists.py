"""Works out how a column lists its tags, and asks where it could be read in two ways."""

import re
from collections import Counter
from itertools import pairwise

import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.dataset.tags.cells import ListStyle, is_bracketed
from cleanlab_cs.errors import InputError, some

_NAMED = {
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "slash": "/",
    "newline": "\n",
    "space": " ",
    "none": "",
}
_MARKS, _UNUSUAL = ",;|\n", "/+&，、；"
_OFTEN, _REPEATED = 3, 0.1  # rules of thumb: images with a phrase, and lines that repeat an image


def parse_separators(flag: str) -> str:
    """The characters of `--tag-separator`, which may be named, as in `comma+semicolon`."""
    words = [word.removesuffix("s") for word in flag.lower().split("+")]
    if set(words) <= _NAMED.keys():
        return "".join(_NAMED[word] for word in words)
    if not flag or any(map(str.isalnum, flag)):
        raise InputError(
            f"--tag-separator {flag!r} is not a separator. Give a punctuation mark, or one of "
            f"{', '.join(_NAMED)}."
        )
    return flag.strip() or " "


def style_of(cells: pd.Series, image: pd.Series, separators: str | None, where: str) -> ListStyle:
    """`image` numbers each line's image, and `separators` are those of the flag."""
    counts = Counter(cells[cells != ""].tolist())
    bracketed = [cell for cell in counts if is_bracketed(cell)]
    if bracketed and (separators is None or (separators and len(bracketed) == len(counts))):
        return _bracketed(counts)
    if separators is None:
        repeats = image.duplicated() & ~pd.DataFrame({"image": image, "cell": cells}).duplicated()
        separators = _separators(counts, repeats.mean(), where)
    joiners = Counter(
        found for cell in counts for mark in separators for found in _joiners(cell, mark)
    )
    return ListStyle(
        separators=separators, joiner=max(joiners or separators or [""], key=joiners.__getitem__)
    )


def _joiners(cell: str, mark: str) -> list[str]:
    return re.findall(" " if mark == " " else f" ?{re.escape(mark)} ?", cell)


def _bracketed(counts: Counter[str]) -> ListStyle:
    is_python = any(re.match(r"\s*[\[({]'", cell) for cell in counts)
    are_numbers = all(re.fullmatch(r"[\[({][\d,\s]*[\])}]|set\(\)", cell) for cell in counts)
    return ListStyle(brackets="python" if is_python else "json", are_numbers=are_numbers)


def _separators(counts: Counter[str], repeated: float, where: str) -> str:
    """`repeated` is the share of lines that give an earlier image another cell."""
    cells = set(counts)
    marks = "".join(mark for mark in _MARKS if any(mark in cell for cell in cells))
    for mark in "" if marks else _UNUSUAL:
        if len(lists := _combinations(cells, mark)) > 1:
            raise _ambiguous(where, f"has {some(lists, 2)}, which may be lists", [mark, ""])
    if not marks and not any(" " in cell for cell in cells):
        return "" if repeated else " "
    if repeated >= _REPEATED and not _combinations(cells, marks or " "):
        return ""
    if len(marks) > 1:
        examples = [next(cell for cell in counts if mark in cell) for mark in marks]
        raise _ambiguous(where, f"has several separators, as in {some(examples)}", [*marks, marks])
    style = ListStyle(separators=marks or " ")
    parts = Counter(tag for cell in cells for tag in style.items(cell))
    # Each cell may be one name if images have several lines, or if no part is in two cells.
    if (repeated and not _combinations(cells, marks or " ")) or max(parts.values(), default=0) == 1:
        example = next(cell for cell in counts if (marks or " ") in cell)
        problem = f"has {some([example])}, which may be one tag or several"
        raise _ambiguous(where, problem, [marks or " ", ""])
    if marks and len(mixed := _combinations(set(parts), " ")) >= _OFTEN:
        problem = f"has {some(mixed, 2)}, whose words are tags too"
        raise _ambiguous(where, problem, [marks, f"{marks} "])
    if not marks and (phrase := _phrase(counts)):
        problem = f"has {phrase!r}, which may be one tag or two"
        raise _ambiguous(where, problem, [" ", ""], " If lists hold such tags, put commas between.")
    return marks or " "


def _combinations(cells: set[str], separators: str) -> list[str]:
    """The cells of several parts that seem to be lists, and not names."""
    style = ListStyle(separators=separators)
    parts = {cell: style.items(cell) for cell in sorted(cells)}
    are_lists = _recombine(list(parts.values()))
    return [c for c, own in parts.items() if len(own) > 1 and (are_lists or cells.issuperset(own))]


def _recombine(lists: list[list[str]]) -> bool:
    """Lists of tags make many different cells from few words, which names do not."""
    return len(lists) > 2 * len({word for words in lists for word in words})


def _phrase(counts: Counter[str]) -> str:
    """Two words that seem to be one name, since the first never comes without the second."""
    lists = [cell.split() for cell in counts]
    uses, pairs, followers = Counter[str](), Counter[tuple[str, str]](), dict[str, set[str]]()
    for words, size in zip(lists, counts.values(), strict=True):
        uses.update(dict.fromkeys(words, size))
        for first, second in pairwise([*words, ""]):
            pairs[first, second] += size
            followers.setdefault(first, set()).add(second)
    are_lists = _recombine(lists)
    # Whoever writes `bare_soil` keeps the space for between tags.
    if any(re.search(r"\w[_-]\w" if are_lists else r"\w_\w", word) for word in uses):
        return ""
    for first, seconds in followers.items():
        # In lists, `dock` may always come with `ship`. It takes `ship` never coming alone, too.
        is_bound = all(pairs[first, second] == uses[second] for second in seconds)
        is_bound |= not are_lists and len(seconds) == 1 and "" not in seconds
        if is_bound and uses[first] >= _OFTEN and not first.isdecimal():
            return f"{first} {min(seconds)}"
    return ""


def _ambiguous(where: str, problem: str, choices: list[str], more: str = "") -> InputError:
    names = {mark: name for name, mark in _NAMED.items()}
    spelt = ("+".join(names.get(mark, mark) for mark in choice or [""]) for choice in choices)
    flags = (shell.line(["--tag-separator", each]) for each in spelt)
    return InputError(f"{where} {problem}. Say what parts its tags: {' or '.join(flags)}.{more}")
