"""Where a notebook's run goes: to the store or, under `reprokit run`, to the runner that will store it."""

from __future__ import annotations

import json
import os
import secrets
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from kit import locations
from kit.errors import KitError
from kit.execute.pins import check_imported
from kit.runs.record import Record
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs, write_run

# Set in a kernel by the runner: the folder to leave the run in, the locations that hold credentials, and the
# packages that it put on the path.
STAGE = "REPROKIT_STAGE"
LOCATIONS = "REPROKIT_LOCATIONS"
PACKAGES = "REPROKIT_PACKAGES"
RESCUE_FOLDER = "reprokit-unsent"


class Unsent(KitError):
    """The store would not take a run, so it lies in a local folder."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


def under_runner() -> bool:
    return STAGE in os.environ


def with_credentials(key: str, location: str) -> str:
    """The location as the runner knows it. A notebook is given it without its credentials."""
    full = json.loads(os.environ.get(LOCATIONS, "{}")).get(key, location)
    return full if locations.without_credentials(full) == location else location


def publish(store: locations.Location | None, record: Record, files: Mapping[str, bytes]) -> Run:
    if not under_runner():
        return write_or_keep(default_store(store), record, files)
    if find_runs(os.environ[STAGE]):
        raise KitError("a run holds one model, and this notebook has recorded one already: use a matrix")
    pinned = {
        f"packages.{name}": version for name, version in check_imported(os.environ.get(PACKAGES)).items()
    }
    record = msgspec.structs.replace(record, environment=pinned | record.environment)
    return write_run(os.environ[STAGE], record, files)


def write_or_keep(store: str, record: Record, files: Mapping[str, bytes]) -> Run:
    try:
        return write_run(locations.absolute(store), record, files)
    except KitError as error:
        record = msgspec.structs.replace(
            record, notes=[*record.notes, f"The store refused this run: {error}"]
        )
        for folder in (Path.cwd(), Path(tempfile.gettempdir())):
            try:
                run = write_run(folder / RESCUE_FOLDER, record, files)
            except KitError:
                continue
            wanted = locations.without_credentials(locations.join(store, record.experiment))
            raise Unsent(
                f"{error}. The run is kept at {run.path}: copy that folder into {wanted}", run
            ) from None
        raise


def check_store(store: locations.Location | None) -> None:
    """Find out before training, rather than after it, that the store cannot be written to."""
    with locations.reaching(default_store(store)) as (system, path):
        probe = f"{path.rstrip('/')}/.probe-{secrets.token_hex(8)}"
        system.pipe_file(probe, b"")
        with suppress(OSError):  # a store may allow writing and forbid deleting
            system.rm_file(probe)
