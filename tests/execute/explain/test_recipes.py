"""How the difference between two runs of the user's own notebook is named."""

import msgspec
import pytest

from kit.execute.explain.recipes import Recipes
from kit.runs.run import Run
from tests import samples


@pytest.mark.parametrize(
    ("key", "a", "b", "cause"),
    [
        ("features", ["height", "rain"], ["rain", "height"], "column-order"),
        ("features", ["height", "rain"], ["height"], "data"),
        ("data", "/old.csv", "/new.csv", "data"),  # the recorded rows lie in one order, so it is not that
    ],
)
def test_only_another_order_is_called_an_order(tmp_path, key, a, b, cause):
    record = samples.recorded(tmp_path).record
    start, goal = (
        Run("", msgspec.structs.replace(record, parameters={key: value}, files={})) for value in (a, b)
    )
    assert [lever.cause for lever in Recipes(start, goal).levers] == [cause]
