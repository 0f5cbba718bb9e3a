"""What each XGBoost objective does to margins, and so to the intercept that the file stores."""

from __future__ import annotations

import numpy as np

from kit.numeric import Array
from kit.trees.parsing import unknown

EPSILON = np.float32(1e-6)

_LINKS = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:normal"), "identity"),
    **dict.fromkeys(("reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror"), "identity"),
    **dict.fromkeys(("binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map"), "identity"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
    "reg:squaredlog1perror": "log1p",
    "reg:expectileerror": "increments",
    "reg:logistic": "sigmoid",
    "binary:logistic": "logit",
    "binary:hinge": "hinge",
    "multi:softprob": "softmax",
    "multi:softmax": "argmax",
}


def link_of(objective: str, outputs: int, version: tuple[int, ...]) -> str:
    if objective not in _LINKS:
        raise unknown(f"the XGBoost objective {objective[:80]!r}")
    if objective == "reg:quantileerror" and outputs > 1 and version >= (3, 4):
        return "sorted"
    return _LINKS[objective]


def intercept(base_score: Array, link: str) -> Array:
    """From the scale of the predictions to that of the margins, rounding to float32 as XGBoost does."""
    if link in ("logit", "sigmoid"):
        return 0 - _rounded(np.log, 1 / np.clip(base_score, EPSILON, 1 - EPSILON) - 1)
    if link == "log":
        return _rounded(np.log, base_score)
    if link == "log1p":
        return _rounded(np.log1p, base_score)
    if link == "increments":
        steps = np.maximum(np.diff(base_score) - EPSILON, EPSILON)
        return np.append(base_score[0], steps + _rounded(np.log, -_rounded(np.expm1, -steps)))
    return base_score


def _rounded(function: np.ufunc, values: Array) -> Array:
    """NumPy's own float32 functions vary with the processor."""
    return function(values, dtype=np.float64).astype(np.float32)
