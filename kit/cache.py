"""Where the kit keeps what it can make again."""

from __future__ import annotations

import os
from pathlib import Path

CACHE_VARIABLE = "REPROKIT_CACHE"


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_dir("reprokit")).expanduser().absolute() / name
