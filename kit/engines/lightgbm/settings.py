"""A job's parameters as LightGBM takes them. What it would ignore or override is refused."""

from __future__ import annotations

from typing import Any

from kit.engines.base import Job
from kit.engines.boosters import check_objective, settled, unknown_parameter
from kit.engines.lightgbm.config import spellings
from kit.engines.parameters import Parameters
from kit.errors import KitError

_KEYS = {
    "seed": "seed",
    "threads": "num_threads",
    "rounds": "num_iterations",
    "early_stopping": "early_stopping_round",
    "device": "device_type",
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
    return parameters.respelled(spellings()).absorbing({key: [name] for key, name in _KEYS.items()})


def settings(job: Job) -> tuple[Parameters, dict[str, Any]]:
    """The parameters with LightGBM's spellings of the kit's keys taken in, and LightGBM's `params`."""
    job.parameters.check_cluster_keys("LightGBM")
    main_name = spellings()
    for name in job.parameters.params:
        if name not in main_name:
            raise unknown_parameter("LightGBM", name, list(main_name))
    aliases = {key: [alias for alias in main_name if main_name[alias] == name] for key, name in _KEYS.items()}
    asked = settled(job, aliases)

    params: dict[str, Any] = {}
    for name, value in asked.params.items():
        if main_name[name] in _FOR_FILES:
            raise KitError(f"LightGBM would ignore params.{name}: set {_FOR_FILES[main_name[name]]} instead")
        if params.setdefault(main_name[name], value) != value:
            raise KitError(f"params gives {main_name[name]} two values, once as {name}: keep one")
    if params.get("linear_tree"):
        raise KitError("the kit cannot compare linear trees: leave params.linear_tree out")
    if params.get("boosting") == "dart" and asked.early_stopping:
        raise KitError("LightGBM would ignore early_stopping with DART: leave one of them out")
    if asked.seed is not None and not -(2**31) <= asked.seed < 2**31:
        raise KitError("LightGBM takes a seed of 32 bits: use one below 2147483648")

    classes = len(job.classes or ())
    objective = params.setdefault("objective", {0: "regression", 2: "binary"}.get(classes, "multiclass"))
    check_objective(job, objective, binary=objective == "binary", multiclass=objective in _MULTICLASS)
    if objective in _MULTICLASS and params.setdefault("num_class", classes) != classes:
        raise KitError(f"params.num_class is {params['num_class']}, but there are {classes} labels")

    device, _, number = (asked.device or "").partition(":")
    pinned = {
        "seed": asked.seed,
        "num_threads": asked.threads,
        "device_type": device,
        "gpu_device_id": number,
    }
    params |= {name: value for name, value in pinned.items() if value not in (None, "")}
    return asked, {"verbosity": -1} | params
