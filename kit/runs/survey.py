"""Finding the runs under a location. Only records are read, and no finished run's folder is listed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote

from kit import locations
from kit.errors import KitError
from kit.runs.record import RECORD_FILE, decode_record
from kit.runs.run import Run
from kit.runs.zipped import Archive, ZippedRun, holds_runs

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_Parts = tuple[str, ...]
_DEEPEST = 10  # a link can lead in a circle


@dataclass
class Survey:
    runs: list[Run] = field(default_factory=list)  # oldest first
    unreadable: dict[str, str] = field(default_factory=dict)  # the problem, by the folder's path

    @contextmanager
    def trying(self, location: str) -> Iterator[None]:
        try:
            yield
        except KitError as error:
            self.unreadable[locations.without_credentials(location)] = str(error)


def survey(location: locations.Location) -> Survey:
    """Of a store, an experiment, a run's own folder, or a zip of any of these."""
    found = Survey()
    if locations.is_folder(location):
        _add_folders(found, location)
    elif holds_runs(location):
        _add_archive(found, location)
    found.runs.sort(key=lambda run: (run.record.created, run.record.id))
    return found


def _add_archive(found: Survey, location: locations.Location) -> None:
    archive = Archive(location)
    for parts in archive.run_folders:
        folder = locations.join(location, *parts)
        with found.trying(folder):
            record = decode_record(archive.read(*parts, RECORD_FILE), _record_path(folder))
            found.runs.append(ZippedRun(folder, record, archive, parts))


def _add_folders(found: Survey, location: locations.Location) -> None:
    with locations.reaching(location) as (system, root):
        walk = _Walk(system, root)
    for parts, content in walk.records.items():
        folder = locations.join(location, *parts)
        if isinstance(content, Exception) and not isinstance(content, PermissionError):
            raise locations.trouble(location, content)  # the store's trouble, and not this run's
        with found.trying(folder):
            if isinstance(content, Exception):
                raise locations.trouble(folder, content)
            found.runs.append(Run(folder, decode_record(content, _record_path(folder))))
    for parts in walk.zips:
        with found.trying(file := locations.join(location, *parts)):
            _add_archive(found, file)


class _Walk:
    """Runs lie one or two folders down. Beside runs, those in a zip or in an unpacked one count too."""

    def __init__(self, system: AbstractFileSystem, root: str) -> None:
        self._system, self._root = system, root
        self.records: dict[_Parts, bytes | Exception] = {}
        self.zips: list[_Parts] = []
        level: list[_Parts] = [()]
        self._read(level)
        beside_runs: set[_Parts] = set()
        for depth in range(1, _DEEPEST + 1):
            listings = {parts: self._list(parts) for parts in level}
            self._read([each for folders, _ in listings.values() for each in folders])
            level = []
            for parts, (folders, zips) in listings.items():
                others = [each for each in folders if each not in self.records]
                if has_runs := len(others) < len(folders):
                    self.zips += zips
                if has_runs or parts in beside_runs:
                    beside_runs.update(others)
                level += [each for each in others if depth == 1 or each in beside_runs]

    def _path(self, *parts: str) -> str:
        return locations.join(self._root, *parts) or self._root

    def _read(self, folders: list[_Parts]) -> None:
        """Asking for a folder's record costs less than listing the folder."""
        paths = [self._path(*parts, RECORD_FILE) for parts in folders]
        for parts, content in zip(folders, locations.read_small_files(self._system, paths), strict=True):
            if not isinstance(content, FileNotFoundError | NotADirectoryError | IsADirectoryError):
                self.records[parts] = content

    def _list(self, parts: _Parts) -> tuple[list[_Parts], list[_Parts]]:
        """The folders and the zips in a folder."""
        path = self._path(*parts)
        try:
            entries = self._system.ls(path, detail=True)
        except (FileNotFoundError, NotADirectoryError):
            entries = []
        except PermissionError as error:
            if not parts:
                raise
            self.records[parts], entries = error, []
        spell = unquote if "http" in locations.protocols(self._system) else str
        kinds = {
            spell(full.rpartition("/")[2]): entry["type"]
            for entry in entries
            if (full := entry["name"].rstrip("/")) != path
        }
        names = sorted(name for name in kinds if not name.startswith(".") and name != "lost+found")
        return (
            [(*parts, name) for name in names if kinds[name] != "file"],
            [(*parts, name) for name in names if kinds[name] == "file" and name.lower().endswith(".zip")],
        )


def _record_path(folder: str) -> str:
    return locations.without_credentials(locations.join(folder, RECORD_FILE))
