"""`reprokit run`: every cell and repeat of a parameter file, each in a fresh kernel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import msgspec

from kit import locations
from kit.errors import KitError
from kit.execute.dispatch.base import Dispatcher
from kit.execute.dispatch.local import LocalDispatcher
from kit.execute.dispatch.scheduler import connected
from kit.execute.matrix import Cell, expand
from kit.execute.parameter_file import read_overrides, read_parameter_file
from kit.execute.resume import INPUTS_FILE, Inputs, begin_batch, done_already, drop_note
from kit.execute.tasks import Task, checked_tasks
from kit.runs import rescue
from kit.runs.run import Run
from kit.runs.store import check_store, default_store


@dataclass(frozen=True)
class Progress:
    """Reported as a run begins, without `run`, and again once it has ended."""

    number: int  # from 1
    total: int
    label: str
    run: Run | None = None
    unsent: str | None = None  # why the run is not in the store, and where it is
    resumed: bool = False  # the run was in the store already


def run_experiment(
    file: locations.Location,
    *,
    overrides: Mapping[str, Any] | None = None,
    tags: Mapping[str, str] | None = None,
    timeout: float | None = None,
    **options: Any,
) -> list[Run]:
    """`run_cells`, with its options, for the matrix of a parameter file."""
    given = read_overrides({**(overrides or {}), **({} if timeout is None else {"timeout": timeout})})
    given |= {f"tags.{name}": value for name, value in (tags or {}).items()}
    return run_cells(expand(*read_parameter_file(file), given), **options)


def run_cells(
    cells: Sequence[Cell],
    *,
    store: locations.Location | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    each_worker: bool = False,
    resume: bool = False,
    progress: Callable[[Progress], None] = lambda _: None,
) -> list[Run]:
    """The runs in matrix order, failed ones included. Bad input raises KitError before any is started."""
    if jobs < 1:
        raise KitError(f"--jobs must be 1 or more, not {jobs}")
    if each_worker and not scheduler:
        raise KitError("--each-worker needs --scheduler")
    store = locations.absolute(default_store(store))
    with _dispatcher(cells, scheduler, jobs) as dispatcher:
        from kit.runs.sources import load_data  # slow to import, so the first kernel starts meanwhile

        load = cache(load_data)
        checked = checked_tasks(cells, load)
        check_store(store)
        inputs = Inputs(checked, load)
        tasks = dict(enumerate(_on_each_worker(checked, dispatcher) if each_worker else checked, 1))
        keys = {n: [inputs.key(task, host) for host in dispatcher.hosts(task)] for n, task in tasks.items()}
        earlier, done = done_already(tasks, keys, store, load) if resume else (None, {})
        load.cache_clear()
        name = earlier or begin_batch(store, keys)
        return _Batch(name, tasks, inputs, dispatcher, store, progress, runs=done).finish()


@contextmanager
def _dispatcher(cells: Sequence[Cell], scheduler: str | None, jobs: int) -> Iterator[Dispatcher]:
    if scheduler is None:
        with closing(LocalDispatcher(cells, jobs=jobs)) as local:
            yield local
    else:
        with connected(scheduler) as client:
            from kit.execute.dispatch.dask_client import DaskDispatcher

            yield DaskDispatcher(client, cells, jobs=jobs)


def _on_each_worker(tasks: list[Task], dispatcher: Dispatcher) -> Iterator[Task]:
    for task in tasks:
        # One that no worker can run stays, so that it fails with the reason.
        yield from [replace(task, worker=host.address) for host in dispatcher.hosts(task)] or [task]


@dataclass
class _Batch:
    """The tasks of one command, by their number, and the runs that they have so far."""

    name: str
    tasks: dict[int, Task]
    inputs: Inputs
    dispatcher: Dispatcher
    store: str
    report: Callable[[Progress], None]
    runs: dict[int, Run]
    _has_note: bool = True

    @cached_property
    def _sizes(self) -> Counter[str]:
        return Counter(task.cell.parameters.experiment for task in self.tasks.values())

    def finish(self) -> list[Run]:
        for number, run in self.runs.items():
            self._tell(number, run=run, resumed=True)
        self.dispatcher.waiting = {n: task for n, task in self.tasks.items() if n not in self.runs}
        try:
            while len(self.runs) < len(self.tasks):
                self.dispatcher.advance(lambda number, where: self._tell(number, where=where))
                self._store_finished()
        except BaseException:  # Ctrl-C above all, even twice: what has been trained is stored first
            try:
                self.dispatcher.interrupt()
            finally:
                self._store_finished()
            raise
        return [self.runs[number] for number in self.tasks]

    def _store_finished(self) -> None:
        """An outcome stays with the dispatcher until it is on some disk."""
        interrupted = False
        unsent: dict[int, str | None] = dict.fromkeys(sorted(self.dispatcher.finished))
        for number in unsent:
            outcome, host = self.dispatcher.finished[number]
            size = self._sizes[outcome.record.experiment]
            record = msgspec.structs.replace(outcome.record, batch=self.name, batch_size=size)
            inputs = {INPUTS_FILE: self.inputs.file(self.tasks[number], host)} if host else {}
            files = outcome.files | inputs
            try:
                if interrupted:
                    raise rescue.keep(self.store, record, files, rescue.INTERRUPTED)
                self.runs[number] = rescue.write_or_keep(self.store, record, files, checked=True)
            except (rescue.Unsent, rescue.UnsentOnInterrupt) as error:
                self.runs[number], unsent[number] = error.run, str(error)
                interrupted |= isinstance(error, KeyboardInterrupt)
            del self.dispatcher.finished[number]
            if self._has_note and inputs and not unsent[number]:
                self._has_note = False
                drop_note(self.store, self.name)
        # Only now, as printing fails once the terminal is closed.
        for number, reason in unsent.items():
            self._tell(number, run=self.runs[number], unsent=reason)
        if interrupted:
            raise KeyboardInterrupt

    def _tell(self, number: int, *, where: str = "", **ending: Any) -> None:
        self.report(Progress(number, len(self.tasks), self.tasks[number].label + where, **ending))
