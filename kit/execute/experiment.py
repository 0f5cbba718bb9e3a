"""`reprokit run`: every cell and repeat of a parameter file, each in a fresh kernel."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kit import locations
from kit.engines.parameters import KEYS, RUNNER_KEYS, scrubbed
from kit.engines.table import entry, load_engine
from kit.errors import KitError
from kit.execute import publish
from kit.execute.execution import Ending, execute
from kit.execute.kernel import Kernel
from kit.execute.matrix import Cell, expand
from kit.execute.notebooks import check_reads, code_digest, packaged, read_notebook, storable
from kit.execute.packages import kernel_variables, provide
from kit.execute.parameter_file import LOCATIONS, read_overrides, read_parameter_file
from kit.execute.pins import libraries_of
from kit.runs.record import NOTEBOOK_FILE, Record
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs, new_identity
from kit.tables.builtin import is_builtin

if TYPE_CHECKING:
    from nbformat import NotebookNode


@dataclass(frozen=True)
class Progress:
    """Reported as a run begins, without `run`, and again once it has ended."""

    number: int  # from 1
    total: int
    label: str
    run: Run | None = None
    unsent: str | None = None  # why the run is not in the store, and where it is


def run_experiment(
    file: locations.Location,
    *,
    overrides: Mapping[str, Any] | None = None,
    tags: Mapping[str, str] | None = None,
    store: locations.Location | None = None,
    timeout: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[Run]:
    """The runs in matrix order, failed ones included. Bad input raises KitError before any is started."""
    given = read_overrides({**(overrides or {}), **({} if timeout is None else {"timeout": timeout})})
    given |= {f"tags.{name}": value for name, value in (tags or {}).items()}
    return run_cells(expand(*read_parameter_file(file), given), store=store, progress=progress)


def run_cells(
    cells: Sequence[Cell],
    *,
    store: locations.Location | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[Run]:
    report = progress or (lambda _: None)
    read = cache(read_notebook)
    queue = [(cell, repeat) for cell in cells for repeat in range(cell.parameters.repeats)]
    batch, _ = new_identity()
    runs = []
    for packages in dict.fromkeys(cell.parameters.packages for cell in cells):
        provide(packages)
    kernels = [_start(cells[0])]  # it comes up while the cells are checked, and each next one during a run
    try:
        _check(cells, read)
        publish.check_store(store)
        for number, (cell, repeat) in enumerate(queue, 1):
            label = _label(cell, repeat)
            report(Progress(number, len(queue), label))
            if number < len(queue):
                kernels.append(_start(queue[number][0]))
            ending = _execute(cell, read(_notebook(cell)), kernels[0])
            record, files = _collect(cell, ending, kernels[0].stage, batch=batch, repeat=repeat)
            unsent = None
            try:
                run = publish.write_or_keep(default_store(store), record, files)
            except publish.Unsent as error:
                run, unsent = error.run, str(error)
            kernels.pop(0).close()
            runs.append(run)
            report(Progress(number, len(queue), label, run, unsent))
            if ending.interrupted:
                raise KeyboardInterrupt
    finally:
        for kernel in kernels:
            kernel.close()
    return runs


def _notebook(cell: Cell) -> str:
    asked = cell.parameters
    if asked.notebook is None and asked.engine is None:
        raise KitError("the parameters lack engine (xgboost, h2o or lightgbm), or a notebook of your own")
    return asked.notebook or str(packaged("notebooks") / entry(str(asked.engine)).notebook)


def _check(cells: Sequence[Cell], read: Callable[[str], NotebookNode]) -> None:
    from kit.engines.job import load_job
    from kit.runs.sources import load_data

    load = cache(load_data)
    for cell in cells:
        asked, location = cell.parameters, _notebook(cell)
        try:
            notebook = read(location)
            if asked.notebook is not None:
                keys = {axis.partition(".")[0] for axis in cell.axes} - {*RUNNER_KEYS, "experiment", "tags"}
                check_reads(notebook, location, sorted(keys))
                # Only the kit's own notebooks are known to read the data as the kit does.
                for place in (asked.data, asked.score, asked.valid):
                    if isinstance(place, str) and not is_builtin(place) and not locations.exists(place):
                        raise KitError(f"{locations.without_credentials(place)} does not exist")
            elif asked.engine in libraries_of(asked.packages):
                load_job(asked, load=load)  # only the pinned release can judge its own parameters
            else:
                load_engine(str(asked.engine)).check(load_job(asked, load=load))
        except KitError as error:
            raise KitError(
                f"{error} (in the cell {_label(cell)})" if len(cells) > 1 else str(error)
            ) from None


def _start(cell: Cell) -> Kernel:
    asked, location = cell.parameters, _notebook(cell)
    places = {key: place for key in LOCATIONS if isinstance(place := getattr(asked, key), str)}
    environment = {publish.LOCATIONS: json.dumps(places)} | kernel_variables(asked.packages)
    if asked.notebook is None:
        modules = [entry(str(asked.engine)).module, "kit.execute.steps"]
        return Kernel(cwd=Path.cwd(), environment=environment, modules=modules)
    # The user's notebook starts in its own folder, as it does in JupyterLab.
    return Kernel(
        cwd=Path(location).parent if Path(location).is_file() else Path.cwd(), environment=environment
    )


def _execute(cell: Cell, notebook: NotebookNode, kernel: Kernel) -> Ending:
    asked = cell.parameters
    injected = {key: value for key, value in asked.shown().items() if key not in RUNNER_KEYS}
    # An axis at its default must still replace the value in the notebook's own cell.
    injected |= {
        key: value for key, value in cell.axes.items() if key in KEYS and key not in (*injected, *RUNNER_KEYS)
    }
    ending = execute(notebook, injected, kernel, timeout=asked.timeout)
    if asked.notebook is not None and ending.status in ("ok", "failed") and not ending.interrupted:
        kernel.finish()
    return ending


def _collect(
    cell: Cell, ending: Ending, stage: Path, *, batch: str, repeat: int
) -> tuple[Record, dict[str, bytes]]:
    """What the notebook left in its stage, if anything, as the run of this cell."""
    asked, status, error = cell.parameters, ending.status, ending.error
    if staged := find_runs(stage):
        record = staged[0].record
        files = {name: staged[0].read(name) for name in record.files}
    else:
        from kit.runs.environment import capture

        identity, created = new_identity()
        record = Record(
            experiment="",
            id=identity,
            created=created,
            status=status,
            engine=asked.engine,
            # This process has not loaded what the kernel was given.
            environment=capture() | {f"packages.{name}": None for name in libraries_of(asked.packages)},
        )
        files = {}
        if status == "ok":
            status, error = "failed", "the notebook recorded nothing: end it with kit.record(model, score=X)"
    record = msgspec.structs.replace(
        record,
        experiment=asked.experiment,
        status=status,
        error=error and locations.without_credentials(error),
        seconds=round(ending.seconds, 3),
        tags=scrubbed(record.tags | asked.tags),
        code=code_digest(ending.notebook) if asked.notebook else None,
        batch=batch,
        cell=scrubbed(cell.axes),
        repeat=repeat,
        parameters=record.parameters | asked.shown(),
    )
    return record, files | {NOTEBOOK_FILE: storable(ending.notebook)}


def _label(cell: Cell, repeat: int | None = None) -> str:
    words = [f"{key}={value}" for key, value in scrubbed(cell.axes).items()]
    if repeat is not None:
        words.insert(0, cell.parameters.experiment)
        if cell.parameters.repeats > 1:
            words.append(f"repeat {repeat + 1}")
    return " ".join(words)
