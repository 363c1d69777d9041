"""Two datasets as one."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.storage.places import Place, is_url, joined


def side_by_side(first: Manifest, second: Manifest) -> Manifest:
    """The rows of both, numbered anew, with files that start from one root."""
    root = _shared_root(first.root, second.root)
    parts = [part.rows.assign(file=_files_from(root, part)) for part in (first, second)]
    return replace(
        first,
        root=root,
        rows=pd.concat(parts, ignore_index=True),
        extra=pd.concat([first.extra, second.extra], ignore_index=True).fillna(""),
        layout=first.layout if first.layout == second.layout else "manifest",
        votes=None,
    )


def _shared_root(first: Place, second: Place) -> Place:
    """A URL can be named in full under any root, and a local file only under a local one."""
    if isinstance(first, Path) and isinstance(second, Path) and first.anchor == second.anchor:
        return Path(os.path.commonpath([first.resolve(), second.resolve()]))
    return second if is_url(first) else first


def _files_from(root: Place, part: Manifest) -> list[str]:
    own = part.root.resolve() if isinstance(part.root, Path) else part.root
    if isinstance(own, Path) and isinstance(root, Path) and own.is_relative_to(root):
        own = own.relative_to(root).as_posix().removeprefix("." * (own == root))
    return [file and joined(own, file) for file in part.rows["file"].tolist()]
