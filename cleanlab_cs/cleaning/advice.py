"""The commands that we suggest to the user, and the words that describe a plan."""

import itertools
import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.errors import count

_LAST_CLEAN = "clean.json"

DROPPED_AS = {
    "copy": ("spare copy", "spare copies"),
    "leak": ("relative of a held-out image", "relatives of held-out images"),
    "off-topic": ("off topic", "off topic"),
    "defect": ("too poor to use", "too poor to use"),
    "dropped": ("dropped by hand or gone", "dropped by hand or gone"),
    "missing": ("missing", "missing"),
    "unreadable": ("unreadable", "unreadable"),
    "unlabeled": ("without a label", "without a label"),
}
BOX_CHANGES = {"relabel": "relabelled", "remove": "removed", "move": "moved", "add": "added"}
DOUBTED_AS = {
    "label": ("doubtful label", "doubtful labels"),
    "tag": ("with a doubtful tag", "with a doubtful tag"),
    "box": ("with a doubtful box", "with a doubtful box"),
    "off-topic": ("perhaps off topic", "perhaps off topic"),
    "defect": ("with a defect", "with a defect"),
    "copy": ("copy", "copies"),
    "leak": ("with a relative in another split", "with a relative in another split"),
    "unreadable": ("missing or unreadable", "missing or unreadable"),
}


def tally(values: pd.Series, words: Mapping[str, tuple[str, str]]) -> str:
    """Count the values, in words such as `12 spare copies, 1 off topic`."""
    counts = values[values != ""].value_counts()
    return ", ".join(f"{n:,} {words[str(kind)][n != 1]}" for kind, n in counts.items())


def totals(changes: pd.DataFrame, splits: Mapping[str, int]) -> str:
    """What `apply` has done, from its log. The caller ends the last sentence."""
    done = Counter(changes["action"])
    said = f"Relabelled {count(done['relabel'], 'image')} and dropped {done['drop']:,}"
    if done["add"] or done["remove"]:
        said = (
            f"Added {count(done['add'], 'tag')}, removed {done['remove']:,}, and dropped "
            f"{count(done['drop'], 'image')}"
        )
    if "box" in changes:
        kinds = [f"{verb} {done[f'{kind}-box']:,}" for kind, verb in BOX_CHANGES.items()]
        said = (
            f"{kinds[0].capitalize()} of the boxes, {', '.join(kinds[1:-1])} and {kinds[-1]}. "
            f"Dropped {count(done['drop'], 'image')}"
        )
    return f"{said}. The result has {count(sum(splits.values()), 'image')}"


def unused_output(summary: Mapping[str, Any], name: str = "clean") -> Path:
    """A new place for the dataset made from a run."""
    return unused_folder(summary["source"], name, summary["output_suffix"])


def unused_folder(source: str, name: str = "clean", suffix: str = "") -> Path:
    """A new folder for the dataset made from `source`: here, or beside it if we are inside it."""
    inside = Path(source).is_dir() and Path.cwd().resolve().is_relative_to(Path(source).resolve())
    names = (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))
    folders = (
        (Path(source).resolve().parent if inside else Path()) / (each + suffix) for each in names
    )
    return next(folder for folder in folders if not folder.exists())


def remember_clean(run: Path, flags: list[str]) -> None:
    """Store the flags of `clean`, so that a review can suggest writing the same dataset again."""
    atomic.write_text(run / _LAST_CLEAN, json.dumps(flags))


def flags_of_clean(run: Path) -> list[str]:
    """The flags of the last `clean` on this run, as `apply` takes them. Empty if there was none."""
    return list(map(str, atomic.read_json(run / _LAST_CLEAN, [])))


def auto_flags(run: Path, out: Path) -> list[str]:
    return ["--auto", *(flags_of_clean(run) or ["--out", str(out)])]


def flags_after_review(run: Path, name: str = "fixed.csv") -> list[str]:
    """The flags with which `apply` writes people's answers, on top of any fixes by `clean`."""
    flags = flags_of_clean(run)
    return ["--auto", *flags] if flags else ["--out", name]
