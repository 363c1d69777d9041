"""Where embeddings and downloads are kept between runs."""

import os
from pathlib import Path

import platformdirs

DOWNLOADS = "nlclean-downloads"  # within it; the folder may hold other things


def cache_folder(chosen: str | Path | None = None) -> Path:
    folder = chosen or os.environ.get("NLCLEAN_CACHE_DIR") or platformdirs.user_cache_dir("nlclean")
    return Path(folder).expanduser()
