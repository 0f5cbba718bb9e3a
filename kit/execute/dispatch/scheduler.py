"""Connecting to a Dask scheduler that the user started."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kit.errors import KitError
from kit.locations import without_credentials

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
WORKER_WAIT = 60  # seconds without a worker that a task could go to


@contextmanager
def connected(scheduler: str) -> Iterator[Client]:
    """A client, once there is a worker. `scheduler` is an address or a scheduler file."""
    try:
        from distributed import Client
    except ImportError:
        raise KitError("--scheduler needs Dask: run pip install distributed") from None

    shown, file = without_credentials(scheduler), Path(scheduler).expanduser()
    deadline = time.monotonic() + CONNECT_SECONDS
    # A scheduler that has just been started writes its file a little later. Dask would wait for ever.
    while ":" not in scheduler and not file.is_file():
        if time.monotonic() > deadline:
            raise KitError(f"{shown} is no scheduler file, and no address such as tcp://HOST:8786")
        time.sleep(0.1)
    where = {"scheduler_file": str(file)} if file.is_file() else {"address": scheduler}
    # They log tracebacks of what is also raised, and Dask gives each its own level.
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise KitError(f"cannot reach the scheduler {shown}: {without_credentials(str(error))}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT)
        except TimeoutError:
            raise KitError(f"no worker joined the scheduler within {WORKER_WAIT} s: start some") from None
        yield client
