"""Digests of the code that a check is made of, to tell when it has changed."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import site
import stat
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

MOST_ENTRIES = 50_000  # under a command's folder
_CODE = re.compile(
    r".*\.(py[xi]?|ipynb|sh|[ch](c|pp|xx|u|uh)?|f\d*|rs|go|java|jar|js|jl|r|so[.\d]*|dylib)", re.I
)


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
    others = tuple(f"{folder}/" for folder in (*installed, Path(__file__).parents[2]))
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in _modules())
    return {file for file in files if isinstance(file, str) and not file.startswith(others)}


def command_code(command: str, folder: str) -> list[tuple[str, int, int]] | None:
    """Size and time of the programs and source files that a command names, or that lie under its folder.

    None where there are too many to look through.
    """
    words = re.findall(r"""[^\s'";:=<>|&()]+""", command)
    files = [*(os.path.join(folder, word) for word in words), *filter(None, map(shutil.which, words))]  # noqa: PTH118
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [f"{parent}/{name}" for name in names]
        if len(files) > MOST_ENTRIES:
            return None
    stamps = []
    for file in sorted(files):
        with suppress(OSError):
            facts = Path(file).stat()
            if stat.S_ISREG(facts.st_mode) and (facts.st_mode & stat.S_IXUSR or _CODE.fullmatch(file)):
                stamps.append((ascii(file), facts.st_size, facts.st_mtime_ns))
    return stamps


def _modules() -> list[object]:
    return [module for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]
