"""Where a notebook's run goes: to the store or, under `reprokit run`, to the runner that will store it."""

from __future__ import annotations

import json
import os
import secrets
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from kit import locations
from kit.errors import KitError
from kit.execute.packages.pins import check_imported
from kit.runs.record import Record
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs, write_run

# Set in a kernel by the runner: the folder to leave the run in, the locations that hold credentials, and the
# packages that it put on the path.
STAGE = "REPROKIT_STAGE"
LOCATIONS = "REPROKIT_LOCATIONS"
PACKAGES = "REPROKIT_PACKAGES"
RESCUE_FOLDER = "reprokit-unsent"
INTERRUPTED = "storing the run was interrupted"


class Unsent(KitError):
    """The store would not take a run, so it lies in a local folder."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class UnsentOnInterrupt(KeyboardInterrupt):
    """Ctrl-C came while a run was being stored, so it lies in a local folder."""

    def __init__(self, unsent: Unsent) -> None:
        super().__init__(str(unsent))
        self.run = unsent.run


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


def write_or_keep(store: str, record: Record, files: Mapping[str, bytes], *, checked: bool = False) -> Run:
    """A `checked` store was there before. If its folder is gone, as after an unmount, it is not remade."""
    store = locations.absolute(store)
    try:
        if checked and not locations.is_url(store) and not locations.is_folder(store):
            raise KitError(f"the store {store} is gone")
        return write_run(store, record, files)
    except KitError as error:
        raise keep(store, record, files, str(error)) from None
    except KeyboardInterrupt:
        raise UnsentOnInterrupt(keep(store, record, files, INTERRUPTED)) from None


def keep(store: str, record: Record, files: Mapping[str, bytes], reason: str) -> Unsent:
    """Write the run on this machine, and return the error that says how to send it."""
    for folder in (Path(), Path(tempfile.gettempdir()), Path.home()):
        with suppress(KitError):
            run = _write_through_interrupts(locations.absolute(folder / RESCUE_FOLDER), record, files)
            shown = locations.without_credentials(store)
            command = shlex.join(["reprokit", "add", run.path, "--store", shown])
            hint = "" if shown == store else ", with the store's credentials"
            return Unsent(f"{reason}. The run is kept at {run.path}. To store it{hint}: {command}", run)
    raise KitError(f"{reason}, and the run could not be kept on this machine either: free some disk space")


def _write_through_interrupts(folder: str, record: Record, files: Mapping[str, bytes]) -> Run:
    """Ctrl-C is often pressed twice, and this is the only copy."""
    while True:
        with suppress(KeyboardInterrupt):
            return write_run(folder, record, files)


def check_store(store: locations.Location | None) -> None:
    """Find out before training, rather than after it, that the store cannot be written to."""
    with locations.reaching(default_store(store), to_write=True) as (system, path):
        if locations.has_folders(system):
            system.makedirs(path, exist_ok=True)
        probe = f"{path.rstrip('/')}/.probe-{secrets.token_hex(8)}"
        try:
            system.pipe_file(probe, b"probe")  # an empty file would fit on a full disk
        finally:
            with suppress(Exception):  # a store may allow writing and forbid deleting
                system.rm_file(probe)
