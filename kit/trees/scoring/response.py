"""From margins to predictions, as each engine does it and in its precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from kit.arrow import from_numpy, strings
from kit.errors import KitError
from kit.numeric import Array
from kit.tables.predictions import Predictions
from kit.trees.scoring.habits import habits_of
from kit.trees.spec import Spec
from kit.trees.xgboost.links import EPSILON

_UNSCORABLE = {
    "encoding": "its trees use columns that H2O derives with a categorical_encoding",
    "unknown settings": "its MOJO has settings that this release of reprokit does not know",
    "hidden corrections": "H2O's tree API does not show how it balances classes or calibrates",
    "garbled levels": "XGBoost before 3.4 garbled its level names that are not ASCII",
    "pandas categories": "its file does not show which features its pandas categories belong to",
}


def is_scorable(spec: Spec) -> bool:
    return _UNSCORABLE.keys().isdisjoint(spec.extras)


def check_scorable(spec: Spec) -> None:
    for key, reason in _UNSCORABLE.items():
        if key in spec.extras:
            raise KitError(
                f"reprokit cannot score this model itself, because {reason}; "
                "store the engine's own predictions with kit.record, or compare prediction files"
            )


def respond(spec: Spec, margins: Array) -> Predictions:
    """Predictions from complete margins, which are rows x outputs."""
    check_scorable(spec)
    with np.errstate(all="ignore"):
        # Several logit outputs are several labels per row, each with its own probability.
        if spec.link in _NUMBERS and (spec.link not in _CLASSES or spec.outputs > 1):
            columns = np.ascontiguousarray(_NUMBERS[spec.link](spec, margins).T)
            names = ["predict"] if len(columns) == 1 else [f"predict_{i}" for i in range(len(columns))]
            return Predictions(len(margins), dict(zip(names, columns, strict=True)))
        return _classified(spec, margins)


def _classified(spec: Spec, margins: Array) -> Predictions:
    shares = _CLASSES[spec.link](spec, margins)
    if "balanced priors" in spec.extras:
        shares = _unbalanced(
            shares, np.array(spec.extras["priors"]), np.array(spec.extras["balanced priors"])
        )
    if "label threshold" in spec.extras:
        chosen = shares[:, 1] >= spec.extras["label threshold"]
    else:
        chosen = np.argmax(margins if spec.link == "argmax" else shares, axis=1)
    classes = spec.classes or [str(index) for index in range(shares.shape[1])]
    numbers = {
        f"p_{name}": column for name, column in zip(classes, np.ascontiguousarray(shares.T), strict=True)
    }
    if "calibration" in spec.extras:
        second = _calibrated(spec.extras["calibration"], shares)
        numbers |= {f"cal_p_{classes[0]}": 1 - second, f"cal_p_{classes[1]}": second}
    labels = pa.DictionaryArray.from_arrays(from_numpy(chosen.astype(np.int32)), strings(classes))
    return Predictions(len(margins), numbers, {"predict": labels}, label="predict")


def _exp(spec: Spec, values: Array) -> Array:
    # NumPy's float32 exp is often a step off. Rounding the float64 one agrees with the C library.
    result = np.exp(values, dtype=np.float64).astype(values.dtype, copy=False)
    return np.minimum(result, habits_of(spec).largest_exponential, out=result)


def _sigmoid(spec: Spec, margins: Array) -> Array:
    exponent = -spec.extras.get("sigmoid slope", 1) * margins
    return 1 / (1 + _exp(spec, np.minimum(exponent, habits_of(spec).largest_sigmoid_exponent)))


def _increments(spec: Spec, margins: Array) -> Array:
    """Each expectile after the first is a positive step up from the one before."""
    steps = EPSILON + np.logaddexp(0, margins[:, 1:], dtype=np.float64).astype(margins.dtype)
    return np.cumsum(np.hstack([margins[:, :1], steps]), axis=1)


def _total(values: Array) -> Array:
    """Each row's sum, added from left to right in float64."""
    total = np.zeros(len(values))
    for column in values.T:
        total += column
    return total.astype(values.dtype, copy=False)[:, None]


def _softmax(spec: Spec, margins: Array) -> Array:
    if spec.outputs == 1 and len(spec.classes or ()) == 2:  # H2O serves both from one tree
        margins = np.hstack([margins, -margins])
    powers = _exp(spec, margins - margins.max(axis=1, keepdims=True))
    return powers / _total(powers)


def _normalised(shares: Array) -> Array:
    total = _total(shares)
    return np.where(total > 0, shares / total, shares)


def _votes(spec: Spec, margins: Array) -> Array:
    """A random forest with one tree per round votes for the first class."""
    return np.hstack([margins, 1 - margins]) if spec.outputs == 1 else _normalised(margins)


def _two_classes(spec: Spec, margins: Array) -> Array:
    second = _NUMBERS[spec.link](spec, margins)
    return np.hstack([1 - second, second])


def _unbalanced(shares: Array, priors: Array, balanced: Array) -> Array:
    """Undo the resampling of H2O's balance_classes."""
    return _normalised(shares * np.where((priors != 0) & (balanced != 0), priors / balanced, 1))


def _calibrated(calibration: dict[str, Any], shares: Array) -> Array:
    """The second class's calibrated probability."""
    if calibration["method"] == "platt":
        return 1 / (np.exp(-(shares[:, 0] * calibration["slope"] + calibration["intercept"])) + 1)
    x, y = np.array(calibration["x"]), np.array(calibration["y"])
    second = np.clip(shares[:, 1], *calibration["range"])
    result = np.interp(second, x, y)
    # A step is listed as one x with two values. H2O takes whichever its binary search meets first.
    for step in np.unique(x[1:][np.diff(x) == 0]):
        low, high = 0, len(x) - 1
        while low < high and x[middle := (low + high) // 2] != step:
            low, high = (middle + 1, high) if x[middle] < step else (low, middle - 1)
        result[second == step] = y[(low + high) // 2]
    return result


_Link = Callable[[Spec, Array], Array]
_NUMBERS: dict[str, _Link] = {
    "identity": lambda _, margins: margins,
    "log": _exp,
    "log1p": lambda _, margins: np.expm1(margins, dtype=np.float64).astype(margins.dtype),
    "sorted": lambda _, margins: np.sort(margins, axis=1),
    "increments": _increments,
    "logit": _sigmoid,
    "sigmoid": _sigmoid,
    "hinge": lambda _, margins: (margins > 0).astype(margins.dtype),
    "sqrt": lambda _, margins: np.sign(margins) * margins * margins,
    "softplus": lambda spec, margins: np.log1p(_exp(spec, margins)),
}
_CLASSES: dict[str, _Link] = {
    "logit": _two_classes,
    "hinge": _two_classes,
    "softmax": _softmax,
    "argmax": _softmax,
    "one-vs-rest": _sigmoid,
    "votes": _votes,
}
