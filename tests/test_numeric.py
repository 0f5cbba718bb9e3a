import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit import numeric


def test_nan_equals_nan_and_zero_equals_minus_zero():
    a, b = np.array([[np.nan, 0.0, np.inf, np.nan, np.inf], [np.nan, -0.0, np.inf, 1.0, -np.inf]])
    assert numeric.unequal(a, b).tolist() == [False, False, False, True, True]
    assert numeric.absolute_gap(a, b).tolist() == [0, 0, 0, math.inf, math.inf]
    assert numeric.ulp_gap(a, b).tolist() == [0, 0, 0, math.inf, math.inf]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(start=st.floats(-1e6, 1e6, width=32), steps=st.integers(0, 5))
def test_ulps_count_float_steps(dtype, start, steps):
    a = b = np.array([start], dtype)
    for _ in range(steps):
        b = np.nextafter(b, dtype(np.inf))
    assert numeric.ulp_gap(a, b)[0] == numeric.ulp_gap(b, a)[0] == steps


@given(st.integers(2**53, 2**63 - 3), st.integers(-2, 2))
def test_gaps_between_large_integers_of_other_types_stay_exact(whole, step):
    one, real = np.array([whole]), float(whole + step)
    assert numeric.absolute_gap(one, np.array([whole + step], np.uint64))[0] == abs(step)
    assert numeric.absolute_gap(one, np.array([real]))[0] == abs(whole - int(real))
    assert numeric.absolute_gap(np.array([-real]), -one)[0] == abs(whole - int(real))


def test_ulps_do_not_overflow_across_the_whole_range():
    top = np.array([np.finfo(np.float32).max])
    assert numeric.ulp_gap(top, -top)[0] == 2 * 0x7F7FFFFF


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-2, 2))
def test_large_integers_stay_exact(whole, step):
    other = min(max(whole + step, -(2**63)), 2**63 - 1)
    assert numeric.absolute_gap(np.array([whole]), np.array([other]))[0] == abs(whole - other)
    assert numeric.unequal(np.array([whole]), np.array([float(other)]))[0] == (
        whole != Fraction(float(other))
    )
