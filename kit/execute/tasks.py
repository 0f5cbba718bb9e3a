"""What there is to run: one task for each cell and repeat, all checked before any starts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from kit import locations
from kit.engines.parameters import RUNNER_KEYS, scrubbed
from kit.engines.table import entry, load_engine
from kit.errors import KitError
from kit.execute.matrix import Cell
from kit.execute.notebooks import check_reads, read_notebook
from kit.execute.packaged import packaged
from kit.execute.packages.pins import libraries_of
from kit.tables.builtin import is_builtin

if TYPE_CHECKING:
    import pyarrow as pa
    from nbformat import NotebookNode


@dataclass(frozen=True, repr=False)
class Task:
    cell: Cell
    repeat: int
    notebook: NotebookNode
    worker: str | None = None  # the address of the one worker that is to run it

    @property
    def label(self) -> str:
        asked = self.cell.parameters
        repeat = [f"repeat {self.repeat + 1}"] if asked.repeats > 1 else []
        return " ".join([asked.experiment, *_axes(self.cell), *repeat])

    @property
    def needs_gpu(self) -> bool:
        asked = self.cell.parameters
        devices = (asked.device, asked.params.get("device"), asked.params.get("device_type"))
        return any(str(device).startswith(("cuda", "gpu")) for device in devices)


def notebook_of(cell: Cell) -> str:
    asked = cell.parameters
    if asked.notebook is None and asked.engine is None:
        raise KitError("the parameters lack engine (xgboost, h2o or lightgbm), or a notebook of your own")
    return asked.notebook or str(packaged("notebooks") / entry(str(asked.engine)).notebook)


def data_of(cell: Cell) -> dict[str, str]:
    """The location in each role."""
    places = {role: getattr(cell.parameters, role) for role in ("data", "score", "valid")}
    return {role: place for role, place in places.items() if isinstance(place, str)}


def checked_tasks(cells: Sequence[Cell], load: Callable[..., pa.Table]) -> list[Task]:
    read, tasks = cache(read_notebook), []
    for cell in cells:
        location = notebook_of(cell)
        try:
            _check(cell, read(location), load)
        except KitError as error:
            where = f" (in the cell {' '.join(_axes(cell))})" if len(cells) > 1 else ""
            raise KitError(f"{error}{where}") from None
        tasks += [Task(cell, repeat, read(location)) for repeat in range(cell.parameters.repeats)]
    return tasks


def _check(cell: Cell, notebook: NotebookNode, load: Callable[..., pa.Table]) -> None:
    from kit.engines.job import load_job

    asked = cell.parameters
    if asked.notebook is not None:
        if "engine" in cell.axes:
            raise KitError("your own notebook would ignore the axis engine: make notebook the axis instead")
        keys = {axis.partition(".")[0] for axis in cell.axes} - {*RUNNER_KEYS, "experiment", "tags"}
        check_reads(notebook, asked.notebook, sorted(keys))
        # Only the kit's own notebooks are known to read the data as the kit does.
        for place in data_of(cell).values():
            if not is_builtin(place) and not locations.exists(place):
                raise KitError(f"{locations.without_credentials(place)} does not exist")
    elif asked.engine in libraries_of(asked.packages):
        load_job(asked, load=load)  # only the pinned release can judge its own parameters
    else:
        load_engine(str(asked.engine)).check(load_job(asked, load=load))


def _axes(cell: Cell) -> list[str]:
    return [f"{key}={value}" for key, value in scrubbed(cell.axes).items()]
