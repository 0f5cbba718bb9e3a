"""Runs inside a zip file. Nothing is unpacked to disk, so no name in it can lead anywhere."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass

from kit import locations
from kit.runs.record import RECORD_FILE
from kit.runs.run import Run
from kit.tables.archives import Zip


def holds_runs(location: locations.Location) -> bool:
    """Whether this file is a zip with a run in it. Only its index is read."""
    with locations.opened(location) as file:
        try:
            return bool(_run_folders(zipfile.ZipFile(file).namelist()))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            return False


def _run_folders(names: Iterable[str]) -> list[tuple[str, ...]]:
    paths = {tuple(name.split("/")) for name in names if name.endswith(RECORD_FILE)}
    return sorted(path[:-1] for path in paths if path[-1] == RECORD_FILE)


class Archive:
    def __init__(self, location: locations.Location) -> None:
        self._location, content = location, locations.read_bytes(location)
        with locations.naming(location):
            self._zip = Zip(content)
            self.run_folders = _run_folders(self._zip.names)
            if self.run_folders:
                self._zip.check()

    def read(self, *parts: str) -> bytes:
        name = "/".join(parts)
        place = locations.join(self._location, name)
        try:
            with locations.naming(place):
                return self._zip.read(name)
        except KeyError:
            raise locations.trouble(place, FileNotFoundError()) from None


@dataclass(frozen=True, repr=False)
class ZippedRun(Run):
    archive: Archive
    folder: tuple[str, ...]

    def fetch(self, name: str) -> bytes:
        return self.archive.read(*self.folder, name)
