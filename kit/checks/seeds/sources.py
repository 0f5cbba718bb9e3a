"""Digests of the code that a check is made of, to tell when it has changed."""

from __future__ import annotations

import hashlib
import site
import sys
import sysconfig
from pathlib import Path

import kit


def file_digest(path: str | Path) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def own_modules() -> set[str]:
    """The files of this process's modules that are not installed libraries, which go by their versions."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    installed += [entry for entry in sys.path if any(Path(entry or "/").glob("*.dist-info"))]
    others = tuple(f"{folder}/" for folder in (*installed, Path(kit.__file__).parent))
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in _modules())
    return {file for file in files if isinstance(file, str) and not file.startswith(others)}


def _modules() -> list[object]:
    return [module for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]
