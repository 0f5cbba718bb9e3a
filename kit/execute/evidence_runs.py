"""Runs that the kit trains to judge something by."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from kit.errors import KitError
from kit.execute.experiment import Progress, run_cells
from kit.execute.matrix import Cell
from kit.locations import Location
from kit.runs.run import Run


def finished_runs(
    cells: Sequence[Cell], *, purpose: str, store: Location | None, started: Callable[[str], None]
) -> list[Run]:
    """They go to EXPERIMENT-PURPOSE, so that none becomes EXPERIMENT@latest. Raises if one fails."""

    def apart(cell: Cell) -> Cell:
        experiment = f"{cell.parameters.experiment[: 99 - len(purpose)]}-{purpose}"
        return replace(cell, parameters=msgspec.structs.replace(cell.parameters, experiment=experiment))

    def watch(progress: Progress) -> None:
        if progress.run is None:
            started(f"[{progress.number}/{progress.total}] {progress.label} ...")

    runs = run_cells(list(map(apart, cells)), store=store, progress=watch)
    for run in runs:
        if run.record.status != "ok":
            reason = run.record.reason
            raise KitError(f"{reason} (the run is stored as {run.path})")
    return runs
