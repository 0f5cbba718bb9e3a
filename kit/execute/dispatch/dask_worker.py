"""What runs inside a Dask worker. It trains in a kernel, and hands the run back instead of storing it."""

from __future__ import annotations

import asyncio
import dataclasses
import os
from collections.abc import Sequence
from contextlib import suppress

import papermill  # noqa: F401  # here, so that no two threads import it at once
import psutil
from distributed import Worker, get_worker
from distributed.core import Status

from kit.execute.dispatch.base import Host, this_host
from kit.execute.kernel.outcome import Outcome, not_run, run_task, start_kernel
from kit.execute.tasks import Task

# What Dask's nanny puts in a worker's environment unless it is told otherwise.
_NANNY_DEFAULTS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "6640",
    "MALLOC_TRIM_THRESHOLD_": "65536",
}
_interrupted: set[str] = set()


async def describe(packages: Sequence[str | None], dask_worker: Worker) -> Host:
    host = await asyncio.to_thread(this_host, packages)
    declared = dask_worker.state.total_resources.get("GPU")
    has_gpu = host.has_gpu if declared is None else declared > 0
    return dataclasses.replace(host, has_gpu=has_gpu, address=dask_worker.address)


def interrupt(keys: Sequence[str]) -> None:
    _interrupted.update(keys)


def work(task: Task) -> Outcome:
    worker = get_worker()
    key = worker.get_current_task()

    def should_stop() -> bool:
        state = worker.state.tasks.get(key)
        abandoned = state is None or state.state == "cancelled"  # as when the client is killed
        return abandoned or key in _interrupted or worker.status in (Status.closing, Status.closed)

    try:
        return run_task(task, start_kernel(task.cell, variables=before_nanny(worker)), should_stop)
    except Exception as error:  # or Dask would log it, with any credentials in it
        return not_run(task, "failed", f"the worker could not run it: {error}", this_host([]).machine)
    finally:
        _interrupted.discard(key)


def before_nanny(worker: Worker) -> dict[str, str | None]:
    """Each variable that the nanny set, as the nanny itself was started with it."""
    if not worker.nanny:
        return {}
    original: dict[str, str] = {}
    with suppress(psutil.Error):
        original = psutil.Process(os.getppid()).environ()
    return {
        name: original.get(name) for name, value in _NANNY_DEFAULTS.items() if os.environ.get(name) == value
    }
