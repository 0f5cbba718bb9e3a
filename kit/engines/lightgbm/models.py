"""A trained LightGBM booster, or its scikit-learn wrapper, as plain data."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

import lightgbm
import numpy as np
import pyarrow as pa
from lightgbm.basic import LightGBMError

from kit.engines.base import Trained
from kit.engines.boosters import (
    LOADED,
    complaints,
    distribution,
    flat_history,
    from_margins,
    model_columns,
    tabulate,
    with_spec,
)
from kit.engines.labels import label_texts
from kit.engines.lightgbm import config
from kit.errors import KitError
from kit.runs.record import Training
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.lightgbm import parse
from kit.trees.spec import Spec

MODEL_FILE = "model.txt"


def owns(model: object) -> bool:
    return isinstance(model, lightgbm.Booster | lightgbm.LGBMModel)


def forest(model: Any) -> Forest:
    return with_spec(parse(_booster(model).model_to_string().encode()), classes=_classes(model))


def describe(model: Any, score: Any) -> Trained:
    booster = _booster(model)
    trained = described(booster, classes=_classes(model))
    with complaints("LightGBM", LightGBMError):
        predictions = predict(booster, trained.forest.spec, model_columns(score, trained.forest))
    history = flat_history(getattr(model, "evals_result_", None) or {})
    resolved = trained.resolved
    if resolved and getattr(model, "class_weight", None):  # it reaches the booster only as row weights
        resolved = resolved | {"class_weight": str(model.class_weight)}
    return dataclasses.replace(
        trained, predictions={"score": predictions}, history=history, resolved=resolved
    )


def described(booster: lightgbm.Booster, *, classes: tuple[str, ...] | None) -> Trained:
    """All but the predictions and the history."""
    text = booster.model_to_string()
    trees = with_spec(parse(text.encode()), classes=classes)
    resolved, training = None, Training()
    if hasattr(booster, "train_set_version"):  # which a loaded booster lacks
        settings = config.settings_of(text)
        root = re.search(r"(?m)^internal_count=(\d+)", text)  # all the rows, unless rows are sampled anyway
        training = config.training_of(
            settings, training_rows=int(root[1]) if root else None, early_stopping=booster.best_iteration > 0
        )
        resolved = config.resolved_of(settings, booster.params)
    gains = booster.feature_importance("gain")
    return Trained(
        engine="lightgbm",
        forest=trees,
        files={MODEL_FILE: text.encode()},
        predictions={},
        resolved=resolved,
        training=training,
        environment=distribution(lightgbm),
        importances={trees.spec.feature_name(int(at)): float(gains[at]) for at in np.flatnonzero(gains)},
        notes=[LOADED] if resolved is None else [],
    )


def predict(booster: lightgbm.Booster, spec: Spec, rows: Any, *, offset: Any = None) -> Predictions:
    if offset is None:
        outputs = np.asarray(booster.predict(rows))
        return tabulate(spec, outputs.reshape(len(outputs), -1))
    # LightGBM trains from an offset, and leaves it to the caller to add one to predictions.
    return from_margins(spec, (booster.predict(rows, raw_score=True) + offset)[:, None])


def _booster(model: Any) -> lightgbm.Booster:
    if isinstance(model, lightgbm.Booster):
        return model
    if not model.__sklearn_is_fitted__():
        raise KitError(f"this {type(model).__name__} has not been trained: call fit first")
    return model.booster_


def _classes(model: Any) -> tuple[str, ...] | None:
    if not isinstance(model, lightgbm.LGBMClassifier):
        return None
    return tuple(label_texts(pa.array(model.classes_)).to_pylist())
