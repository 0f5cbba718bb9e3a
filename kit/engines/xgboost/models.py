"""A trained booster, or its scikit-learn wrapper, as plain data."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost
from xgboost.core import XGBoostError

from kit.engines.base import Trained
from kit.engines.boosters import (
    complaints,
    flat_history,
    from_margins,
    model_columns,
    tabulate,
    with_spec,
)
from kit.engines.xgboost import config
from kit.errors import KitError
from kit.runs.record import Training
from kit.tables import read
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.spec import Spec
from kit.trees.xgboost import parse

MODEL_FILE = "model.ubj"
_LOADED_OR_DEFAULT = (
    "The booster was loaded from a file, or has only the default settings that a loaded one reports. "
    "So its settings are unknown, and the environment is the one that scored it."
)


def owns(model: object) -> bool:
    # Naming the wrappers' base class would import scikit-learn, which takes longer than a small training.
    return isinstance(model, xgboost.Booster) or hasattr(model, "get_booster")


def forest(model: Any) -> Forest:
    with complaints("XGBoost", XGBoostError):
        trees = parse(bytes(_booster(model).save_raw("ubj")))
    return trees if isinstance(model, xgboost.Booster) else with_spec(trees, missing_value=_missing(model))


def describe(model: Any, score: Any) -> Trained:
    with complaints("XGBoost", XGBoostError):
        booster = _booster(model)
        # A wrapper that loads a file takes over its intercept.
        fitted = model is not booster and model.base_score is None
        if isinstance(score, xgboost.DMatrix):  # it does not tell which value it took as missing
            trained, matrix = described(booster, None, classes=None, missing=None, never_loaded=fitted), score
        else:
            trained = described(booster, score, classes=None, missing=_missing(model), never_loaded=fitted)
            matrix = xgboost.DMatrix(
                model_columns(score, trained.forest), missing=_missing(model), enable_categorical=True
            )
        spec = trained.forest.spec
        predictions = predict(booster, spec, matrix)
    notes = list(trained.notes)
    if spec.rounds_used < booster.num_boosted_rounds():
        notes.append(f"Predictions use the first {spec.rounds_used} rounds, as best_iteration has it.")
    history = flat_history(getattr(model, "evals_result_", None) or {})
    return dataclasses.replace(trained, predictions={"score": predictions}, history=history, notes=notes)


def as_table(rows: Any) -> pa.Table:
    if not isinstance(rows, xgboost.DMatrix):
        return read.as_table(rows)
    if type(rows) is not xgboost.DMatrix or "c" in (rows.feature_types or ()):
        raise KitError(
            "this DMatrix no longer holds its rows as they were: pass the frame that it was made of"
        )
    table = read.as_table(rows.get_data())
    return table.rename_columns(list(rows.feature_names)) if rows.feature_names else table


def described(
    booster: xgboost.Booster,
    rows: Any,
    *,
    classes: tuple[str, ...] | None,
    missing: float | None,
    never_loaded: bool,
) -> Trained:
    """All but the predictions and the history."""
    content = bytes(booster.save_raw("ubj"))
    trees = _with_levels(with_spec(parse(content), classes=classes, missing_value=missing), rows)
    reported = config.config_of(booster)
    known = config.reports_own_settings(reported, content, never_loaded=never_loaded)
    resolved = config.resolved_of(reported) if known else None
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
        notes=[] if known else [_LOADED_OR_DEFAULT],
    )


def predict(booster: xgboost.Booster, spec: Spec, matrix: xgboost.DMatrix) -> Predictions:
    objective = config.config_of(booster)["objective"]["name"]
    how: dict[str, Any] = {"iteration_range": (0, spec.rounds_used), "strict_shape": True}
    how["validate_features"] = matrix.feature_names is not None  # an array's columns go by position
    if objective == "multi:softmax":  # it would give labels alone
        return from_margins(spec, booster.predict(matrix, output_margin=True, **how))
    return tabulate(spec, booster.predict(matrix, **how))


def _booster(model: Any) -> xgboost.Booster:
    if isinstance(model, xgboost.Booster):
        return model
    if not model.__sklearn_is_fitted__():
        raise KitError(f"this {type(model).__name__} has not been trained: call fit first")
    return model.get_booster()


def _missing(model: Any) -> float:
    value = getattr(model, "missing", None)
    return math.nan if value is None else float(value)


def _with_levels(trees: Forest, rows: Any) -> Forest:
    """Before 3.1 a model holds only codes. Their names are those of the frame that it is given."""
    features = list(trees.spec.features)
    for index, feature in enumerate(features):
        unnamed = feature.categorical and feature.levels is None
        column = rows.get(feature.name) if unnamed and isinstance(rows, pd.DataFrame) else None
        if column is not None and isinstance(column.dtype, pd.CategoricalDtype):
            features[index] = msgspec.structs.replace(feature, levels=tuple(map(str, column.cat.categories)))
    return with_spec(trees, features=tuple(features))
