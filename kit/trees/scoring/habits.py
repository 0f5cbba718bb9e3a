"""Where an engine's scoring departs from plain arithmetic. No model file states these."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from kit.trees.spec import Spec

UNSEEN = -1.0  # the code of a level that the model never saw


@dataclass(frozen=True, kw_only=True)
class Habits:
    zero_up_to: float = 0  # an input of at most this magnitude is read as zero
    truncates_codes_first: bool = False  # so that -0.5 is the code 0, not a negative one
    unseen_name: float = UNSEEN  # what a level's name that the model never saw stands for
    absent_is_missing: bool = False  # in a sparse matrix; else it is zero
    drops_level_names: bool = False  # a model without them may have been trained on named levels
    largest_exponential: float = math.inf
    largest_sigmoid_exponent: float = math.inf


_BY_ENGINE = {
    # It refuses a name that it never saw, so such a level reaches it as pandas leaves it: missing.
    "xgboost": Habits(
        unseen_name=math.nan, absent_is_missing=True, drops_level_names=True, largest_sigmoid_exponent=88.7
    ),
    "lightgbm": Habits(zero_up_to=float(np.float32(1e-35)), truncates_codes_first=True),
    "h2o": Habits(largest_exponential=1e19),
}


def habits_of(spec: Spec) -> Habits:
    return _BY_ENGINE.get(spec.engine, Habits())
