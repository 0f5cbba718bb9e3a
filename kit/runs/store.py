"""A store: `STORE/EXPERIMENT/RUN_ID/` on any file system that fsspec knows."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from kit import locations
from kit.errors import KitError
from kit.runs.record import RECORD_FILE, Record, decode_record, encode_record
from kit.runs.run import Run, checksum
from kit.runs.survey import survey
from kit.runs.writing import write_folder

_EXPERIMENT_NAME = re.compile(r"\w[\w.+= -]{0,99}(?<![. ])")
_RUN_ID = re.compile(r"\w[\w.-]{0,99}")


def default_store(store: locations.Location | None = None) -> str:
    return os.fspath(store or os.environ.get("REPROKIT_STORE") or "outputs")


def check_experiment_name(name: str) -> str:
    if not _EXPERIMENT_NAME.fullmatch(name):
        raise KitError(
            f"{name!r} cannot name an experiment, as it names a folder: use up to 100 letters, digits, "
            "spaces and _ . + = -, starting with a letter or a digit"
        )
    return name


def new_identity() -> tuple[str, str]:
    """A run id that sorts by time and that no other machine will pick, and the time itself."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}", now.isoformat(timespec="microseconds")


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


def write_run(store: locations.Location, record: Record, files: Mapping[str, bytes]) -> Run:
    """Store the files, then the record that makes their folder a run."""
    sums = {name: checksum(content) for name, content in files.items()}
    return put_run(store, encode_record(msgspec.structs.replace(record, files=sums)), files)[0]


def put_run(store: locations.Location, encoded: bytes, files: Mapping[str, bytes]) -> tuple[Run, bool]:
    """The run, and whether it is new there. Putting the very same run again changes nothing."""
    record = decode_record(encoded, RECORD_FILE)
    folder = run_folder(store, record)
    with locations.reaching(folder, to_write=True) as (system, path):
        with suppress(FileNotFoundError):
            if system.cat_file(f"{path}/{RECORD_FILE}") == encoded:
                return Run(folder, record), False
            raise KitError(f"{locations.without_credentials(folder)} is already a run, and runs never change")
        write_folder(system, path, files, last=(RECORD_FILE, encoded))
    return Run(folder, record), True


def run_folder(store: locations.Location, record: Record) -> str:
    if not _RUN_ID.fullmatch(record.id):
        raise KitError(f"{record.id!r} cannot be a run's id, as it names a folder")
    return locations.join(store, check_experiment_name(record.experiment), record.id)


def find_runs(location: locations.Location) -> list[Run]:
    """The runs in a store, experiment, run folder or zip, oldest first. An unreadable one is an error."""
    found = survey(location)
    for problem in found.unreadable.values():
        raise KitError(problem)
    return found.runs
