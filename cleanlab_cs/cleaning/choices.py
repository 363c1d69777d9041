"""What the command's flags ask of a plan."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cleanlab_cs.errors import require_choice

DROPS = ("copies", "leaks", "off-topic", "defects")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The flags of `apply`, and what its destination can hold. Arrays are by row of the report."""

    auto: bool = False
    accept_above: float | None = None
    drops: frozenset[str] = frozenset()
    shares: Mapping[str, float] = field(default_factory=dict)
    group_column: str = ""
    column_values: np.ndarray | None = None  # that column's values
    seed: int = 0
    copies_files: bool = False  # The result holds the images, so it cannot list a missing one.
    as_tree: bool = False
    # With `--against`: the `label`, `split` and `group` of each old image, by row of the reference.
    reference: pd.DataFrame | None = None


def parse_drops(drop: str | Sequence[str] | None) -> frozenset[str]:
    text = drop if isinstance(drop, str) else ",".join(drop or ())
    words = set(re.split(r"[,;\s]+", re.sub(r"off[ _]?topic", "off-topic", text.lower()))) - {""}
    for word in sorted(words):
        require_choice("--drop", word, DROPS)
    return frozenset(words)
