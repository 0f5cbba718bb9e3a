"""A forest from H2O's tree API lacks some fields, and only stored predictions can vouch for them."""

from dataclasses import replace
from itertools import permutations

import msgspec
import numpy as np
import pytest

from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.diff.study import Study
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


def test_a_side_that_hides_a_field_cannot_join_two_that_disagree_in_it(shared):
    whole = read_model(shared / "pairs" / "h2o.one-node-a.zip")
    predictions = Predictions(1, {"predict": np.array([1.0])})
    hiding = replace(as_visible(whole), spec=msgspec.structs.replace(whole.spec, hidden=("the priors",)))
    first, second = (
        replace(
            whole, spec=msgspec.structs.replace(whole.spec, extras=whole.spec.extras | {"priors": priors})
        )
        for priors in ([0.5, 0.5], [0.1, 0.9])
    )

    def verdict(*forests):
        return Study(
            [Side("", lambda each=each: each, lambda: predictions) for each in forests], tol=0
        ).verdict

    assert verdict(hiding, first) == verdict(hiding, second) == verdict(hiding, first, first) == "identical"
    assert {verdict(*order) for order in permutations([hiding, first, second])} == {"different"}
