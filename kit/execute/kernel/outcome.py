"""Running one task in its kernel, and the run that comes of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from kit import locations
from kit.engines.parameters import KEYS, RUNNER_KEYS, scrubbed
from kit.engines.table import entry
from kit.execute.kernel.execution import Ending, execute
from kit.execute.kernel.process import Kernel
from kit.execute.kernel.withholding import storable
from kit.execute.matrix import Cell
from kit.execute.notebooks import code_digest
from kit.execute.packages.install import kernel_variables
from kit.execute.packages.pins import libraries_of
from kit.execute.tasks import Task, notebook_of
from kit.runs.record import NOTEBOOK_FILE, Record, Status
from kit.runs.store import find_runs, new_identity


@dataclass(frozen=True, repr=False)
class Outcome:
    """A run that is not stored yet."""

    record: Record
    files: dict[str, bytes]
    interrupted: bool = False


def start_kernel(cell: Cell, *, variables: Mapping[str, str | None] | None = None) -> Kernel:
    asked, location = cell.parameters, notebook_of(cell)
    environment = {**(variables or {}), **kernel_variables(asked.packages)}
    if asked.notebook is None:
        modules = [entry(str(asked.engine)).module, "kit.execute.steps"]
        return Kernel(cwd=Path.cwd(), environment=environment, modules=modules)
    # The user's notebook starts in its own folder, as it does in JupyterLab.
    return Kernel(
        cwd=Path(location).parent if Path(location).is_file() else Path.cwd(), environment=environment
    )


def run_task(task: Task, kernel: Kernel, should_stop: Callable[[], bool]) -> Outcome:
    """The kernel, and all that it started, is gone afterwards."""
    asked = task.cell.parameters
    try:
        ending = execute(
            task.notebook, _injected(task.cell), kernel, timeout=asked.timeout, should_stop=should_stop
        )
        if asked.notebook is not None and ending.status in ("ok", "failed") and not ending.interrupted:
            kernel.finish()
        return _collect(task, ending, kernel.stage)
    finally:
        kernel.close()


def not_run(task: Task, status: Status, error: str, environment: dict[str, Any]) -> Outcome:
    """For a task of which no notebook came back."""
    return Outcome(_labelled(_blank(task, environment), task, status, error), {})


def _injected(cell: Cell) -> dict[str, Any]:
    """URLs stay whole, as a query may choose the data. The stored notebook has them without credentials."""
    # An axis at its default must still replace the value in the notebook's own cell.
    axes = {key: value for key, value in cell.axes.items() if key in KEYS}
    return {
        key: list(value) if isinstance(value, tuple) else value  # papermill would make a tuple text
        for key, value in (axes | msgspec.to_builtins(cell.parameters)).items()
        if key not in (*RUNNER_KEYS, "tags")
    }


def _collect(task: Task, ending: Ending, stage: Path) -> Outcome:
    """What the notebook left in its stage, if anything, as the run of this task."""
    asked, status, error = task.cell.parameters, ending.status, ending.error
    if staged := find_runs(stage):
        record = staged[0].record
        files = {name: staged[0].read(name) for name in record.files}
    else:
        from kit.runs.environment import capture

        # This process has not loaded what the kernel was given.
        unknown = {f"packages.{name}": None for name in libraries_of(asked.packages)}
        record, files = _blank(task, capture() | unknown), {}
        if status == "ok":
            status, error = "failed", "the notebook recorded nothing: end it with kit.record(model, score=X)"
    record = msgspec.structs.replace(
        _labelled(record, task, status, error),
        seconds=round(ending.seconds, 3),
        code=code_digest(ending.notebook) if asked.notebook else None,
    )
    return Outcome(record, files | {NOTEBOOK_FILE: storable(ending.notebook)}, ending.interrupted)


def _blank(task: Task, environment: dict[str, Any]) -> Record:
    identity, created = new_identity()
    engine = task.cell.parameters.engine
    return Record(
        experiment="", id=identity, created=created, status="failed", engine=engine, environment=environment
    )


def _labelled(record: Record, task: Task, status: Status, error: str | None) -> Record:
    asked = task.cell.parameters
    return msgspec.structs.replace(
        record,
        experiment=asked.experiment,
        status=status,
        error=error and locations.without_credentials(error),
        tags=scrubbed(record.tags | asked.tags),
        cell=scrubbed(task.cell.axes),
        repeat=task.repeat,
        parameters=record.parameters | asked.shown(),
    )
