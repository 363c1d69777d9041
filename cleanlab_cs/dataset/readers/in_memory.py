"""A `datasets.Dataset`, given from Python."""

import secrets
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from cleanlab_cs.atomic import PARTIAL
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.storage.files import Files


@runtime_checkable
class HubDataset(Protocol):
    """The methods of `datasets.Dataset` and `DatasetDict`, so that we need not import them."""

    @property
    def column_names(self) -> Any: ...

    def cast_column(self, column: str, feature: Any) -> Any: ...


def as_parquet(dataset: Any, files: Files) -> tuple[Path, list[str]]:
    """Write the dataset to the cache, where a later review can find its images.

    It returns the folder and the names of the files.
    """
    folder, names = files.remote.folder, []
    folder.mkdir(parents=True, exist_ok=True)
    for split, part in dataset.items() if isinstance(dataset, dict) else [("data", dataset)]:
        scratch = folder / f"{PARTIAL}{secrets.token_hex(8)}"
        try:
            part.to_parquet(scratch, batch_size=100)
            names.append(f"{split}-{int(file_digest(scratch)[:16], 16)}.parquet")
            scratch.replace(folder / names[-1])
        finally:
            scratch.unlink(missing_ok=True)
    return folder, names
