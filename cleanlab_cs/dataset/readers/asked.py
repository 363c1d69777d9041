"""The flags that say how to read a source, as the readers are given them."""

from typing import NamedTuple

from cleanlab_cs.dataset.storage.places import Place


class Asked(NamedTuple):
    root: Place | None = None
    path_column: str | None = None
    label_column: str | None = None
    label_level: int | None = None
    label_pattern: str | None = None
    labelled: bool = True
    need_files: bool = True
    annotators: tuple[str, ...] = ()
    tags: bool = False  # They are left among the other columns, so `labelled` is off.
    tag_columns: str = ""  # `--label-column`, in that case

    @property
    def path_flag(self) -> str:
        """The flag that takes the labels from the paths, if one is given."""
        return "--label-pattern" if self.label_pattern else "--label-level" * bool(self.label_level)

    def without_labels(self) -> "Asked":
        return self._replace(
            label_column=None, label_level=None, label_pattern=None, labelled=False
        )
