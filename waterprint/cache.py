"""Where built plugins and radial bases are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """WATERPRINT_CACHE if set, else the user's cache folder."""
    return Path(os.environ.get("WATERPRINT_CACHE") or user_cache_path("waterprint")).absolute()
