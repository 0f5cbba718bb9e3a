"""A trained LightGBM booster, or its scikit-learn wrapper, as plain data."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
import pyarrow as pa
from lightgbm.basic import LightGBMError

from kit.engines.base import Trained, with_spec
from kit.engines.boosters import complaints, fitted, flat_history, model_columns
from kit.engines.labels import label_texts
from kit.engines.lightgbm import config
from kit.engines.outputs import from_margins, from_outputs
from kit.errors import KitError
from kit.runs.environment import distribution
from kit.runs.record import Training
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.lightgbm.reader import parse
from kit.trees.spec import Spec

MODEL_FILE = "model.txt"


def owns(model: object) -> bool:
    return isinstance(model, lightgbm.Booster | lightgbm.LGBMModel)


def forest(model: Any) -> Forest:
    return with_spec(parse(_booster(model).model_to_string().encode()), classes=_classes(model))


def describe(model: Any, score: Any) -> Trained:
    booster = _booster(model)
    trained = described(booster, classes=_classes(model))
    spec, resolved = trained.forest.spec, trained.resolved
    with complaints("LightGBM", LightGBMError):
        predictions = predict(booster, spec, model_columns(score, spec))
    if resolved and getattr(model, "class_weight", None):  # it reaches the booster only as row weights
        resolved = resolved | {"class_weight": str(model.class_weight)}
    history = flat_history(getattr(model, "evals_result_", None) or {})
    return replace(trained, predictions={"score": predictions}, history=history, resolved=resolved)


def described(booster: lightgbm.Booster, *, classes: tuple[str, ...] | None) -> Trained:
    """All but the predictions and the history."""
    text = booster.model_to_string()
    trees = with_spec(parse(text.encode()), classes=classes)
    resolved, training = None, Training()
    if _trained_from_scratch(booster):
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
    )


def predict(booster: lightgbm.Booster, spec: Spec, rows: Any, *, offset: Any = None) -> Predictions:
    if offset is None:
        return from_outputs(spec, np.asarray(booster.predict(rows)))
    # LightGBM trains from an offset, and leaves it to the caller to add one to predictions.
    return from_margins(spec, booster.predict(rows, raw_score=True) + offset)


def _booster(model: Any) -> lightgbm.Booster:
    if isinstance(model, lightgbm.Booster):
        return model
    if str(model.get_params().get("pred_early_stop")).lower() in ("true", "+"):
        raise KitError(
            "with pred_early_stop, this model skips some of its trees when it predicts: "
            "turn that off, or compare its predictions instead"
        )
    return fitted(model).booster_


def _trained_from_scratch(booster: Any) -> bool:
    """A loaded booster has no training set. `init_model` and `refit` bring trees of unknown making."""
    if not hasattr(booster, "train_set_version"):
        return False
    return booster._Booster__init_predictor is None and "refit_decay_rate" not in booster.params


def _classes(model: Any) -> tuple[str, ...] | None:
    if not isinstance(model, lightgbm.LGBMClassifier):
        return None
    return tuple(label_texts(pa.array(model.classes_)).to_pylist())
