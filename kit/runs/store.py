"""A store: `STORE/EXPERIMENT/RUN_ID/` on any file system that fsspec knows."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from kit import locations
from kit.errors import KitError
from kit.runs.record import RECORD_FILE, Record, decode_record, encode_record
from kit.runs.run import Run, checksum

_EXPERIMENT_NAME = re.compile(r"\w[\w.+= -]{0,99}(?<![. ])")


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


def write_run(store: locations.Location, record: Record, files: Mapping[str, bytes]) -> Run:
    """Store the files, then the record that makes their folder a run."""
    folder = locations.join(store, check_experiment_name(record.experiment), record.id)
    record = msgspec.structs.replace(
        record, files={name: checksum(content) for name, content in files.items()}
    )
    encoded = encode_record(record)
    with locations.reaching(folder) as (system, path):
        if system.exists(f"{path}/{RECORD_FILE}"):
            raise KitError(f"{locations.without_credentials(folder)} is already a run, and runs never change")
        for name, content in files.items():
            system.pipe_file(f"{path}/{name}", content)
        # The rename keeps a killed writer from leaving half a record.
        system.pipe_file(f"{path}/{RECORD_FILE}.part", encoded)
        system.mv(f"{path}/{RECORD_FILE}.part", f"{path}/{RECORD_FILE}")
    return Run(folder, decode_record(encoded, RECORD_FILE))


def find_run_folders(location: locations.Location) -> dict[str, str]:
    """Each run's folder in a store, an experiment or a run, with its record's path on the file system."""
    with locations.reaching(location) as (system, path):
        system.invalidate_cache()
        root = system.info(path)["name"].rstrip("/")
        files = [file for file in system.find(path, maxdepth=3) if file.endswith(f"/{RECORD_FILE}")]
    return {locations.join(location, *file.removeprefix(root).split("/")[1:-1]): file for file in files}


def find_runs(location: locations.Location) -> list[Run]:
    """The runs in a store, an experiment or a run's own folder, oldest first. Only records are read."""
    folders = find_run_folders(location)
    with locations.reaching(location) as (system, _):
        whole = [None] * len(folders)
        contents = system.cat_ranges(list(folders.values()), whole, whole, on_error="raise")
    runs = [
        Run(
            folder, decode_record(content, locations.without_credentials(locations.join(folder, RECORD_FILE)))
        )
        for folder, content in zip(folders, contents, strict=True)
    ]
    return sorted(runs, key=lambda run: (run.record.created, run.record.id))
