"""Seeds on the workers of a Dask scheduler. Trials run in other processes, so none can harm a worker."""

from __future__ import annotations

import secrets
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from distributed import Client, Future, get_worker
from distributed.core import Status
from distributed.worker import thread_state  # type: ignore[attr-defined]

from kit.errors import KitError
from kit.execute.dispatch.dask_worker import before_nanny
from kit.execute.dispatch.scheduler import WORKER_WAIT
from kit.execute.sweep.pool import LocalPool
from kit.execute.sweep.protocol import Batch, Check
from kit.execute.sweep.runners import Stop, Stopped

IDLE_SECONDS = 30  # after which a worker takes it that the client is gone
_pools: dict[str, LocalPool] = {}  # in a worker, by sweep
_timers: dict[str, threading.Timer] = {}
_lock = threading.Lock()


class DaskPool:
    """Dask gives the batch of a lost worker to another."""

    def __init__(self, client: Client, check: Check, *, jobs: int) -> None:
        self._client, self._check, self._sweep = client, check, secrets.token_hex(8)
        self._failed_on: dict[int, str] = {}
        self.size = sum(min(jobs, threads) for threads in client.nthreads().values()) or 1

    def run(self, seeds: Sequence[int], stop: Stop, *, fresh: bool = False) -> Batch:
        # A replay belongs on the machine where the seed failed.
        place = self._failed_on.get(seeds[0])
        future = self._client.submit(
            _work,
            self._sweep,
            msgspec.msgpack.encode((self._check, list(seeds))),
            fresh,
            key=f"reprokit-{secrets.token_hex(8)}",
            **({"workers": [place], "allow_other_workers": True} if place else {}),
        )
        try:
            address, encoded = self._result(future, stop)
        finally:
            future.release()
        batch = msgspec.msgpack.decode(encoded, type=Batch)
        self._failed_on |= {trial.seed: address for trial in batch.trials if trial.outcome != "pass"}
        return batch

    def rest(self) -> None:
        with suppress(Exception):  # a worker that does not hear of it ends them once they are idle
            self._client.run(_rest, self._sweep, on_error="ignore", callback_timeout=IDLE_SECONDS)

    def _result(self, future: Future[tuple[str, bytes]], stop: Stop) -> tuple[str, bytes]:
        seen = time.monotonic()
        try:
            while not stop():
                with suppress(TimeoutError):
                    return future.result(timeout=1)
                if self._client.nthreads(callback_timeout=WORKER_WAIT):
                    seen = time.monotonic()
                elif time.monotonic() - seen > WORKER_WAIT:
                    raise KitError("every worker was lost: start some, and go on with --resume")
        except KitError:
            raise
        except Exception as error:
            raise KitError(
                f"the cluster could not run the seeds ({type(error).__name__}: {error}). "
                "Its workers need this release of reprokit. Go on with --resume"
            ) from None
        raise Stopped


def _work(sweep: str, order: bytes, fresh: bool) -> tuple[str, bytes]:
    worker, key = get_worker(), thread_state.key
    check, seeds = msgspec.msgpack.decode(order, type=tuple[Check, list[int]])

    def stop() -> bool:
        state = worker.state.tasks.get(key)
        return state is None or state.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    if not Path(check.folder).is_dir():
        if check.command:
            raise KitError(
                f"the worker {worker.address} lacks {check.folder}: give --folder one that all have"
            )
        check = msgspec.structs.replace(check, folder=worker.local_directory or tempfile.gettempdir())
    with _lock:
        pool = _pools.get(sweep) or LocalPool(check, size=1, variables=before_nanny(worker))
        _pools[sweep] = pool
    try:
        return worker.address, msgspec.msgpack.encode(pool.run(seeds, stop, fresh=fresh))
    finally:
        _rest_when_idle(sweep, pool)


def _rest_when_idle(sweep: str, pool: LocalPool) -> None:
    with _lock:
        if sweep in _timers:
            _timers[sweep].cancel()
        _pools[sweep] = pool
        _timers[sweep] = timer = threading.Timer(IDLE_SECONDS, _rest, [sweep])
        timer.daemon = True
        timer.start()


def _rest(sweep: str) -> None:
    with _lock:
        pool, timer = _pools.pop(sweep, None), _timers.pop(sweep, None)
    if timer:
        timer.cancel()
    if pool:
        pool.rest()
