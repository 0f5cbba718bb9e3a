"""A job's parameters as LightGBM takes them. What it would ignore or override is refused."""

from __future__ import annotations

from typing import Any

from kit.engines.base import Job
from kit.engines.boosters import suited, unknown_parameter
from kit.engines.lightgbm.config import spellings
from kit.engines.parameters import Parameters
from kit.errors import KitError

_SHARED_KEYS = {
    "num_threads": "threads",
    "num_iterations": "rounds",
    "early_stopping_round": "early_stopping",
    "device_type": "device",
}
# These serve LightGBM's own command line, or files that it reads itself.
_FOR_FILES = {
    "data": "data",
    "valid": "valid",
    "task": "task",
    "label_column": "target",
    "weight_column": "weight",
    "ignore_column": "exclude",
}
_MULTICLASS = ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr")


def resolve(parameters: Parameters) -> Parameters:
    return parameters.respelled({name: _SHARED_KEYS.get(main, main) for name, main in spellings().items()})


def settings(job: Job) -> tuple[Parameters, dict[str, Any]]:
    """The job's parameters, resolved, and what to hand to LightGBM."""
    asked, known = resolve(job.parameters), list(spellings())
    asked.check_cluster_keys("LightGBM")
    asked.check_early_stopping()
    params = dict(asked.params)
    for name in params:
        if name not in known:
            raise unknown_parameter("LightGBM", name, known)
        if name in _FOR_FILES:
            raise KitError(f"LightGBM would ignore params.{name}: set {_FOR_FILES[name]} instead")
    if params.get("linear_tree"):
        raise KitError("the kit cannot compare linear trees: leave params.linear_tree out")
    if params.get("boosting") == "dart" and asked.early_stopping:
        raise KitError("LightGBM would ignore early_stopping with DART: leave one of them out")
    if asked.seed is not None and not -(2**31) <= asked.seed < 2**31:
        raise KitError("LightGBM takes a seed of 32 bits: use one below 2147483648")

    classes = len(job.classes or ())
    objective = params.setdefault("objective", {0: "regression", 2: "binary"}.get(classes, "multiclass"))
    params = suited(job, params, binary=objective == "binary", multiclass=objective in _MULTICLASS)

    device, _, number = (asked.device or "").partition(":")
    pinned = {
        "seed": asked.seed,
        "num_threads": asked.threads,
        "device_type": device,
        "gpu_device_id": number,
    }
    params |= {name: value for name, value in pinned.items() if value not in (None, "")}
    return asked, {"verbosity": -1} | params
