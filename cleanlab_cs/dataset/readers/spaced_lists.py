"""Lists whose fields are separated by spaces, although a path or a label may hold spaces too."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers.headers import SAMPLE, has_image_name
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.tables import Row

Cut = Callable[[str], list[str]]

_SUFFIX = "|".join(map(re.escape, decoding.SUFFIXES))
_AFTER_PATH = re.compile(rf'(.*?(?:{_SUFFIX})"?)\s+(.+)', re.I)
_NUMBER, _SMALL = re.compile(r"[-+.\d]+"), re.compile(r"\d{0,3}")


def is_one_column(rows: list[Row]) -> bool:
    """A spreadsheet may have added empty cells to every line."""
    is_padded = all(sum(map(bool, row.cells)) == 1 for row in rows)
    return is_padded or 2 * sum(len(row.cells) == 1 for row in rows) > len(rows)


def has_commas_in_paths(rows: list[Row], locator: Locator) -> bool:
    """Whether the commas at which these rows were cut belong to the files' names."""
    cut = list(islice((row.cells for row in rows if sum(map(bool, row.cells)) > 1), SAMPLE))
    unfound = [",".join(filter(None, c)) for c in cut if not any(map(locator.exact, c))]
    return 2 * sum(bool(locator.exact(_after_path(text)[0])) for text in unfound) > len(cut)


def cut_at_spaces(lines: list[Row], locator: Locator) -> list[Row] | None:
    """Each row of `lines` is one cell. The result is None if they are paths or ids alone."""
    comments = len(list(takewhile(lambda row: _is_comment(row, locator), lines)))
    texts = [row.cells[0] for row in lines[comments:]]
    sample = texts[:: max(1, len(texts) // SAMPLE)]
    with_paths = [t for t in sample if _AFTER_PATH.fullmatch(t) or has_image_name(Row(0, [t]))]
    if 2 * len(with_paths) > len(sample):
        cuts = [_after_path, _first_apart(_after_path)][:: -1 if _start_with_field(sample) else 1]
    else:
        cuts = _cuts_for_ids(sample) if any(len(t.split()) > 1 for t in sample) else [_whole]
    cut = _best(cuts, sample, locator) if len(cuts) > 1 else cuts[0]
    rows = [
        Row(row.line, [cell.strip('"') for cell in cut(text)])
        for row, text in zip(lines[comments:], texts, strict=True)
    ]
    if 2 * sum(len(row.cells) > 1 for row in rows) > len(rows):
        return [*lines[:comments], *rows]
    # Most images may have no label yet.
    if not any(len(cells) > 1 and _is_labelled(cells, locator) for _, cells in rows):
        return None
    width = max(len(cells) for _, cells in rows if has_image_name(Row(0, cells)))
    padded = [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    return [*lines[:comments], *padded]


def _is_labelled(cells: list[str], locator: Locator) -> bool:
    return has_image_name(Row(0, cells[:1])) and not locator.exact(" ".join(cells))


def _is_comment(row: Row, locator: Locator) -> bool:
    text = row.cells[0]
    return text.startswith("#") and not (
        _AFTER_PATH.fullmatch(text) or has_image_name(row) or locator.matches(text.split()[0])
    )


def _best(cuts: list[Cut], sample: list[str], locator: Locator) -> Cut:
    """The cut that gives the most names of files. Without files, the lines' look decides."""
    for find in (locator.exact, locator.matches):
        found = [_files_named([cut(text) for text in sample], find) for cut in cuts]
        if 2 * max(found) > len(sample):
            return cuts[found.index(max(found))]
    return cuts[0]


def _files_named(rows: list[list[str]], find: Callable[[str], object]) -> int:
    """In the first field, or else the second. Small numbers name files by chance."""
    fields = [{cells[at].strip('"') for cells in rows if at < len(cells)} for at in (0, 1)]
    return max(sum(bool(find(c)) for c in each if not _SMALL.fullmatch(c)) for each in fields)


def _start_with_field(sample: list[str]) -> bool:
    """Whether the lines start with an id or a split, as `17 birds/17.jpg` does."""
    firsts = [text.split()[0] for text in sample if len(text.split()) > 1]
    ids, splits = set(filter(str.isdecimal, firsts)), list(filter(split_role, firsts))
    return 2 * max(len(ids), len(splits)) > len(sample)


def _cuts_for_ids(sample: list[str]) -> list[Cut]:
    """The likeliest comes first."""
    ends = Counter(len(list(takewhile(_NUMBER.fullmatch, t.split()[:0:-1]))) for t in sample)
    numbers = ends.most_common(1)[0][0] if sample else 0
    from_the_end = [_last_apart(count) for count in range(max(numbers, 1), 0, -1)]
    if not numbers and _start_with_field(sample):  # as in `3 sea lion`
        return [_first_apart(_whole), *from_the_end, _first_apart(from_the_end[0]), _whole]
    return [*from_the_end, _first_apart(_whole), _first_apart(from_the_end[0]), _whole]


def _whole(text: str) -> list[str]:
    return [text]


def _after_path(text: str) -> list[str]:
    if not (found := _AFTER_PATH.fullmatch(text)):
        return [text] if has_image_name(Row(0, [text])) else text.split()  # a header
    rest = found[2].split()
    return [found[1], *(rest if all(map(_NUMBER.fullmatch, rest)) else [found[2]])]


def _last_apart(count: int) -> Cut:
    return lambda text: text.rsplit(None, count)


def _first_apart(cut: Cut) -> Cut:
    def both(text: str) -> list[str]:
        first, *rest = text.split(None, 1)
        return [first, *(cut(rest[0]) if rest else ())]

    return both
