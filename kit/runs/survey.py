"""Finding the runs under a location. Only records are read, and no finished run's folder is listed."""

from __future__ import annotations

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


@dataclass
class Survey:
    runs: list[Run] = field(default_factory=list)  # oldest first
    unreadable: dict[str, str] = field(default_factory=dict)  # the problem, by the folder's path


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
        try:
            record = decode_record(archive.read(*parts, RECORD_FILE), _record_path(folder))
            found.runs.append(ZippedRun(folder, record, archive, parts))
        except KitError as error:
            found.unreadable[locations.without_credentials(folder)] = str(error)


def _add_folders(found: Survey, location: locations.Location) -> None:
    with locations.reaching(location) as (system, root):
        contents = _records(system, root)
    for parts, content in contents.items():
        folder = locations.join(location, *parts)
        if isinstance(content, Exception) and not isinstance(content, PermissionError):
            raise locations.trouble(location, content)  # the store's trouble, and not this run's
        try:
            if isinstance(content, Exception):
                raise locations.trouble(folder, content)
            found.runs.append(Run(folder, decode_record(content, _record_path(folder))))
        except KitError as error:
            found.unreadable[locations.without_credentials(folder)] = str(error)


def _records(system: AbstractFileSystem, root: str) -> dict[_Parts, bytes | Exception]:
    """Each folder's record, two levels deep. Asking for one costs less than listing its folder."""
    contents: dict[_Parts, bytes | Exception] = {}

    def read(folders: list[_Parts]) -> list[_Parts]:
        paths = [locations.join(root, *parts, RECORD_FILE) for parts in folders]
        for parts, content in zip(folders, locations.read_small_files(system, paths), strict=True):
            if not isinstance(content, FileNotFoundError | NotADirectoryError | IsADirectoryError):
                contents[parts] = content
        return [parts for parts in folders if parts not in contents]

    def inside(parts: _Parts) -> list[_Parts]:
        try:
            return [(*parts, name) for name in _subfolders(system, locations.join(root, *parts) or root)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except PermissionError as error:
            if not parts:
                raise
            contents[parts] = error
            return []

    without_record = read([(), *inside(())])
    read([each for parts in without_record if parts for each in inside(parts)])
    return contents


def _subfolders(system: AbstractFileSystem, path: str) -> list[str]:
    paths = {entry["name"].rstrip("/") for entry in system.ls(path, detail=True) if entry["type"] != "file"}
    names = {each.rpartition("/")[2] for each in paths - {path}}
    if "http" in locations.protocols(system):
        names = set(map(unquote, names))
    return sorted(name for name in names - {"lost+found"} if not name.startswith("."))


def _record_path(folder: str) -> str:
    return locations.without_credentials(locations.join(folder, RECORD_FILE))
