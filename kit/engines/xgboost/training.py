"""Training a job with `xgboost.train`."""

from __future__ import annotations

import dataclasses
import math
import re
import warnings
from typing import Any

import msgspec
import xgboost
from xgboost.core import XGBoostError

from kit.engines.base import Job, Trained
from kit.engines.boosters import check_objective, complaints, flat_history, settled, unknown_parameter
from kit.engines.frames import Inputs, inputs_of, trial_inputs, unseen_levels
from kit.engines.parameters import Parameters
from kit.engines.xgboost import on_dask
from kit.engines.xgboost.config import ALIASES, build, config_of, device_of, names_in
from kit.engines.xgboost.models import described, predict
from kit.errors import KitError

_KEYS = {
    "seed": ("seed", "random_state"),
    "threads": ("nthread", "n_jobs"),
    "rounds": ("n_estimators", "num_boost_round", "num_round"),
    "early_stopping": ("early_stopping_rounds",),
    "device": ("device",),
}
_DEFAULT_ROUNDS = 10
_RETIRED = {
    "gpu_id": "write device: cuda, or cuda:1 for the second GPU",
    "predictor": "device: cuda or cpu now decides where it predicts",
}


def resolve(parameters: Parameters) -> Parameters:
    return parameters.respelled(ALIASES).absorbing(_KEYS)


def check(job: Job) -> None:
    """Try the parameters on a few rows, since only XGBoost knows which of them it would use."""
    asked, params = _settings(job)
    if on_dask.is_wanted(asked):
        on_dask.check(job, asked)
    if asked.device not in (None, "cpu"):  # whether there is a GPU is for the machine that trains to say
        params = {name: params[name] for name in params.keys() - {"device", "sampling_method", "updater"}}
    booster, warned = _trial(job, params)
    if unused := re.search(r'Parameters: \{ "(.*?)"', warned):
        known = [*names_in(config_of(booster)), "eval_metric", "missing"]
        raise unknown_parameter("XGBoost", unused[1], [name for name in known if name != unused[1]])


def train(job: Job) -> Trained:
    check(job)
    asked, params = _settings(job)
    on_gpu = asked.device not in (None, "cpu")
    if on_gpu:
        _require_gpu(job, params)
    missing, inputs = _missing(job), inputs_of(job)
    history: dict[str, Any] = {}
    how: dict[str, Any] = {"num_boost_round": asked.rounds or _DEFAULT_ROUNDS, "verbose_eval": False}
    how["early_stopping_rounds"] = asked.early_stopping
    with complaints("XGBoost", XGBoostError):
        labelled = {role: inputs[role] for role in inputs if role != "score"}
        matrices = {role: _matrix(rows, missing) for role, rows in labelled.items()}
        if on_dask.is_wanted(asked):
            booster, history = on_dask.fit(asked, params, labelled, missing, how)
        else:
            evals = [(matrix, role) for role, matrix in matrices.items()]
            booster = xgboost.train(params, matrices["train"], evals=evals, evals_result=history, **how)
        if on_gpu and device_of(booster) != "cuda":
            raise KitError("device is cuda, but XGBoost fell back to the CPU during training")
        scored = inputs["score"]
        matrices["score"] = matrices["train"] if scored is inputs["train"] else _matrix(scored, missing)
        trained = described(booster, scored.features, classes=job.classes, missing=missing, never_loaded=True)
        spec = trained.forest.spec
        predictions = {role: predict(booster, spec, matrices[role]) for role in inputs if role != "train"}
        bare = None
        if asked.offset:
            bare = predict(booster, spec, _matrix(dataclasses.replace(scored, offset=None), missing))
    notes = unseen_levels(job, scored)
    limits = {"rounds": asked.rounds or _DEFAULT_ROUNDS}
    if asked.early_stopping:
        limits["early_stopping"] = asked.early_stopping
    return dataclasses.replace(
        trained,
        predictions=predictions,
        resolved=trained.resolved and trained.resolved | limits,
        training=msgspec.structs.replace(trained.training, cluster=on_dask.layout(job)),
        history=flat_history(history),
        notes=trained.notes + notes,
        without_offset=bare,
    )


def _settings(job: Job) -> tuple[Parameters, dict[str, Any]]:
    """The job's parameters with XGBoost's spellings of them taken in, and what to hand to XGBoost."""
    job.parameters.check_cluster_keys("XGBoost", "workers", "partitions")
    given = job.parameters.params
    if "gpu_hist" in (given.get("tree_method"), str(given.get("updater")).removeprefix("grow_")):
        raise KitError("gpu_hist is gone from XGBoost: write device: cuda, with params.tree_method: hist")
    for name in given.keys() & _RETIRED.keys():
        raise KitError(f"params.{name} is gone from XGBoost: {_RETIRED[name]}")
    for name, other in ALIASES.items():
        if name in given and given.get(other, given[name]) != given[name]:
            raise KitError(f"params.{name} and params.{other} are one setting with two values: keep one")
    for name, value in given.items():  # XGBoost's own message would not say which parameter
        if re.fullmatch(r"-?\d+,\d+", str(value)):
            raise KitError(f"params.{name} is {value}: write it with a decimal point")
    if given.get("booster") == "gblinear":
        raise KitError("gblinear has no trees to compare: use the gbtree booster")

    asked = settled(job, _KEYS)
    params = {name: value for name, value in asked.params.items() if name != "missing"}
    if isinstance(params.get("monotone_constraints"), list):  # YAML has no tuples
        params["monotone_constraints"] = tuple(params["monotone_constraints"])
    if job.classes:
        params.setdefault("objective", "binary:logistic" if len(job.classes) == 2 else "multi:softprob")
    objective = str(params.get("objective"))
    multiclass = objective.startswith("multi:")
    check_objective(job, objective, binary=objective == "binary:logistic", multiclass=multiclass)
    if job.classes and multiclass and params.setdefault("num_class", len(job.classes)) != len(job.classes):
        raise KitError(f"params.num_class is {params['num_class']}, but there are {len(job.classes)} labels")
    pinned = {"seed": asked.seed, "nthread": asked.threads, "device": asked.device}
    return asked, params | {name: value for name, value in pinned.items() if value is not None}


def _missing(job: Job) -> float:
    value = job.parameters.params.get("missing", math.nan)
    if not isinstance(value, int | float):
        raise KitError(f"params.missing must be a number, not {value!r}")
    return float(value)


def _trial(job: Job, params: dict[str, Any]) -> tuple[xgboost.Booster, str]:
    loud = params | {"verbosity": 1, "validate_parameters": True}
    with (
        complaints("XGBoost", XGBoostError),
        xgboost.config_context(),  # `verbosity` would otherwise stay set
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        booster = xgboost.train(loud, _matrix(trial_inputs(job), _missing(job)), 1)
    return booster, "\n".join(str(warning.message) for warning in caught)


def _require_gpu(job: Job, params: dict[str, Any]) -> None:
    if build()["build.cuda"] == "none":
        reason = "this build of XGBoost has no CUDA support (install xgboost rather than xgboost-cpu)"
    elif device_of(_trial(job, params | {"fail_on_invalid_gpu_id": True})[0]) != "cuda":
        reason = f"XGBoost, built for CUDA {build()['build.cuda']}, finds no usable GPU (see nvidia-smi)"
    else:
        return
    raise KitError(f"device is cuda, but {reason}. Set device to cpu to train without one")


def _matrix(inputs: Inputs, missing: float) -> xgboost.DMatrix:
    return xgboost.DMatrix(
        inputs.features,
        inputs.label,
        weight=inputs.weight,
        base_margin=inputs.offset,
        missing=missing,
        enable_categorical=True,
    )
