"""Runs inside a zip file. Nothing is unpacked to disk, so no name in it can lead anywhere."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass

from kit import locations
from kit.errors import KitError
from kit.runs.record import RECORD_FILE
from kit.runs.run import Run
from kit.tables.archives import expansion_limit

_NO_ZIP = (zipfile.BadZipFile, ValueError, NotImplementedError)


def holds_runs(location: locations.Location) -> bool:
    """Whether this file is a zip with a run in it. Only its index is read."""
    with locations.reaching(location) as (system, path), system.open(path, "rb") as file:
        try:
            return bool(_run_folders(zipfile.ZipFile(file).namelist()))
        except _NO_ZIP:
            return False


def _run_folders(names: Iterable[str]) -> list[tuple[str, ...]]:
    paths = {tuple(name.split("/")) for name in names if name.endswith(RECORD_FILE)}
    return sorted(path[:-1] for path in paths if path[-1] == RECORD_FILE)


class Archive:
    def __init__(self, location: locations.Location) -> None:
        content = locations.read_bytes(location)
        self._shown = locations.without_credentials(location)
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except _NO_ZIP as error:
            raise KitError(f"{self._shown} is damaged: {error}") from None
        self.run_folders = _run_folders(self._zip.namelist())
        members, limit = self._zip.infolist() if self.run_folders else [], expansion_limit(len(content))
        if sum(member.file_size for member in members) > limit:
            raise KitError(f"{self._shown} expands past the limit of {limit:,} bytes: unpack it yourself")
        # zipfile puts no bound on what the other methods produce.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise KitError(f"{self._shown} is not compressed with deflate: unpack it yourself")

    def read(self, *parts: str) -> bytes:
        name = "/".join(parts)
        try:
            with self._zip.open(name) as stream:
                return stream.read(self._zip.getinfo(name).file_size + 1)
        except KeyError:
            raise KitError(f"{self._shown}/{name} does not exist") from None
        except Exception as error:  # zipfile and zlib raise many kinds
            raise KitError(f"{self._shown}/{name} is damaged: {error}") from None


@dataclass(frozen=True, repr=False)
class ZippedRun(Run):
    archive: Archive
    folder: tuple[str, ...]

    def fetch(self, name: str) -> bytes:
        return self.archive.read(*self.folder, name)
