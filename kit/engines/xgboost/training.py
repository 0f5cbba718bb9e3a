"""Training a job with `xgboost.train`."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from typing import Any

import msgspec
import xgboost
from xgboost.core import XGBoostError

from kit.engines.base import Job, Trained
from kit.engines.boosters import complaints, flat_history, unknown_parameter
from kit.engines.frames import Inputs, inputs_of, trial_inputs, unseen_levels
from kit.engines.levels import with_level_names
from kit.engines.xgboost import on_dask
from kit.engines.xgboost.config import build, config_of, device_of, names_in
from kit.engines.xgboost.models import as_table, described, predict
from kit.engines.xgboost.settings import missing_value, settings
from kit.errors import KitError

_DEFAULT_ROUNDS = 10


def check(job: Job) -> None:
    """Try the parameters on a few rows, since only XGBoost knows which of them it would use."""
    asked, params = settings(job)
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
    asked, params = settings(job)
    on_gpu = asked.device not in (None, "cpu")
    if on_gpu:
        _require_gpu(job, params)
    missing, inputs = missing_value(job), inputs_of(job)
    scored, rounds = inputs.pop("score"), asked.rounds or _DEFAULT_ROUNDS
    history: dict[str, Any] = {}
    how: dict[str, Any] = {"num_boost_round": rounds, "early_stopping_rounds": asked.early_stopping}
    how["verbose_eval"] = False
    with complaints("XGBoost", XGBoostError):
        matrices = {role: _matrix(rows, missing) for role, rows in inputs.items()}
        if on_dask.is_wanted(asked):
            booster, history = on_dask.fit(asked, params, inputs, missing, how)
        else:
            evals = [(matrix, role) for role, matrix in matrices.items()]
            booster = xgboost.train(params, matrices["train"], evals=evals, evals_result=history, **how)
        if on_gpu and device_of(booster) != "cuda":
            raise KitError("device is cuda, but XGBoost fell back to the CPU during training")
        matrices["score"] = matrices["train"] if scored is inputs["train"] else _matrix(scored, missing)
        trained = described(booster, classes=job.classes, missing=missing, trained_here=True)
        spec = trained.forest.spec
        predictions = {role: predict(booster, spec, matrices[role]) for role in matrices if role != "train"}
        bare = (
            predict(booster, spec, _matrix(replace(scored, offset=None), missing)) if asked.offset else None
        )
    limits = {"rounds": rounds} | ({"early_stopping": asked.early_stopping} if asked.early_stopping else {})
    return replace(
        trained,
        forest=with_level_names(trained.forest, as_table(scored.features[:0])),
        predictions=predictions,
        resolved=trained.resolved and trained.resolved | limits,
        training=msgspec.structs.replace(trained.training, cluster=on_dask.layout(job)),
        history=flat_history(history),
        notes=unseen_levels(job, scored),
        without_offset=bare,
    )


def _trial(job: Job, params: dict[str, Any]) -> tuple[xgboost.Booster, str]:
    loud = params | {"verbosity": 1, "validate_parameters": True}
    with (
        complaints("XGBoost", XGBoostError),
        xgboost.config_context(),  # `verbosity` would otherwise stay set
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        booster = xgboost.train(loud, _matrix(trial_inputs(job), missing_value(job)), 1)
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
