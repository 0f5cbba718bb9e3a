"""Training a job with `lightgbm.train`."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import lightgbm
from lightgbm.basic import LightGBMError

from kit.engines.base import Job, Trained
from kit.engines.boosters import complaints, flat_history
from kit.engines.frames import Inputs, inputs_of, trial_inputs, unseen_levels
from kit.engines.lightgbm.models import described, predict
from kit.engines.lightgbm.settings import settings
from kit.errors import KitError

_DEFAULT_ROUNDS = 100
_NO_METRIC = ("none", "na", "null", "custom")


def check(job: Job) -> None:
    """Try the parameters on a few rows. Whether there is a GPU is for the machine that trains to say."""
    params = settings(job)[1] | {"device_type": "cpu", "verbosity": -1}
    few = {"train": trial_inputs(job)}
    metrics = params.get("metric", [])
    with _without_stderr():
        _fit(params, few, 1)
        for metric in metrics if isinstance(metrics, list) else str(metrics).split(","):
            if str(metric).lower() not in _NO_METRIC and not _fit(params | {"metric": metric}, few, 1)[1]:
                raise KitError(f"LightGBM would ignore the metric {metric!r}, which it does not know")


def train(job: Job) -> Trained:
    check(job)
    asked, params = settings(job)
    if asked.early_stopping:
        params["early_stopping_round"] = asked.early_stopping
    inputs = inputs_of(job)
    scored = inputs.pop("score")
    booster, history = _fit(params, inputs, asked.rounds or _DEFAULT_ROUNDS)
    trained = described(booster, classes=job.classes)
    spec = trained.forest.spec
    predictions = {"score": predict(booster, spec, scored.features, offset=scored.offset)}
    if valid := inputs.get("valid"):
        predictions["valid"] = predict(booster, spec, valid.features, offset=valid.offset)
    notes = unseen_levels(job, scored)
    if "bagging_fraction" in params and not params.get("bagging_freq"):
        notes.append("LightGBM ignores bagging_fraction (subsample) until bagging_freq is set too.")
    return dataclasses.replace(
        trained,
        predictions=predictions,
        history=history,
        notes=notes,
        without_offset=predict(booster, spec, scored.features) if asked.offset else None,
    )


def _fit(
    params: dict[str, Any], inputs: dict[str, Inputs], rounds: int
) -> tuple[lightgbm.Booster, dict[str, list[float | None]]]:
    params = dict(params)
    categorical = params.pop("categorical_feature", "auto")  # the data set takes this one
    sets: dict[str, lightgbm.Dataset] = {}
    history: dict[str, Any] = {}
    with complaints("LightGBM", LightGBMError):
        for role, rows in inputs.items():
            sets[role] = lightgbm.Dataset(
                rows.features,
                rows.label,
                weight=rows.weight,
                init_score=rows.offset,
                reference=sets.get("train"),
                categorical_feature=categorical,
            )
        booster = lightgbm.train(
            params,
            sets["train"],
            rounds,
            valid_sets=list(sets.values()),
            valid_names=list(sets),
            callbacks=[lightgbm.record_evaluation(history)],
        )
    return booster, flat_history(history)


@contextmanager
def _without_stderr() -> Iterator[None]:
    """LightGBM writes each error to the terminal as well as raising it."""
    saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)
