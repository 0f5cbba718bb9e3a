import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit import KitError
from kit.checks.tolerance import error_spread
from kit.numeric import rounded_up


def test_the_tolerance_keeps_its_promise_on_seeds_not_yet_run():
    random = np.random.default_rng(0)
    spreads = [error_spread(random.exponential(size=1000), rates=[0.01]) for _ in range(400)]
    true_rates = np.exp([-spread.tolerances[0].value for spread in spreads])
    assert 0.005 < (true_rates > 0.01).mean() < 0.05
    assert np.median(true_rates) > 0.003


def test_a_rate_that_the_seeds_cannot_resolve_gets_no_tolerance():
    too_few, enough = (error_spread(np.arange(count), rates=[0.01]) for count in (298, 299))
    assert (too_few.tolerances[0].value, enough.tolerances[0].value) == (None, 298)
    assert "too few seeds to tell; it takes 299" in str(too_few)
    assert enough.quantiles == {"median": 149, "90%": 269, "99%": 296, "largest": 298}


def test_no_tolerance_admits_nan():
    spread = error_spread([np.nan] * 20 + [0.5] * 980, rates=[0.1, 0.01])
    assert [tolerance.value for tolerance in spread.tolerances] == [0.5, None]
    assert "20 errors are not finite" in str(spread)
    assert json.loads(json.dumps(dataclasses.asdict(spread), allow_nan=False))["quantiles"]["largest"] is None


@given(st.floats(1e-300, 1e300))
def test_a_printed_tolerance_is_never_too_small(value):
    assert value <= float(f"{rounded_up(value):g}") <= value * 1.0101


@pytest.mark.parametrize(("errors", "rate"), [([], 0.01), ([1], 0), ([1], 1), ([1], np.nan)])
def test_bad_arguments_are_refused(errors, rate):
    with pytest.raises(KitError):
        error_spread(errors, rates=[rate])
