"""Copying runs into a store."""

from __future__ import annotations

from collections.abc import Sequence

from kit import locations
from kit.errors import KitError
from kit.runs.record import RECORD_FILE, decode_record
from kit.runs.run import Run
from kit.runs.store import put_run, run_folder
from kit.runs.verify import problems, survey_some


def add_runs(sources: Sequence[locations.Location], store: locations.Location) -> list[tuple[Run, bool]]:
    """Each run as the store holds it, and whether it is new there. All are verified before any is added."""
    runs = []
    for found in map(survey_some, sources):
        for problem in (*found.unreadable.values(), *(each for run in found.runs for each in problems(run))):
            raise KitError(f"{problem}. Nothing was added")
        runs += found.runs
    for run in runs:
        run_folder(store, run.record)  # refuses names that would lead out of the store
    return [_add(run, store) for run in runs]


def _add(run: Run, store: locations.Location) -> tuple[Run, bool]:
    encoded = run.fetch(RECORD_FILE)  # byte for byte, with any keys that a later release wrote
    if decode_record(encoded, run.path) != run.record:
        raise KitError(f"{run.path} changed while it was being added: add it again")
    stored, new = put_run(store, encoded, {name: run.read(name) for name in run.record.files})
    if not new and (damage := problems(stored)):
        raise KitError(f"the store has this run already, but {damage[0]}. Delete that run, and add it again")
    return stored, new
