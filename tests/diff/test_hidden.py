"""A forest from H2O's tree API lacks some fields, and only stored predictions can vouch for them."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.tables.predictions import Predictions
from kit.trees.read import read_model
from kit.trees.visible import as_visible


@pytest.mark.parametrize(
    ("second", "verdict"), [(1.0, "identical"), (1 + 1e-9, "close"), (None, "different")]
)
def test_hidden_fields_are_identical_only_with_identical_predictions(shared, second, verdict):
    whole = read_model(shared / "pairs" / "h2o.one-node-a.zip")
    shown = as_visible(whole)
    shown = replace(shown, spec=msgspec.structs.replace(shown.spec, hidden=("the priors",)))

    def side(forest, value):
        return Side("", lambda: forest, lambda: value and Predictions(1, {"predict": np.array([value])}))

    pair = Pair(side(whole, 1.0), side(shown, second), tol=1e-6)
    assert pair.trees.equal
    assert pair.trees.verdict == pair.verdict == verdict
    assert "not shown by the engine: the priors" in pair.unchecked
