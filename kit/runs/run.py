"""A stored run: its record, and its files, verified as they are read."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kit import locations
from kit.errors import KitError
from kit.runs.record import (
    CHECKS_FILE,
    PREDICTIONS_FILE,
    RECORD_FILE,
    TREES_FILE,
    Record,
    StoredFile,
    decode_record,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from kit.tables.predictions import Predictions
    from kit.trees.forest import Forest


def checksum(content: bytes) -> StoredFile:
    return StoredFile(hashlib.sha256(content).hexdigest(), len(content))


@dataclass(frozen=True, repr=False)
class Run:
    location: str  # may hold credentials: show `path`
    record: Record

    @classmethod
    def open(cls, location: locations.Location) -> Run:
        file = locations.join(location, RECORD_FILE)
        record = decode_record(locations.read_bytes(file), locations.without_credentials(file))
        return cls(locations.join(location), record)

    @property
    def path(self) -> str:
        return locations.without_credentials(self.location)

    def __repr__(self) -> str:
        return f"Run({self.path!r}, status={self.record.status!r})"

    def fetch(self, name: str) -> bytes:
        """A file as it is, unverified."""
        return locations.read_bytes(locations.join(self.location, name))

    def read(self, name: str) -> bytes:
        """One of the run's files, if it still matches its checksum."""
        content = self.fetch(name)
        if checksum(content) != self.record.files.get(name):
            raise KitError(f"{locations.join(self.path, name)} is damaged: it does not match its checksum")
        return content

    def forest(self) -> Forest | None:
        from kit.trees.stored import read_forest

        return read_forest(self.read(TREES_FILE)) if TREES_FILE in self.record.files else None

    def predictions(self) -> Predictions | None:
        from kit.tables.stored import read_stored

        return read_stored(self.read(PREDICTIONS_FILE)) if PREDICTIONS_FILE in self.record.files else None

    def checks(self) -> pa.Table | None:
        from kit.runs.checks import read_checks

        return read_checks(self.read(CHECKS_FILE)) if CHECKS_FILE in self.record.files else None
