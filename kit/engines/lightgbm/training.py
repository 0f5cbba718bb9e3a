"""Training a job with `lightgbm.train`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import lightgbm
from lightgbm.basic import LightGBMError

from kit.engines.base import Job, Trained
from kit.engines.boosters import check_objective, complaints, flat_history, unknown_parameter
from kit.engines.frames import Inputs, inputs_of, trial_inputs, unseen_levels
from kit.engines.lightgbm.models import described, predict, spellings
from kit.engines.parameters import Parameters
from kit.errors import KitError

_KEYS = {
    "seed": "seed",
    "threads": "num_threads",
    "rounds": "num_iterations",
    "early_stopping": "early_stopping_round",
    "device": "device_type",
}
_DEFAULT_ROUNDS = 100
_MULTICLASS = ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr")
# These serve LightGBM's own command line, or files that it reads itself.
_OWN_KEYS = {
    "data": "data",
    "valid": "valid",
    "task": "task",
    "label_column": "target",
    "weight_column": "weight",
    "ignore_column": "exclude",
}


def check(job: Job) -> None:
    params = _settings(job)[1]
    _trial(
        job, params | {"device_type": "cpu"}
    )  # whether there is a GPU is for the machine that trains to say


def train(job: Job) -> Trained:
    asked, params = _settings(job)
    _trial(job, params)
    inputs = inputs_of(job)
    history: dict[str, Any] = {}
    callbacks: list[Callable[..., Any]] = [lightgbm.record_evaluation(history)]
    if asked.early_stopping:
        params["early_stopping_round"] = asked.early_stopping
    with complaints("LightGBM", LightGBMError):
        sets = {"train": _dataset(inputs["train"], params)}
        if "valid" in inputs:
            sets["valid"] = _dataset(inputs["valid"], params, reference=sets["train"])
        booster = lightgbm.train(
            {name: value for name, value in params.items() if name != "categorical_feature"},
            sets["train"],
            asked.rounds or _DEFAULT_ROUNDS,
            valid_sets=list(sets.values()),
            valid_names=list(sets),
            callbacks=callbacks,
        )
        trained = described(booster, classes=job.classes)
        spec, scored = trained.forest.spec, inputs["score"]
        predictions = {
            role: predict(booster, spec, rows.features, offset=rows.offset)
            for role, rows in inputs.items()
            if role != "train"
        }
        bare = predict(booster, spec, scored.features) if asked.offset else None
    table, notes = unseen_levels(job, scored)
    return dataclasses.replace(
        trained,
        predictions=predictions,
        history=flat_history(history),
        notes=notes,
        scored_as=table,
        without_offset=bare,
    )


def _settings(job: Job) -> tuple[Parameters, dict[str, Any]]:
    """The job's parameters with LightGBM's spellings of them taken in, and what to hand to LightGBM."""
    main_name = spellings()
    for name in job.parameters.params:
        if name not in main_name:
            raise unknown_parameter("LightGBM", name, list(main_name))
    asked = job.parameters.absorbing(
        {key: [alias for alias in main_name if main_name[alias] == name] for key, name in _KEYS.items()}
    )
    params: dict[str, Any] = {}
    for name, value in asked.params.items():
        if main_name[name] in _OWN_KEYS:
            raise KitError(f"LightGBM would ignore params.{name}: set {_OWN_KEYS[main_name[name]]} instead")
        if params.setdefault(main_name[name], value) != value:
            raise KitError(f"params gives {main_name[name]} two values, once as {name}: keep one")
    if params.get("linear_tree"):
        raise KitError("the kit cannot compare linear trees: leave params.linear_tree out")
    if params.get("boosting") == "dart" and asked.early_stopping:
        raise KitError("LightGBM would ignore early_stopping with DART: leave one of them out")
    if asked.early_stopping and job.valid is None:
        raise KitError("early stopping needs a validation set: set valid to a file, or a share such as 0.25")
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
    return asked, {"verbosity": -1} | params | {
        key: pinned[key] for key in pinned if pinned[key] not in (None, "")
    }


def _trial(job: Job, params: dict[str, Any]) -> None:
    quiet = {name: value for name, value in params.items() if name != "categorical_feature"} | {
        "verbosity": -1
    }
    with complaints("LightGBM", LightGBMError):
        lightgbm.train(quiet, _dataset(trial_inputs(job), params), 1)


def _dataset(inputs: Inputs, params: dict[str, Any], *, reference: Any = None) -> lightgbm.Dataset:
    return lightgbm.Dataset(
        inputs.features,
        inputs.label,
        weight=inputs.weight,
        init_score=inputs.offset,
        reference=reference,
        categorical_feature=params.get("categorical_feature", "auto"),
    )
