"""Tasks on the workers of a Dask scheduler. The client deals them out, and stores what comes back."""

from __future__ import annotations

import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kit.errors import KitError
from kit.execute.dispatch import dask_worker
from kit.execute.dispatch.base import POLL_SECONDS, Dispatcher, Host
from kit.execute.dispatch.scheduler import WORKER_WAIT
from kit.execute.kernel.outcome import Outcome, not_run
from kit.execute.matrix import Cell
from kit.execute.tasks import Task
from kit.runs.record import Status
from kit.text import count

if TYPE_CHECKING:
    from distributed import Client, Future

INTERRUPT_WAIT = 20  # seconds
MOST_LOSSES = 3  # for one task, which may be what kills its workers


@dataclass(frozen=True, repr=False)
class _Running:
    task: Task
    host: Host
    future: Future[Outcome]


class DaskDispatcher(Dispatcher):
    """Each task is tied to one worker, so that Dask never moves it to another by itself."""

    def __init__(self, client: Client, cells: Sequence[Cell], *, jobs: int) -> None:
        super().__init__()
        self._client, self._jobs = client, jobs
        self._packages = list(dict.fromkeys(cell.parameters.packages for cell in cells))
        self._present: dict[str, int] = {}  # how many tasks each takes at once
        self._hosts: dict[str, Host] = {}  # the lost ones too
        self._unusable: dict[str, str] = {}
        self._last_seen: dict[str, float] = {}
        self._running: dict[int, _Running] = {}
        self._losses: Counter[int] = Counter()
        self._interrupting, self._fetch_seconds = False, 10
        self._update_workers()
        for address, reason in self._unusable.items():
            raise KitError(f"the worker {address} cannot run reprokit ({reason}): install this release there")

    def hosts(self, task: Task) -> list[Host]:
        return [
            host
            for address, host in self._hosts.items()
            if task.worker in (None, address) and (host.has_gpu or not task.needs_gpu)
        ]

    def advance(self, began: Callable[[int, str], None]) -> None:
        self._harvest()
        load = Counter(running.host.address for running in self._running.values())
        # GPU tasks choose first, as fewer workers can take them.
        for number, task in sorted(self.waiting.items(), key=lambda item: (not item[1].needs_gpu, item[0])):
            fit = [host for host in self.hosts(task) if host.address in self._present]
            if free := [host for host in fit if load[host.address] < self._present[str(host.address)]]:
                host = min(free, key=lambda host: (load[host.address], host.has_gpu))
                began(number, f" on {host.address}")
                self._submit(number, host)
                load[host.address] += 1
            elif not fit:
                self._without_worker(number, task)
        if not self.finished:
            time.sleep(POLL_SECONDS)

    def interrupt(self) -> None:
        self._interrupting = True
        keys = [running.future.key for running in self._running.values()]
        deadline = time.monotonic() + INTERRUPT_WAIT
        with suppress(Exception):  # the workers end them anyway once this client is gone
            self._client.run(dask_worker.interrupt, keys, on_error="ignore", callback_timeout=INTERRUPT_WAIT)
            while self._running and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                self._harvest()

    def _update_workers(self) -> None:
        """Learn which workers there are now."""
        try:
            threads = self._client.nthreads(callback_timeout=WORKER_WAIT)
            new = sorted(threads.keys() - self._hosts.keys() - self._unusable.keys())
            answers = (
                self._client.run(dask_worker.describe, self._packages, workers=new, on_error="return")
                if new
                else {}
            )
        except Exception:
            raise KitError("the scheduler went away. Finished runs are stored: go on with --resume") from None
        for address, answer in sorted(answers.items()):
            if isinstance(answer, Host):
                self._hosts[address] = answer
            else:
                self._unusable[address] = f"{type(answer).__name__}: {answer}"
        self._present = {address: min(self._jobs, threads[address]) for address in threads}
        self._last_seen |= dict.fromkeys(threads, time.monotonic())

    def _submit(self, number: int, host: Host) -> None:
        task, key = self.waiting[number], f"reprokit-{secrets.token_hex(8)}"
        future = self._client.submit(dask_worker.work, task, key=key, workers=[host.address])
        self._running[number] = _Running(task, host, future)
        del self.waiting[number]

    def _harvest(self) -> None:
        self._update_workers()
        for number, running in list(self._running.items()):
            future, outcome, detail = running.future, None, ""
            here = running.host.address in self._present
            if here and future.status in ("pending", "lost"):
                continue
            try:
                outcome = future.result(timeout=self._fetch_seconds) if here else None
            except TimeoutError:
                self._fetch_seconds *= 2  # its worker has just gone, or the run is large
                continue
            except Exception as error:  # Dask's own, as `work` raises nothing
                detail = f" ({type(error).__name__}: {error})"
            if outcome and (self._interrupting or not outcome.interrupted):
                self.finished[number] = outcome, running.host
            else:
                future.cancel()
                self._lost(number, running, detail)
            del self._running[number]

    def _lost(self, number: int, running: _Running, detail: str) -> None:
        self._losses[number] += 1
        if running.task.worker is None and self._losses[number] < MOST_LOSSES:
            self.waiting[number] = running.task
        else:
            earlier = "" if running.task.worker else f", as were {MOST_LOSSES - 1} before it"
            reason = f"the worker {running.host.address} was lost during this run{detail}{earlier}"
            self._give_up(number, running.task, "crashed", reason, running.host)

    def _without_worker(self, number: int, task: Task) -> None:
        lost = self.hosts(task)
        if not lost:
            workers = count(len(self._hosts), "worker")
            reason = f"device is cuda, but the scheduler has no GPU among its {workers}"
            self._give_up(number, task, "failed", reason, None)
        elif task.worker:
            self._give_up(
                number, task, "crashed", f"the worker {task.worker} was lost before this run", lost[0]
            )
        elif time.monotonic() - max(self._last_seen[str(host.address)] for host in lost) > WORKER_WAIT:
            reason = f"every worker that could run it was lost, and none came within {WORKER_WAIT} s"
            self._give_up(number, task, "crashed", reason, None)

    def _give_up(self, number: int, task: Task, status: Status, reason: str, host: Host | None) -> None:
        self.finished[number] = not_run(task, status, reason, host.machine if host else {}), host
        self.waiting.pop(number, None)
