"""A trained booster, or its scikit-learn wrapper, as plain data."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost
from xgboost.core import XGBoostError

from kit.engines.base import Trained, with_spec
from kit.engines.boosters import complaints, fitted, flat_history, model_columns
from kit.engines.outputs import from_margins, from_outputs
from kit.engines.xgboost import config
from kit.errors import KitError
from kit.runs.record import Training
from kit.tables import read
from kit.tables.frames import library_of
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.spec import Spec
from kit.trees.xgboost.reader import parse

MODEL_FILE = "model.ubj"


def owns(model: object) -> bool:
    # Naming the wrappers' base class would import scikit-learn, which takes longer than a small training.
    return isinstance(model, xgboost.Booster) or hasattr(model, "get_booster")


def forest(model: Any) -> Forest:
    with complaints("XGBoost", XGBoostError):
        trees = parse(bytes(_booster(model).save_raw("ubj")))
    return trees if isinstance(model, xgboost.Booster) else with_spec(trees, missing_value=_missing(model))


def describe(model: Any, score: Any) -> Trained:
    booster = _booster(model)
    is_matrix = isinstance(score, xgboost.DMatrix)  # it does not tell which value it took as missing
    with complaints("XGBoost", XGBoostError):
        missing = None if is_matrix else _missing(model)
        trained = described(booster, classes=None, missing=missing, trained_here=_fitted_here(model))
        spec, resolved = trained.forest.spec, trained.resolved
        predictions = predict(booster if is_matrix else model, spec, model_columns(score, spec))
    if resolved and callable(getattr(model, "objective", None)):  # the booster reports a built-in one
        resolved = resolved | {"objective": f"custom {getattr(model.objective, '__name__', 'function')}"}
    note = f"Predictions use the first {spec.rounds_used} rounds, as best_iteration has it."
    return replace(
        trained,
        predictions={"score": predictions},
        resolved=resolved,
        history=flat_history(getattr(model, "evals_result_", None) or {}),
        notes=[note] if spec.rounds_used < booster.num_boosted_rounds() else [],
    )


def as_table(rows: Any) -> pa.Table:
    """To XGBoost an absent entry is missing. A sparse table counts it as 0, so it must store no other 0."""
    if not isinstance(rows, xgboost.DMatrix):
        table = read.as_table(rows)
        stores_zeros = library_of(rows) == "scipy" and rows.count_nonzero() < rows.nnz
        return table.replace_schema_metadata() if stores_zeros else table
    if type(rows) is not xgboost.DMatrix or "c" in (rows.feature_types or ()):
        raise KitError(
            "this DMatrix no longer holds its rows as they were: pass the frame that it was made of"
        )
    table = read.as_table(rows.get_data())
    return pa.table(table.columns, names=rows.feature_names or table.column_names)


def described(
    booster: xgboost.Booster, *, classes: tuple[str, ...] | None, missing: float | None, trained_here: bool
) -> Trained:
    """All but the predictions and the history. Without `trained_here`, the booster's own signs decide."""
    content = bytes(booster.save_raw("ubj"))
    trees = with_spec(parse(content), classes=classes, missing_value=missing)
    reported = config.config_of(booster)
    certain = trained_here or config.is_from_scratch(reported)
    resolved = config.resolved_of(reported) if certain or not config.looks_loaded(reported, content) else None
    gains = booster.get_score(importance_type="total_gain")
    return Trained(
        engine="xgboost",
        forest=trees,
        files={MODEL_FILE: content},
        predictions={},
        resolved=resolved and resolved | {"rounds": booster.num_boosted_rounds()},
        training=Training() if resolved is None else config.training_of(booster, resolved),
        environment=config.build(),
        importances={name: float(np.sum(gain)) for name, gain in gains.items()},
    )


def predict(model: Any, spec: Spec, rows: Any) -> Predictions:
    """By the route that the model's own `predict` takes, since the routes round DART's sums differently."""
    if isinstance(model, xgboost.Booster):
        matrix = rows if isinstance(rows, xgboost.DMatrix) else xgboost.DMatrix(rows, enable_categorical=True)
        # An array's columns go by position.
        outputs = partial(model.predict, matrix, validate_features=matrix.feature_names is not None)
    else:
        from xgboost.sklearn import XGBModel

        outputs = partial(XGBModel.predict, model, rows)  # a classifier's own gives labels
    used = (0, spec.rounds_used)
    if spec.link == "argmax":  # multi:softmax would give labels alone
        return from_margins(spec, outputs(iteration_range=used, output_margin=True))
    return from_outputs(spec, outputs(iteration_range=used))


def _booster(model: Any) -> xgboost.Booster:
    return model if isinstance(model, xgboost.Booster) else fitted(model).get_booster()


def _fitted_here(model: Any) -> bool:
    """A wrapper that loads a file takes over its intercept and its kind of booster."""
    if isinstance(model, xgboost.Booster) or not (model.base_score is None or model.booster is None):
        return False
    return model.get_booster().num_boosted_rounds() <= model.get_num_boosting_rounds()  # else it went on


def _missing(model: Any) -> float:
    value = getattr(model, "missing", None)
    return math.nan if value is None else float(value)
