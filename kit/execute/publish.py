"""Where a notebook's run goes: to the store or, under `reprokit run`, to the runner that will store it."""

from __future__ import annotations

import os
from collections.abc import Mapping

import msgspec

from kit.errors import KitError
from kit.execute.packages.pins import check_imported
from kit.locations import Location
from kit.runs.record import Record
from kit.runs.rescue import write_or_keep
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs, write_run

# The runner sets these in a kernel.
STAGE = "REPROKIT_STAGE"  # the folder to leave the run in
PACKAGES = "REPROKIT_PACKAGES"  # the packages that it put on the path


def under_runner() -> bool:
    return STAGE in os.environ


def publish(store: Location | None, record: Record, files: Mapping[str, bytes]) -> Run:
    if not under_runner():
        return write_or_keep(default_store(store), record, files)
    if find_runs(os.environ[STAGE]):
        raise KitError("a run holds one model, and this notebook has recorded one already: use a matrix")
    pinned = {
        f"packages.{name}": version for name, version in check_imported(os.environ.get(PACKAGES)).items()
    }
    record = msgspec.structs.replace(record, environment=pinned | record.environment)
    return write_run(os.environ[STAGE], record, files)
