"""A table of text as one file gave it, before its columns have been given their roles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from cleanlab_cs.dataset.readers.columns import Column
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.storage.places import name_of


@dataclass(frozen=True, kw_only=True)
class Table:
    location: str
    cells: pd.DataFrame
    locator: Locator  # of its images
    layout: str = "manifest"
    members: Column | None = None  # the rows' files, where a container holds them
    path_column: str | None = None  # these two, where the format says which they are
    label_column: str | None = None
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by numbered column
    notices: Sequence[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return name_of(self.location)


def distinct_names(names: Mapping[str, str]) -> dict[str, str]:
    """Class names by id. Two classes of one name keep their ids, and so stay apart."""
    uses = Counter(names.values())
    return {k: k if not v else v if uses[v] == 1 else f"{v} ({k})" for k, v in names.items()}
