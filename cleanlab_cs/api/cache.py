"""`cache` measures or clears the folder of embeddings and downloads."""

from pathlib import Path
from typing import NamedTuple

from cleanlab_cs.arguments import checked
from cleanlab_cs.cache_folder import DOWNLOADS, cache_folder
from cleanlab_cs.embedding.cache import cache_files


class CacheUse(NamedTuple):
    folder: Path
    bytes: int


@checked
def cache(*, cache_dir: str | Path | None = None, clear: bool = False) -> CacheUse:
    """Return the cache's folder and its size in bytes.

    With `clear`, the cached files are deleted, and the size is what they took before.
    """
    folder = cache_folder(cache_dir)
    files = [*cache_files(folder), *(folder / DOWNLOADS).glob("*")]
    use = CacheUse(folder, sum(file.stat().st_size for file in files))
    for file in files if clear else []:
        file.unlink(missing_ok=True)
    return use
