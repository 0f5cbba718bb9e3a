"""Tasks on this machine, one or several at a time. Each kernel gets this process's environment as it is."""

from __future__ import annotations

import importlib
import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from kit.execute.dispatch.base import POLL_SECONDS, Dispatcher, Host, this_host
from kit.execute.kernel.outcome import Outcome, run_task, start_kernel
from kit.execute.kernel.process import Kernel
from kit.execute.matrix import Cell
from kit.execute.packages.install import provide
from kit.execute.tasks import Task


class LocalDispatcher(Dispatcher):
    def __init__(self, cells: Sequence[Cell], *, jobs: int) -> None:
        super().__init__()
        packages = dict.fromkeys(cell.parameters.packages for cell in cells)
        for each in packages:
            provide(each)
        # The first kernel comes up while the cells are checked, and each next one during a run.
        self._ready: list[tuple[Cell, Kernel]] = [(cells[0], start_kernel(cells[0]))]
        self._host = this_host(packages)
        self._jobs, self._pool = jobs, ThreadPoolExecutor(jobs)
        self._running: dict[int, Future[Outcome]] = {}
        self._stop = threading.Event()

    def hosts(self, task: Task) -> list[Host]:
        return [self._host]

    def advance(self, began: Callable[[int, str], None]) -> None:
        room = self._jobs - len(self._running)
        coming = list(itertools.islice(self.waiting.items(), room + 1))
        if coming and self._ready and self._ready[0][0] is not coming[0][1].cell:
            self._ready.pop()[1].close()  # its cell turned out to be done already
        for _, task in coming[len(self._ready) :]:
            self._ready.append((task.cell, start_kernel(task.cell)))
        importlib.import_module("papermill")  # here, so that no two threads import it at once
        for number, task in coming[:room]:
            began(number, "")
            self._running[number] = self._pool.submit(
                run_task, task, self._ready.pop(0)[1], self._stop.is_set
            )
            del self.waiting[number]
        wait(self._running.values(), POLL_SECONDS, FIRST_COMPLETED)
        self._harvest()

    def interrupt(self) -> None:
        self._stop.set()
        try:
            wait(self._running.values())
        finally:
            self._harvest()

    def close(self) -> None:
        self._stop.set()
        for _, kernel in self._ready:
            kernel.close()
        self._pool.shutdown()

    def _harvest(self) -> None:
        for number, future in list(self._running.items()):
            if future.done():
                try:
                    self.finished[number] = future.result(), self._host
                finally:
                    del self._running[number]
