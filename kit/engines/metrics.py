"""Final metrics, computed from predictions in one way for every engine."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from kit.engines.labels import is_number, label_codes
from kit.numeric import Array
from kit.tables.predictions import Predictions

_LEAST_PROBABILITY = 1e-15


def measure(predictions: Predictions, target: pa.ChunkedArray, weight: Array | None) -> dict[str, float]:
    """Over the rows whose target is known. Empty where the predictions do not fit the target."""
    weight = np.ones(len(target)) if weight is None else weight.astype(np.float64)
    if predictions.label is not None:
        return _classification(predictions, target, weight)
    if "predict" not in predictions.numbers or not is_number(target):
        return {}
    truth = target.to_numpy().astype(np.float64)
    known = ~np.isnan(truth)
    if not weight[known].sum() > 0:
        return {}
    error = (predictions.numbers["predict"] - truth)[known]
    return {
        "rmse": float(np.sqrt(np.average(error**2, weights=weight[known]))),
        "mae": float(np.average(np.abs(error), weights=weight[known])),
    }


def _classification(predictions: Predictions, target: pa.ChunkedArray, weight: Array) -> dict[str, float]:
    classes = tuple(name.removeprefix("p_") for name in predictions.numbers if name.startswith("p_"))
    truth = label_codes(target, classes)
    known = target.is_valid().to_numpy()
    if not (truth >= 0).any() or not weight[known].sum() > 0:
        return {}
    # A label that the model never saw counts as a miss, to which it gave no chance.
    chance = np.zeros(len(truth))
    for code, label in enumerate(classes):
        np.copyto(chance, predictions.numbers[f"p_{label}"], where=truth == code)
    wrong = label_codes(predictions.texts[str(predictions.label)], classes) != truth
    loss = -np.log(np.maximum(chance, _LEAST_PROBABILITY))
    found = {
        "logloss": float(np.average(loss[known], weights=weight[known])),
        "error": float(np.average(wrong[known], weights=weight[known])),
    }
    if len(classes) == 2:
        _, rank = np.unique(predictions.numbers[f"p_{classes[1]}"], return_inverse=True)
        negative, positive = (np.bincount(rank, weight * (truth == code)) for code in (0, 1))
        if pairs := positive.sum() * negative.sum():
            found["auc"] = float((positive * (np.cumsum(negative) - negative / 2)).sum() / pairs)
    return found
