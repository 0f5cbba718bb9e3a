"""A Dask cluster of one run's own: worker processes on loopback, gone when the run is."""

from __future__ import annotations

import importlib.util
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from kit.errors import KitError

if TYPE_CHECKING:
    from distributed import Client

HOST = "127.0.0.1"
_STARTS = 5
_JOIN_LIMIT = 5  # seconds for workers whose processes are already up
_SETTINGS = {
    # Dask serves HTTP even without a dashboard. Leave it nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A task that moves, or runs again, would train on other rows than those on record.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.allowed-failures": 0,
    "distributed.nanny.pre-spawn-environ": {},  # it would hold OpenMP to one thread
}


def require_dask() -> None:
    if not all(map(importlib.util.find_spec, ("distributed", "cryptography"))):
        raise KitError("workers and partitions need Dask: run pip install distributed cryptography")


@contextmanager
def local_cluster(workers: int, threads: int) -> Iterator[Client]:
    """The workers are named 0, 1..."""
    import dask

    with ExitStack() as started:
        started.callback(_restore, dict(os.environ))
        folder = started.enter_context(tempfile.TemporaryDirectory(prefix="reprokit-dask-"))
        started.enter_context(dask.config.set({**_SETTINGS, "temporary-directory": folder}))
        yield _start(workers, threads, started)


def _start(workers: int, threads: int, started: ExitStack) -> Client:
    """Now and then a TLS stream is closed while the cluster forms, and Dask replaces no worker lost so."""
    from distributed import Client, LocalCluster

    for _ in range(_STARTS):
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            processes=True,
            host=HOST,
            security=True,  # without keys of its own, any user of this machine could run code on it
            dashboard_address=f"{HOST}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # so that no rows are spilled to disk
            silence_logs=logging.CRITICAL + 1,  # a failed task is logged with its arguments: the rows
        )
        with suppress(OSError), ExitStack() as attempt:
            client = attempt.enter_context(Client(attempt.enter_context(cluster)))
            client.wait_for_workers(workers, timeout=_JOIN_LIMIT)
            started.push(attempt.pop_all())
            return client
    raise KitError(f"Dask's workers did not all start, in {_STARTS} tries")


def _restore(variables: dict[str, str]) -> None:
    """Dask sets its workers' variables in this process, where the run would record them."""
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
