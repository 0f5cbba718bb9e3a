"""Where the kit keeps what it can make again."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

CACHE_VARIABLE = "REPROKIT_CACHE"


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_dir("reprokit")).expanduser().absolute() / name


def kept_code(folder: str, identity: tuple[object, ...], compiled: Callable[[], bytes]) -> bytes:
    """Compile once per `identity`. A file starts with the digest of the rest, so damaged code never runs."""
    file = cache_folder(folder) / _digest(repr(identity).encode()).hex()
    with suppress(OSError):
        content = file.read_bytes()
        if content[:32] == _digest(content[32:]):
            return content[32:]
    code = compiled()
    with suppress(OSError):  # without a cache, each process compiles
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_bytes(_digest(code) + code)
        draft.replace(file)
    return code


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
