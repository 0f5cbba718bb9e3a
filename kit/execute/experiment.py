"""`reprokit run`: every cell and repeat of a parameter file, each in a fresh kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import msgspec

from kit import locations
from kit.errors import KitError
from kit.execute import publish
from kit.execute.dispatch.base import Venue
from kit.execute.dispatch.local import Local
from kit.execute.dispatch.scheduler import connected
from kit.execute.matrix import Cell, expand
from kit.execute.parameter_file import read_overrides, read_parameter_file
from kit.execute.resume import INPUTS_FILE, Inputs, done_already
from kit.execute.tasks import Task, checked_tasks
from kit.runs.run import Run
from kit.runs.store import default_store, new_identity


@dataclass(frozen=True)
class Progress:
    """Reported as a run begins, without `run`, and again once it has ended."""

    number: int  # from 1
    total: int
    label: str
    run: Run | None = None
    unsent: str | None = None  # why the run is not in the store, and where it is
    resumed: bool = False  # the run was in the store already


@dataclass(frozen=True, kw_only=True)
class Spread:
    """Where the runs go, and how many at once on each machine or worker."""

    jobs: int = 1
    scheduler: str | None = None
    each_worker: bool = False

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise KitError(f"--jobs must be 1 or more, not {self.jobs}")
        if self.each_worker and not self.scheduler:
            raise KitError("--each-worker needs --scheduler")


def run_experiment(
    file: locations.Location,
    *,
    overrides: Mapping[str, Any] | None = None,
    tags: Mapping[str, str] | None = None,
    store: locations.Location | None = None,
    timeout: float | None = None,
    spread: Spread | None = None,
    resume: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> list[Run]:
    """The runs in matrix order, failed ones included. Bad input raises KitError before any is started."""
    given = read_overrides({**(overrides or {}), **({} if timeout is None else {"timeout": timeout})})
    given |= {f"tags.{name}": value for name, value in (tags or {}).items()}
    cells = expand(*read_parameter_file(file), given)
    return run_cells(cells, store=store, spread=spread, resume=resume, progress=progress)


def run_cells(
    cells: Sequence[Cell],
    *,
    store: locations.Location | None = None,
    spread: Spread | None = None,
    resume: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> list[Run]:
    spread, store = spread or Spread(), locations.absolute(default_store(store))
    with _venue(cells, spread) as venue:
        from kit.runs.sources import load_data

        load = cache(load_data)
        tasks = checked_tasks(cells, load)
        publish.check_store(store)
        inputs = Inputs(tasks, load)
        numbered = dict(enumerate(_on_each_worker(tasks, venue) if spread.each_worker else tasks, 1))
        earlier, done = done_already(numbered, inputs, venue, store, load) if resume else (None, {})
        load.cache_clear()
        batch = _Batch(
            earlier or new_identity()[0], numbered, inputs, venue, store, progress or (lambda _: None)
        )
        return batch.finish(done)


@contextmanager
def _venue(cells: Sequence[Cell], spread: Spread) -> Iterator[Venue]:
    if spread.scheduler is None:
        with closing(Local(cells, jobs=spread.jobs)) as local:
            yield local
    else:
        with connected(spread.scheduler) as client:
            from kit.execute.dispatch.dask_client import Fleet

            with closing(Fleet(client, cells, jobs=spread.jobs)) as fleet:
                yield fleet


def _on_each_worker(tasks: list[Task], venue: Venue) -> Iterator[Task]:
    for task in tasks:
        # One that no worker can run stays, so that it fails with the reason.
        yield from [replace(task, worker=host.address) for host in venue.hosts(task)] or [task]


@dataclass
class _Batch:
    name: str
    tasks: dict[int, Task]
    inputs: Inputs
    venue: Venue
    store: str
    report: Callable[[Progress], None]

    def finish(self, done: Mapping[int, Run]) -> list[Run]:
        runs = dict(done)
        for number, run in done.items():
            self._tell(number, run=run, resumed=True)
        self.venue.waiting = {number: task for number, task in self.tasks.items() if number not in runs}
        try:
            while len(runs) < len(self.tasks):
                self.venue.advance(lambda number, where: self._tell(number, where=where))
                self._store_finished(runs)
        except BaseException:  # Ctrl-C above all: what has been trained is stored first
            self.venue.interrupt()
            self._store_finished(runs)
            raise
        return [runs[number] for number in self.tasks]

    def _store_finished(self, runs: dict[int, Run]) -> None:
        """An outcome stays with the venue until it is on some disk."""
        interrupted = False
        for number, (outcome, host) in sorted(self.venue.finished.items()):
            record = msgspec.structs.replace(outcome.record, batch=self.name)
            files = outcome.files | (
                {INPUTS_FILE: self.inputs.file(self.tasks[number], host)} if host else {}
            )
            unsent = None
            try:
                if interrupted:
                    raise publish.keep(self.store, record, files, publish.INTERRUPTED)
                runs[number] = publish.write_or_keep(self.store, record, files, checked=True)
            except (publish.Unsent, publish.UnsentOnInterrupt) as error:
                runs[number], unsent = error.run, str(error)
                interrupted |= isinstance(error, KeyboardInterrupt)
            del self.venue.finished[number]
            self._tell(number, run=runs[number], unsent=unsent)
        if interrupted:
            raise KeyboardInterrupt

    def _tell(self, number: int, *, where: str = "", **ending: Any) -> None:
        self.report(Progress(number, len(self.tasks), self.tasks[number].label + where, **ending))
