"""A Dask cluster of one run's own: worker processes on loopback, gone when the run is."""

from __future__ import annotations

import logging
import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster, Security

HOST = "127.0.0.1"
_JOIN_SECONDS = 60
_SETTINGS = {
    # Dask serves HTTP even without a dashboard. Leave it nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A task that moves, or runs again, would train on other rows than those on record.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.allowed-failures": 0,
    "distributed.nanny.pre-spawn-environ": {},  # it would hold OpenMP to one thread
}


class _QuietlyClosing(Security):
    """TLS that takes a closed connection for its end.

    Dask hangs up without TLS's farewell. OpenSSL 3 calls that an error, and Python can leave the error on the
    thread's queue, where it breaks the next healthy stream that is read. Dask's messages carry their length,
    so one that is cut short is still noticed.
    """

    def _get_tls_context(self, tls: Any, purpose: Any) -> ssl.SSLContext:
        context = super()._get_tls_context(tls, purpose)
        context.options |= getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)  # OpenSSL 1 ignores it by itself
        return context


@contextmanager
def local_cluster(workers: int, threads: int) -> Iterator[Client]:
    """The workers are named 0, 1..."""
    with ExitStack() as started:
        started.callback(_restore, dict(os.environ))
        folder = started.enter_context(tempfile.TemporaryDirectory(prefix="reprokit-dask-"))
        started.enter_context(dask.config.set({**_SETTINGS, "temporary-directory": folder}))
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            processes=True,
            host=HOST,
            security=_QuietlyClosing.temporary(),  # or any user of this machine could run code on it
            dashboard_address=f"{HOST}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # so that no rows are spilled to disk
            silence_logs=logging.CRITICAL + 1,  # a failed task is logged with its arguments: the rows
        )
        client = started.enter_context(Client(started.enter_context(cluster)))
        client.wait_for_workers(workers, timeout=_JOIN_SECONDS)
        yield client


def _restore(variables: dict[str, str]) -> None:
    """Dask sets its workers' variables in this process, where the run would record them."""
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
