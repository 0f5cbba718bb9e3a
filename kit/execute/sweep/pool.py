"""Dealing seeds out to runners, and the runners of this machine."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Protocol

from kit.checks.seeds.protocol import Batch, Check
from kit.execute.sweep.runners import Runner, Stop, Stopped

LARGEST_BATCH = 4096


class Pool(Protocol):
    size: int  # how many batches it takes at once

    def run(self, seeds: Sequence[int], stop: Stop, *, fresh: bool = False) -> Batch:
        """From any thread. With `fresh`, in a process that has run nothing else."""

    def rest(self) -> None:
        """End the processes that wait for work."""


class LocalPool:
    def __init__(
        self,
        check: Check,
        *,
        size: int,
        echo: bool = False,
        variables: Mapping[str, str | None] | None = None,
    ) -> None:
        self.size = size
        self._check, self._echo, self._variables = check, echo, variables or {}
        self._idle: list[Runner] = []

    def run(self, seeds: Sequence[int], stop: Stop, *, fresh: bool = False) -> Batch:
        runner = None if fresh else self._take()
        runner = runner or Runner(self._check, echo=self._echo and not fresh, variables=self._variables)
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


def batches(
    pool: Pool, seeds: Iterator[int], keep: Callable[[Batch], None], *, spare: int = 0
) -> Generator[Batch, None, None]:
    """Each as it is finished. `keep` gets it first, so that an interruption loses none.

    `spare` more runners join once a batch is light, as such trials cannot get in each other's way.
    """
    lock = threading.Lock()
    finished: queue.Queue[Batch | BaseException | None] = queue.Queue(4 * (pool.size + spare))

    def hand_over(item: Batch | BaseException | None, stop: Stop) -> None:
        while not stop():
            with suppress(queue.Full):
                return finished.put(item, timeout=0.1)

    def work(stop: Stop) -> None:
        held: list[int] = []
        size = 1
        try:
            while not stop():
                with lock:
                    held += islice(seeds, max(size - len(held), 0))
                if not held:
                    break
                batch = pool.run(held, stop)
                with lock:
                    keep(batch)
                hand_over(batch, stop)
                done = len(batch.trials)
                size = min(2 * done if done == len(held) > 0 else max(done, 1), LARGEST_BATCH)
                del held[:done]
            hand_over(None, stop)
        except Stopped:
            pass
        except BaseException as error:
            hand_over(error, stop)

    with threads(pool.size + spare) as (executor, stop):
        working = len([executor.submit(work, stop) for _ in range(pool.size)])
        while working:
            if (item := finished.get()) is None:
                working -= 1
            elif isinstance(item, BaseException):
                raise item
            else:
                while item.light and spare:
                    executor.submit(work, stop)
                    working, spare = working + 1, spare - 1
                yield item
