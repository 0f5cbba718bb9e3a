"""Dealing seeds out to runners, and the runners of this machine."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Protocol

from kit.execute.packages.install import kernel_variables
from kit.execute.sweep.process import POLL
from kit.execute.sweep.protocol import Batch, Check
from kit.execute.sweep.runners import CommandRunner, FunctionRunner, Stop, Variables

LARGEST_BATCH = 4096
_MOST_UNREAD = 16  # batches for each runner, so that memory stays flat

Runner = CommandRunner | FunctionRunner


class Pool(Protocol):
    size: int  # how many batches it takes at once

    def run(self, seeds: Sequence[int], stop: Stop, *, fresh: bool = False) -> Batch:
        """From any thread. With `fresh`, in a process that has run nothing else."""

    def rest(self) -> None:
        """End the processes that wait for work."""


class LocalPool:
    def __init__(
        self, check: Check, *, size: int, echo: bool = False, variables: Variables | None = None
    ) -> None:
        self.size = size
        self._check, self._echo = check, echo
        self._variables = {**(variables or {}), **kernel_variables(check.packages)}
        self._idle: list[Runner] = []

    def run(self, seeds: Sequence[int], stop: Stop, *, fresh: bool = False) -> Batch:
        kind = CommandRunner if self._check.command else FunctionRunner
        runner = None if fresh else self._take()
        runner = runner or kind(self._check, self._variables, echo=self._echo and not fresh)
        batch = runner.run(seeds, stop)
        if fresh:
            runner.close()
        else:
            self._idle.append(runner)
        return batch

    def rest(self) -> None:
        while runner := self._take():
            runner.close()

    def _take(self) -> Runner | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None


@contextmanager
def threads(size: int) -> Iterator[tuple[ThreadPoolExecutor, Stop]]:
    """On leaving, whatever still runs is stopped and waited for."""
    stopping = threading.Event()
    with ThreadPoolExecutor(size) as executor:
        try:
            yield executor, stopping.is_set
        finally:
            stopping.set()


@contextmanager
def dealt(
    pool: Pool, seeds: Iterator[int], keep: Callable[[Batch], None], *, spare: int
) -> Iterator[Iterator[Batch]]:
    """Starts the trials, and gives their batches. `keep` gets each first, so that an interruption loses none.

    `spare` more runners join once a batch is light, as such trials cannot get in each other's way.
    """
    lock, unread = threading.Lock(), deque[Batch]()
    most = pool.size + spare

    def work() -> None:
        held: list[int] = []
        size = 1
        while not stop():
            with lock:
                held += islice(seeds, max(size - len(held), 0))
            if not held:
                return
            batch = pool.run(held, stop)
            with lock:
                keep(batch)
            unread.append(batch)
            while len(unread) > _MOST_UNREAD * most and not stop():
                time.sleep(POLL)
            done = len(batch.trials)
            size = min(2 * done if done == len(held) else max(done, 1), LARGEST_BATCH)
            del held[:done]

    def batches(running: set[Future[None]], spare: int) -> Iterator[Batch]:
        # Polled: woken by each batch, this thread would take the GIL just as a runner has the next to send.
        while running:
            ended, running = wait(running, timeout=POLL, return_when=FIRST_EXCEPTION)
            for each in ended:
                each.result()
            while unread:
                yield (batch := unread.popleft())
                if batch.light and spare:
                    running, spare = running | start(spare), 0

    def start(runners: int) -> set[Future[None]]:
        return {executor.submit(work) for _ in range(runners)}

    with threads(most) as (executor, stop):
        yield batches(start(pool.size), spare)
