"""What went into each run, kept beside it so that `--resume` can tell which tasks are done."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from kit import locations
from kit.errors import KitError
from kit.execute.dispatch.base import Host
from kit.execute.notebooks import code_digest
from kit.execute.tasks import Task, data_of
from kit.runs.run import Run, checksum
from kit.runs.store import new_identity
from kit.runs.survey import survey
from kit.runs.verify import problems
from kit.tables.builtin import is_builtin

if TYPE_CHECKING:
    import pyarrow as pa

INPUTS_FILE = "inputs.json"
_NOTE = ".begun-"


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
        by_content = ("notebook", *data_of(task.cell))
        settings = {key: value for key, value in asked.shown().items() if key not in by_content}
        parts = {
            # `shown` drops the query of a URL, which may be all that tells two cells apart.
            "parameters": settings | {"tags": asked.tags, "params": asked.params},
            "notebook": code_digest(task.notebook),
            "machine": host.machine,
            "packages": host.installed.get(asked.packages),
        }
        digests = {name: _digest(part) for name, part in parts.items()}
        document = digests | {"data": self._data[id(task.cell)], "repeat": task.repeat}
        return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"

    def key(self, task: Task, host: Host) -> str:
        """The checksum of that file, which a run's record shows."""
        return checksum(self.file(task, host)).sha256


def done_already(
    tasks: Mapping[int, Task], keys: Mapping[int, list[str]], store: str, load: Callable[..., pa.Table]
) -> tuple[str | None, dict[int, Run]]:
    """The newest batch that had any of these tasks, and its whole, ok runs by their task."""
    wanted = set().union(*keys.values())
    stored: dict[str, list[Run]] = defaultdict(list)
    for experiment in {task.cell.parameters.experiment for task in tasks.values()}:
        folder = locations.join(store, experiment)
        for run in survey(folder).runs if locations.exists(folder) else ():
            if INPUTS_FILE in run.record.files:
                stored[run.record.files[INPUTS_FILE].sha256].append(run)
    seen = [(run.record.created, run.record.batch) for key in wanted for run in stored[key]]
    seen += [(note.created, note.batch) for note in _notes(store) if note.keys & wanted]
    if not seen:
        return None, {}
    batch, done = max(seen)[1], {}
    for number, task in tasks.items():
        candidates = ((key, run) for key in keys[number] for run in stored[key] if run.record.batch == batch)
        for key, run in candidates:
            if run.record.status == "ok" and _saw_this_data(run, task, load) and not problems(run):
                done[number] = run
                stored[key].remove(run)  # equal tasks, as on two workers of one machine, each need their own
                break
    return batch, done


class _Note(msgspec.Struct):
    """Stands for a batch with no run yet, or one killed early would be resumed as the one before it."""

    batch: str
    created: str
    keys: set[str]


def begin_batch(store: str, keys: Mapping[int, list[str]]) -> str:
    note = _Note(*new_identity(), keys=set().union(*keys.values()))
    locations.write_bytes(locations.join(store, _NOTE + note.batch), msgspec.json.encode(note))
    return note.batch


def drop_note(store: str, batch: str) -> None:
    """For when the store has a run of the batch. A note that cannot be removed does no harm."""
    with suppress(KitError), locations.reaching(locations.join(store, _NOTE + batch)) as (system, path):
        system.rm_file(path)


def _notes(store: str) -> Iterator[_Note]:
    with locations.reaching(store) as (system, root):
        for path in system.ls(root, detail=False) if locations.exists(store) else ():
            if path.rpartition("/")[2].startswith(_NOTE):
                # Its writer may have dropped it just now, or been killed while writing it.
                with suppress(FileNotFoundError, msgspec.DecodeError):
                    yield msgspec.json.decode(system.cat_file(path), type=_Note)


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
    text = locations.without_login(json.dumps(value, sort_keys=True, default=str))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
