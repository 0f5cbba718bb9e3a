"""The code that a check is made of, so that a sweep is not resumed once that has changed."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import site
import stat
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from kit.execute.sweep.protocol import Facts, Stamp

MOST_ENTRIES = 50_000  # under a command's folder
_CODE = re.compile(
    r".*\.(py[xi]?|ipynb|sh|[ch](c|pp|xx|u|uh)?|f\d*|rs|go|java|jar|js|jl|r|so[.\d]*|dylib)", re.I
)


def command_code(command: str, folder: str) -> list[Stamp] | None:
    """What a command names, and what lies under its folder. None where that is too much to look through."""
    files = _named(command, folder)
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [f"{parent}/{name}" for name in names]
        if len(files) > MOST_ENTRIES:
            return None
    return _stamps(files)


class FunctionCode:
    """Watches what this process imports, executes, loads and starts.

    Installed libraries are left out, as they go by their versions, and so is the swept file, which is sent.
    """

    def __init__(self, swept_file: str) -> None:
        self.digests: dict[str, str] = {}  # of the modules
        self._known = {swept_file}
        self._files: set[str] = set()
        self._commands: set[tuple[str, str]] = set()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and not (file := arguments[0].co_filename).startswith("<"):
            self._files.add(file)
        elif event == "ctypes.dlopen":
            self._files.add(str(arguments[0]))
        elif event == "os.system":
            self._commands.add((os.fsdecode(arguments[0]), "."))
        elif event == "subprocess.Popen":
            _, words, folder, _ = arguments
            self._commands.add((" ".join(map(os.fsdecode, words)), os.fsdecode(folder or ".")))

    @property
    def has_news(self) -> bool:
        return bool(self._files or self._commands)

    def forget_news(self) -> None:
        self._files, self._commands = set(), set()

    def update(self) -> list[Stamp]:
        """Bring `digests` up to date, and return the stamps of whatever else is new."""
        named = (file for command, folder in list(self._commands) for file in _named(command, folder))
        files = {*self._files, *named, *_native_libraries()}
        installed = _installed_folders()
        for file in _module_files() - self._known:
            self._known.add(file)
            if not file.startswith(installed):
                self.digests[file] = _digest(file)
        new = {str(Path(file).absolute()) for file in files - self._known} - self._known
        self._known |= new
        return _stamps(file for file in new if not file.startswith((*installed, "/lib", "/usr/lib")))


def unchanged(facts: Facts) -> bool:
    same_stamps = _stamps(os.fsdecode(path) for path, _, _ in facts.stamps) == facts.stamps
    return same_stamps and all(_digest(file) == digest for file, digest in facts.sources.items())


def _named(command: str, folder: str) -> list[str]:
    words = re.findall(r"""[^\s'";:=<>|&()]+""", command)
    return [*(str(Path(folder, word)) for word in words), *filter(None, map(shutil.which, words))]


def _stamps(files: Iterable[str]) -> list[Stamp]:
    """Only programs and source files count, as a check may well write a log."""
    stamps = []
    for file in sorted(files):
        with suppress(OSError):
            facts = Path(file).stat()
            if stat.S_ISREG(facts.st_mode) and (facts.st_mode & stat.S_IXUSR or _CODE.fullmatch(file)):
                stamps.append((os.fsencode(file), facts.st_size, facts.st_mtime_ns))
    return stamps


def _digest(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def _module_files() -> set[str]:
    # Asking a lazy module for an attribute would load it.
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType)]
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in modules)
    return {file for file in files if isinstance(file, str)}


def _native_libraries() -> list[str]:
    """Those that a module links to, as well. Only Linux lists them."""
    with suppress(OSError):
        return re.findall(r"(?m)^\S+ ..x. [^/\n]*(/.*)$", os.fsdecode(Path("/proc/self/maps").read_bytes()))
    return []


def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders += [entry for entry in {*sys.path} - {*folders, ""} if any(Path(entry).glob("*.dist-info"))]
    return tuple(f"{folder}/" for folder in (*folders, Path(__file__).parents[2]))
