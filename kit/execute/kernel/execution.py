"""Executing one notebook with papermill, and telling how it really ended."""

from __future__ import annotations

import asyncio
import copy
import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_core.utils import ensure_event_loop

from kit.execute.kernel.process import Kernel
from kit.execute.kernel.withholding import error_text
from kit.runs.record import Status

if TYPE_CHECKING:
    from nbformat import NotebookNode

_WATCH_EVERY = 0.05  # seconds


@dataclass(frozen=True)
class Ending:
    status: Status
    error: str | None
    notebook: NotebookNode  # as far as it got
    seconds: float
    interrupted: bool = False


def execute(
    notebook: NotebookNode,
    parameters: Mapping[str, Any],
    kernel: Kernel,
    *,
    timeout: float | None,
    should_stop: Callable[[], bool],
) -> Ending:
    """papermill calls a notebook completed after a dead kernel or `sys.exit`, so its metadata is not read."""
    execution = _Execution(notebook, parameters, kernel)
    status: Status = "ok"
    error, interrupted = None, False
    # papermill limits only single cells, and cannot be stopped. So it gets a thread, and this one watches.
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(execution.run)
        while error is None and not wait([running], _WATCH_EVERY).done:
            if should_stop():
                status, error, interrupted = "failed", execution.stop("the run was interrupted"), True
            elif timeout is not None and execution.seconds > timeout:
                status, error = "timeout", execution.stop(f"the time limit of {timeout:g} s ran out")
    if error is None:
        status, error = execution.outcome(running.exception())
    return Ending(status, error, execution.notebook, execution.seconds, interrupted)


class _Execution:
    def __init__(self, notebook: NotebookNode, parameters: Mapping[str, Any], kernel: Kernel) -> None:
        from papermill.engines import NotebookExecutionManager
        from papermill.parameterize import parameterize_notebook

        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        notebook = copy.deepcopy(notebook)  # papermill writes into it, and other runs share it
        self.notebook = parameterize_notebook(notebook, parameters, kernel_name="python3", language="python")
        # NaN among the parameters would make the notebook invalid JSON, and the injected cell has them all.
        self.notebook.metadata.papermill.parameters = {}
        self._began: float | None = None
        self._kernel = kernel
        self._manager = NotebookExecutionManager(self.notebook, progress_bar=False, autosave_cell_every=0)
        self._cell = 0

    @property
    def seconds(self) -> float:
        """Since the kernel was ready for the first cell."""
        return 0.0 if self._began is None else time.monotonic() - self._began

    def run(self) -> None:
        from papermill.clientwrap import PapermillNotebookClient

        client = PapermillNotebookClient(
            self._manager,
            km=self._kernel.manager,
            log=logging.getLogger("papermill"),
            startup_timeout=300,
            iopub_timeout=60,
            store_widget_state=False,
            on_notebook_start=self._begin,
            on_cell_execute=self._entered,
        )
        self._manager.notebook_start()
        try:
            client.execute()
        finally:
            if client.kc is not None:
                client.kc.stop_channels()
            _close_event_loop()

    def stop(self, reason: str) -> str:
        message = self._placed(reason)
        self._kernel.kill()
        return message

    def outcome(self, raised: BaseException | None) -> tuple[Status, str | None]:
        from nbclient.exceptions import DeadKernelError

        for cell in self.notebook.cells:
            if cell.metadata.papermill.status == self._manager.FAILED:
                errors = [output for output in cell.outputs if output.output_type == "error"]
                if not errors:
                    return "failed", f"an error in {self._where()}"
                name, text = errors[-1].ename, error_text(errors[-1], cell, self.notebook)
                if name == "SystemExit":
                    return "failed", f"the notebook called sys.exit({text}) in {self._where()}"
                return "failed", text if name == "KitError" else f"{name} in {self._where()}: {text}"
        if raised is None:
            return "ok", None
        if not self._cell and not isinstance(raised, DeadKernelError):
            return "crashed", f"the kernel did not start: {self._kernel.last_words() or raised}"
        return "crashed", self._placed(f"the kernel died ({self._kernel.cause_of_death()})")

    def _begin(self, notebook: NotebookNode) -> None:
        self._began = time.monotonic()

    def _entered(self, cell: NotebookNode, cell_index: int) -> None:
        self._cell = cell_index + 1

    def _where(self) -> str:
        return f"cell {self._cell}" if self._cell else "the kernel's start"

    def _placed(self, reason: str) -> str:
        from ipykernel.compiler import get_file_name

        # The kernel runs each cell from a file that it names after the cell's source.
        cells = {Path(get_file_name(cell.source)).name: at for at, cell in enumerate(self.notebook.cells, 1)}
        lines: list[str] = []
        for file, place in self._kernel.stack() if self._cell else ():
            if (number := cells.get(Path(file).name)) or lines:  # what lies outside the cell is the kernel's
                lines.append(f"\n  {f'cell {number}' if number else file}, {place}")
        return f"{reason} in {self._where()}" + (f", at:{''.join(lines)}" if lines else "")


def _close_event_loop() -> None:
    """nbclient leaves one in the thread that called it, with tasks pending if the kernel died."""
    loop = ensure_event_loop()
    if pending := asyncio.all_tasks(loop):
        for task in pending:
            task.cancel()
        loop.run_until_complete(asyncio.gather(*pending, return_exceptions=True))
    loop.close()
