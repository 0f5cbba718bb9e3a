"""A run that the store will not take is kept on this machine, with the command that sends it later."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from kit import locations
from kit.errors import KitError
from kit.runs.record import Record
from kit.runs.run import Run
from kit.runs.store import write_run

INTERRUPTED = "storing the run was interrupted"
_FOLDER = "reprokit-unsent"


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
            run = _write_through_interrupts(locations.absolute(folder / _FOLDER), record, files)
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
