"""A job's parameters as XGBoost takes them."""

from __future__ import annotations

import math
import re
from typing import Any

from kit.engines.base import Job
from kit.engines.boosters import suited
from kit.engines.parameters import Parameters
from kit.engines.xgboost.config import ALIASES
from kit.errors import KitError

_MAIN_NAMES = {
    **ALIASES,
    **dict.fromkeys(("seed", "random_state"), "seed"),
    **dict.fromkeys(("nthread", "n_jobs"), "threads"),
    **dict.fromkeys(("n_estimators", "num_boost_round", "num_round"), "rounds"),
    "early_stopping_rounds": "early_stopping",
    "device": "device",
}
_RETIRED = {
    "gpu_id": "write device: cuda, or cuda:1 for the second GPU",
    "predictor": "device: cuda or cpu now decides where it predicts",
}


def resolve(parameters: Parameters) -> Parameters:
    return parameters.respelled(_MAIN_NAMES)


def settings(job: Job) -> tuple[Parameters, dict[str, Any]]:
    """The job's parameters, resolved, and what to hand to XGBoost."""
    asked = resolve(job.parameters)
    asked.check_cluster_keys("XGBoost", "workers", "partitions")
    asked.check_early_stopping()
    params = {name: value for name, value in asked.params.items() if name != "missing"}
    if "gpu_hist" in (params.get("tree_method"), str(params.get("updater")).removeprefix("grow_")):
        raise KitError("gpu_hist is gone from XGBoost: write device: cuda, with params.tree_method: hist")
    if params.get("booster") == "gblinear":
        raise KitError("gblinear has no trees to compare: use the gbtree booster")
    for name, value in params.items():
        if name in _RETIRED:
            raise KitError(f"params.{name} is gone from XGBoost: {_RETIRED[name]}")
        if re.fullmatch(r"-?\d+,\d+", str(value)):  # XGBoost's own message would not name the parameter
            raise KitError(f"params.{name} is {value}: write it with a decimal point")
    if isinstance(params.get("monotone_constraints"), list):  # YAML has no tuples
        params["monotone_constraints"] = tuple(params["monotone_constraints"])

    if job.classes:
        params.setdefault("objective", "binary:logistic" if len(job.classes) == 2 else "multi:softprob")
    objective = str(params.get("objective"))
    params = suited(job, params, binary=objective == "binary:logistic", multiclass=objective[:6] == "multi:")
    pinned = {"seed": asked.seed, "nthread": asked.threads, "device": asked.device}
    return asked, params | {name: value for name, value in pinned.items() if value is not None}


def missing_value(job: Job) -> float:
    value = job.parameters.params.get("missing", math.nan)
    if not isinstance(value, int | float):
        raise KitError(f"params.missing must be a number, not {value!r}")
    return float(value)
