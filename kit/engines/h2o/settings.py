"""From the kit's parameters to an H2O estimator. Nothing here needs a JVM."""

from __future__ import annotations

import inspect
from typing import Any

import msgspec

from kit.engines.h2o.jvm import REPRODUCIBLE
from kit.engines.h2o.parsing import LARGEST_UPLOAD
from kit.engines.parameters import Parameters, suggestion
from kit.errors import KitError

_MAIN_NAMES = {"ntrees": "rounds", "seed": "seed", "nthreads": "threads", "stopping_rounds": "early_stopping"}
_SET_AT_LAUNCH = {"threads": "-XX:ActiveProcessorCount", "nodes": "that many", "reproducible": REPRODUCIBLE}
_OWN_CLUSTER = "a run can hold only what its own data and settings give: train by hand, and call kit.record"
_REFUSED = {
    "max_runtime_secs": "a limit by the clock makes the model depend on the machine's load: set rounds, "
    "or timeout to end a run that takes too long",
    "training_frame": "set data",
    "validation_frame": "set valid",
    "ignored_columns": "set exclude",
    "response_column": "set target",
    "weights_column": "set weight",
    "offset_column": "set offset",
    "model_id": "the run names the model",
    **dict.fromkeys(
        [
            "checkpoint",
            "calibration_frame",
            "calibrate_model",
            "fold_column",
            "custom_metric_func",
            "custom_distribution_func",
            "export_checkpoints_dir",
            "in_training_checkpoints_dir",
        ],
        _OWN_CLUSTER,
    ),
}


def resolve(parameters: Parameters) -> Parameters:
    """H2O's own spellings moved to the kit's keys, or a refusal of what could not be repeated."""
    if parameters.device not in (None, "cpu"):
        raise KitError("H2O's GBM and DRF train on the CPU only: leave device out, or use engine: xgboost")
    for name, reason in _REFUSED.items():
        if parameters.params.get(name):
            raise KitError(f"params.{name} cannot be used: {reason}")
    # To H2O, these are off at 0 or None.
    off = [name for name in [*_REFUSED, "stopping_rounds"] if not parameters.params.get(name)]
    params = {name: value for name, value in parameters.params.items() if name not in off}
    if params.get("score_tree_interval", 1) in (0, None) and not params.get("score_each_iteration"):
        raise KitError(
            "params.score_tree_interval must be 1 or more: without it H2O scores by the clock, so that its "
            "history and early stopping depend on the machine's load"
        )
    asked = msgspec.structs.replace(parameters, params=params).respelled(_MAIN_NAMES)
    _check_cluster(asked)
    return asked


def _check_cluster(asked: Parameters) -> None:
    asked.check_cluster_keys("H2O", "nodes", "cluster", "chunk_size", "reproducible")
    if _keeps_chunks(asked) and asked.params.get("auto_rebalance"):
        raise KitError("params.auto_rebalance would undo chunk_size and reproducible: leave it out")
    if asked.cluster is None:
        return
    for key, option in _SET_AT_LAUNCH.items():
        if getattr(asked, key):
            raise KitError(
                f"{key} cannot be set on a cluster that is already running: leave it out, "
                f"and start the cluster with {option}"
            )
    if (asked.chunk_size or 0) > LARGEST_UPLOAD:
        raise KitError(f"rows are uploaded to your cluster, so chunk_size can be {LARGEST_UPLOAD} at most")


def _keeps_chunks(asked: Parameters) -> bool:
    """H2O would cut few chunks anew, by the processor count."""
    return bool(asked.chunk_size or asked.reproducible)


def estimator(parameters: Parameters) -> Any:
    """An untrained estimator, for parameters that have been resolved."""
    from h2o.estimators import H2OGradientBoostingEstimator, H2ORandomForestEstimator
    from h2o.exceptions import H2OTypeError

    arguments = {"score_tree_interval": 1} | parameters.params
    if _keeps_chunks(parameters):
        arguments["auto_rebalance"] = False
    algorithm = arguments.pop("algorithm", "gbm")
    if algorithm not in ("gbm", "drf"):
        raise KitError(f"params.algorithm must be gbm or drf, not {algorithm!r}")
    model = H2OGradientBoostingEstimator() if algorithm == "gbm" else H2ORandomForestEstimator()
    known = [name for name in inspect.signature(type(model).__init__).parameters if name != "self"]
    common = {
        "ntrees": parameters.rounds,
        "seed": parameters.seed,
        "stopping_rounds": parameters.early_stopping,
    }
    for name, value in (arguments | common).items():
        if name not in known:
            raise KitError(
                f"params.{name} is not a parameter of H2O's {algorithm.upper()}{suggestion(name, known)}"
            )
        try:
            if value is not None:
                setattr(model, name, value)
        except H2OTypeError as error:
            raise KitError(f"params.{name} cannot be {value!r}: {error}") from None
    return model
