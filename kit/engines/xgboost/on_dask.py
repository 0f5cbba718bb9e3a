"""Training with `xgboost.dask`. Partitions are even blocks of consecutive rows, dealt out in turn."""

from __future__ import annotations

import importlib.util
import itertools
from typing import TYPE_CHECKING, Any

import xgboost

from kit.engines.base import Job
from kit.engines.frames import Inputs
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.runs.environment import openmp_threads
from kit.runs.fingerprint import fingerprint
from kit.text import count

if TYPE_CHECKING:
    from distributed import Client

_LOST = "a Dask worker died, as when memory runs out"


def is_wanted(asked: Parameters) -> bool:
    return bool(asked.workers or asked.partitions)


def check(job: Job, asked: Parameters) -> None:
    workers, partitions = _sizes(asked)
    if asked.device not in (None, "cpu"):
        raise KitError("workers train on the CPU only: leave out device, or workers and partitions")
    if asked.params.get("tree_method") == "exact":
        raise KitError("XGBoost cannot spread params.tree_method exact over workers: use hist or approx")
    if partitions < workers:
        raise KitError(f"{count(partitions, 'partition')} would leave some of {workers} workers without rows")
    for role, rows in (("training", job.train), ("validation", job.valid)):
        if rows and len(rows.table) < partitions:
            raise KitError(f"{count(len(rows.table), f'{role} row')} cannot fill {partitions} partitions")
    if not hasattr(xgboost.collective, "Config"):
        raise KitError(f"workers and partitions need XGBoost 3.0 or newer, not {xgboost.__version__}")
    if not all(map(importlib.util.find_spec, ("distributed", "cryptography"))):
        raise KitError("workers and partitions need Dask: run pip install distributed cryptography")


def layout(job: Job) -> dict[str, Any]:
    """What `training.cluster` holds."""
    asked = job.parameters
    if not is_wanted(asked):
        return {}
    workers, partitions = _sizes(asked)
    table = job.train.table.select([*job.features, *filter(None, [asked.target, asked.weight, asked.offset])])
    parts = [fingerprint(table[block]) for block in _blocks(len(table), partitions)]
    return {
        "workers": workers,
        "partitions": partitions,
        "partition_rows": [part.rows for part in parts],
        "partition_fingerprints": [part.row_set[:16] for part in parts],
        "partition_workers": [place % workers for place in range(partitions)],
    }


def fit(
    asked: Parameters, params: dict[str, Any], inputs: dict[str, Inputs], missing: float, how: dict[str, Any]
) -> tuple[xgboost.Booster, dict[str, Any]]:
    """The booster and its history. `how` holds further arguments of `train`."""
    from distributed import KilledWorker
    from xgboost import dask

    from kit.engines.local_dask import HOST, local_cluster

    workers, _ = _sizes(asked)
    with local_cluster(workers, asked.threads or max(1, (openmp_threads() or 1) // workers)) as client:
        matrices = {role: _dealt(client, rows, asked, missing) for role, rows in inputs.items()}
        evals = [(matrix, role) for role, matrix in matrices.items()]
        tracker = xgboost.collective.Config(tracker_host_ip=HOST)  # by default it takes the machine's address
        try:
            result = dask.train(client, params, matrices["train"], evals=evals, coll_cfg=tracker, **how)
        except KilledWorker:
            raise KitError(_LOST) from None
    return result["booster"], result["history"]


def _sizes(asked: Parameters) -> tuple[int, int]:
    workers = asked.workers or 1
    return workers, asked.partitions or workers


def _blocks(rows: int, partitions: int) -> list[slice]:
    cuts = [rows * place // partitions for place in range(partitions + 1)]
    return list(itertools.starmap(slice, itertools.pairwise(cuts)))


def _dealt(client: Client, rows: Inputs, asked: Parameters, missing: float) -> Any:
    """Left alone, Dask puts partitions wherever there is room, and the model changes from run to run."""
    import dask.array
    from xgboost.dask import DaskDMatrix

    workers, partitions = _sizes(asked)
    # XGBoost ranks its workers by their names as text.
    names = client.run(lambda dask_worker: f"{dask_worker.name}]")
    ranked = sorted(names, key=names.__getitem__)
    if len(ranked) != workers:
        raise KitError(_LOST)
    columns = {"data": rows.features, "label": rows.label, "weight": rows.weight, "base_margin": rows.offset}
    # The constructor cannot be told where partitions go. It gets a blank row, and then its map is replaced.
    blank = dask.array.zeros((1, rows.features.shape[1]))
    matrix = DaskDMatrix(client, blank, missing=missing, enable_categorical=True)
    matrix.worker_map = {address: [] for address in ranked}
    for address, block in zip(itertools.cycle(ranked), _blocks(len(rows.features), partitions)):
        part = {name: values[block] for name, values in columns.items() if values is not None}
        matrix.worker_map[address] += client.scatter([part], workers=[address], hash=False)
    return matrix
