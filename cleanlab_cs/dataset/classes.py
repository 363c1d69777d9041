"""Checks that the labels are classes, and finds the classes that are large enough to judge."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.dataset.readers.columns import TAGS_HINT
from cleanlab_cs.dataset.readers.folders import LAYOUT
from cleanlab_cs.dataset.readers.label_patterns import suggestion
from cleanlab_cs.errors import InputError, count, some

MAX_CLASSES = 25_000
MIN_CLASS_SIZE = 5


def refuse_non_classes(manifest: Manifest) -> None:
    """Stop at a label column that is really an id, a measurement or a list of tags."""
    labels = manifest.rows["label"][manifest.rows["label"] != ""]
    names = list(labels.unique())
    fix = "nlclean needs one class for each image. " + (
        "Change --label-pattern."
        if manifest.reading.label_pattern
        else "Name the class column with --label-column."
    )
    about = f"The labels in {manifest.source} ({some(names, 3)})"
    if (manifest.layout != "folders" or manifest.reading.label_pattern) and len(labels) >= 10:
        fractions = [name for name in names if re.fullmatch(r"[+-]?\d*[.,]\d*[1-9]\d*", name)]
        scattered = len(names) > min(50, len(labels) / MIN_CLASS_SIZE)
        if len(fractions) > len(names) / 2 and scattered:
            raise InputError(f"{about} look like numbers to regress, not classes. {fix}")
        if are_lists(labels):
            raise InputError(
                f"{about} look like lists of labels. {TAGS_HINT} Otherwise {fix} "
                "If each really is one class, join its words with an underscore."
            )
        if len(names) > 0.9 * len(labels):
            raise InputError(f"{about} nearly all differ, so they look like ids. {fix}")
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"{manifest.source} has {len(names):,} classes, above the limit of {MAX_CLASSES:,}. "
            "Audit it in parts."
        )


def trainable(manifest: Manifest) -> pd.Series:
    """Rows outside the validation and test splits, or all usable rows if there are none."""
    usable = manifest.rows["status"] == "ok"
    learning = usable & ~held_out(manifest.rows["split"])
    return learning if learning.any() else usable


def settle_classes(manifest: Manifest) -> tuple[Manifest, list[str]]:
    """The classes large enough to judge, sorted, with images of the others marked `too_few`."""
    rows = manifest.rows
    sizes = rows["label"][trainable(manifest)].value_counts()
    classes = sorted(sizes.index[sizes >= MIN_CLASS_SIZE])
    if len(classes) < 2:
        raise InputError(_too_few_classes(manifest, classes))
    small = (rows["status"] == "ok") & ~rows["label"].isin(classes)
    where = " in the training split" if held_out(rows["split"]).any() else ""
    note = f"its class has fewer than {MIN_CLASS_SIZE} images{where}"
    return manifest.marked(small, "too_few", note), classes


def class_indices(labels: pd.Series, classes: list[str]) -> np.ndarray:
    """-1 for any other label."""
    return pd.Index(classes).get_indexer(labels).astype(np.int64)


def one_spelling(labels: pd.Series) -> pd.Series:
    """Merge labels that differ only in Unicode form, as when macOS stores `é` as two characters."""
    composed = {name: unicodedata.normalize("NFC", name) for name in labels.unique()}
    spellings = Counter(composed.values())
    return labels.replace({k: v for k, v in composed.items() if k != v and spellings[v] > 1})


def lookalike_names(labels: pd.Series) -> list[list[str]]:
    """Groups of class names that are probably one class, such as `Cat` and `cat `."""
    groups = _by_key(sorted(labels.unique()))
    return [names for key, names in groups.items() if key and len(names) > 1]


def spelt_like(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of `names` that has one, the single known name that it looks like.

    A lone letter has none, since `a` and `A` are often two classes.
    """
    by_key = _by_key(known)
    found = {name: by_key.get(name_key(name), []) for name in sorted(names)}
    letters = {name for name in found if len(name) == 1 and name.isalpha()}
    return {n: alike[0] for n, alike in found.items() if len(alike) == 1 and n not in letters}


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name_key(name), []).append(name)
    return groups


def name_key(name: str) -> str:
    key = unicodedata.normalize("NFKC", name).casefold().strip()
    if number := re.fullmatch(r"0*(\d+)(?:\.0+)?", key):
        key = number[1]
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", key)


def are_lists(labels: pd.Series) -> bool:
    names = set(labels.unique())
    if labels.str.fullmatch(r"[\[{(].*(?:,|' ').*[\]})]").mean() > 0.05:
        return True
    for separator in (r"\s*[,;|]\s*", r"\s+"):
        parts = {name: re.split(separator, name) for name in names}
        compound = [name for name in names if len(parts[name]) > 1]
        of_classes = [name for name in compound if set(parts[name]) <= names]
        # "hot dog" may stand beside "hot" and "dog", but not several such names.
        if len(of_classes) > (separator == r"\s+") and labels.isin(of_classes).mean() > 0.05:
            return True
        # Tags: many combinations, of many lengths, from a small vocabulary.
        vocabulary = {word for words in parts.values() for word in words}
        if len(names) > 2 * len(vocabulary) and len({len(words) for words in parts.values()}) > 2:
            return True
    return False


def _too_few_classes(manifest: Manifest, classes: list[str]) -> str:
    rows, source = manifest.rows, manifest.source
    names = sorted(manifest.labels())
    is_tree = manifest.layout == "folders"
    layout = LAYOUT if is_tree else "Check the label column, or pass --label-column."
    if pattern := manifest.reading.label_pattern:
        layout = f"--label-pattern {pattern!r} does not fit its names."
    if len(names) < 2 and (is_tree or pattern) and (advice := suggestion(rows["path"])):
        return f"{source} has {count(len(rows), 'image')}, but no classes. {layout} {advice}"
    if not names:
        cause = "no class folders" if is_tree else "only empty labels"
        alone = "To find only duplicates and defects, audit with --no-labels."
        return f"{source} has {count(len(rows), 'image')} and {cause}. {layout} {alone}"
    if len(names) == 1:
        nested = is_tree and rows["path"].str.count("/").max() > 1
        hint = " If the classes lie deeper, say where with --label-level." if nested else ""
        return f"{source} has only one class, {names[0]!r}; at least two are needed. {layout}{hint}"
    lost = rows[~manifest.present()]
    loss = ""
    if len(lost):
        first = lost.iloc[0]
        loss = f" {len(lost):,} cannot be used, such as {first['path']!r}: {first['note']}."
    return (
        f"{source} has {count(len(classes), 'class', 'classes')} with at least {MIN_CLASS_SIZE} "
        f"readable training images; at least two are needed.{loss} Add or repair images."
    )
