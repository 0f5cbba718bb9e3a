"""What went into each run, kept beside it so that `--resume` can tell which tasks are done."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from kit import locations
from kit.errors import KitError
from kit.execute.dispatch.base import Host, Venue
from kit.execute.notebooks import code_digest
from kit.execute.tasks import Task, data_of
from kit.runs.run import Run, checksum
from kit.runs.survey import survey
from kit.runs.verify import problems
from kit.tables.builtin import is_builtin

if TYPE_CHECKING:
    import pyarrow as pa

INPUTS_FILE = "inputs.json"


class Inputs:
    """Digests the data at once, as it was checked, and keeps no table."""

    def __init__(self, tasks: list[Task], load: Callable[..., pa.Table]) -> None:
        of_table, of_files = cache(lambda *how: _table_digest(load, *how)), cache(_files_digest)
        self._data: dict[int, dict[str, str]] = {}
        for task in tasks:
            asked = task.cell.parameters
            self._data[id(task.cell)] = {
                role: of_files(place) if asked.notebook else of_table(place, asked.id)
                for role, place in data_of(task.cell).items()
            }

    def file(self, task: Task, host: Host) -> bytes:
        asked = task.cell.parameters
        parts = {
            "parameters": {
                key: value
                for key, value in asked.shown().items()
                if key not in ("notebook", *data_of(task.cell))
            }
            | {"tags": asked.tags},
            "notebook": code_digest(task.notebook),
            "machine": host.machine,
            "packages": host.installed.get(asked.packages),
        }
        digests = {name: _digest(part) for name, part in parts.items()}
        document = digests | {"data": self._data[id(task.cell)], "repeat": task.repeat}
        return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def done_already(
    tasks: Mapping[int, Task], inputs: Inputs, venue: Venue, store: str, load: Callable[..., pa.Table]
) -> tuple[str | None, dict[int, Run]]:
    """The newest batch that has a run of any of these tasks, and its whole, ok runs by their task."""
    keys = {
        number: [checksum(inputs.file(task, host)).sha256 for host in venue.hosts(task)]
        for number, task in tasks.items()
    }
    stored: dict[str, list[Run]] = defaultdict(list)
    for experiment in {task.cell.parameters.experiment for task in tasks.values()}:
        folder = locations.join(store, experiment)
        for run in survey(folder).runs if locations.exists(folder) else ():
            if INPUTS_FILE in run.record.files:
                stored[run.record.files[INPUTS_FILE].sha256].append(run)
    alike = [run.record for key in {key for each in keys.values() for key in each} for run in stored[key]]
    if not alike:
        return None, {}
    batch, done = max(alike, key=lambda record: record.created).batch, {}
    for number, task in tasks.items():
        candidates = ((key, run) for key in keys[number] for run in stored[key] if run.record.batch == batch)
        for key, run in candidates:
            if run.record.status == "ok" and _saw_this_data(run, task, load) and not problems(run):
                done[number] = run
                stored[key].remove(run)  # equal tasks, as on two workers of one machine, each need their own
                break
    return batch, done


def _saw_this_data(run: Run, task: Task, load: Callable[..., pa.Table]) -> bool:
    """A file can change during a batch, and a worker can have another file at the same path."""
    from kit.engines.job import load_job
    from kit.runs.sources import matches

    if task.cell.parameters.notebook:
        return True
    job = load_job(task.cell.parameters, load=load)
    return all(matches(getattr(job, role).table, data.fingerprint) for role, data in run.record.data.items())


def _table_digest(load: Callable[..., pa.Table], location: str, id_column: str | None) -> str:
    from kit.runs.fingerprint import ordered_digest

    table = load(location, identifiers=(id_column,) if id_column else ())
    digests = []
    for name in table.column_names:
        try:
            digests.append((name, ordered_digest(table[name])))
        except KitError:  # of a type that no engine takes, so it is not trained on
            digests.append((name, ""))
    return _digest(digests)


def _files_digest(location: str) -> str:
    """Of the bytes, as the user's own notebook may read a file or a folder in any way."""
    if is_builtin(location):
        return location
    digests = []
    is_folder = locations.is_folder(location)
    with locations.reaching(location) as (system, path):
        for name in sorted(system.find(path)) if is_folder else [path]:
            with system.open(name, "rb") as file:
                digests.append((name.removeprefix(path), hashlib.file_digest(file, "sha256").hexdigest()))
    return _digest(digests)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
