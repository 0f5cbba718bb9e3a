import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kit import KitError
from kit.checks import CannotCheck, CheckFailed, assert_close, closeness, notes
from tests.checks.failing import failure, outcome

NAN, INF = np.nan, np.inf


def test_the_report_has_the_share_the_worst_place_and_the_tolerance_that_passes():
    expected = np.array([[1, 2, 3], [4, 709282496, 1e12]], np.float32)
    actual = np.array([[1, 2, 3], [4, 708363968, 1.0005e12]], np.float32)
    assert str(failure(assert_close, actual, expected, rtol=1e-3, atol=1e-4)).splitlines() == [
        "Not close: 1 of 6 values (16.7%) beyond rtol=0.001, atol=0.0001",
        "  worst finite value: 708363968.0 at [1, 1], where 709282496.0 was expected",
        "  passes with rtol=0.0013 at this atol, or with atol=210000 at this rtol",
    ]


def test_nan_and_infinity_are_counted_apart():
    actual, expected = [1.5, NAN, NAN, INF, INF, 1, INF], [1, 1, NAN, INF, -INF, INF, NAN]
    result = failure(assert_close, actual, expected)
    assert (result.mismatches, result.nans, result.infinities) == (6, 3, 2)
    assert (result.worst.index, result.first_nonfinite.index) == ((0,), (1,))
    assert (result.passing_rtol, result.passing_atol, result.error) == (None, None, INF)
    assert failure(assert_close, actual, expected, equal_nan=True).nans == 2
    assert assert_close([NAN, INF, 0.0], [NAN, INF, -0.0], equal_nan=True).error == 0


VALUES = arrays(float, 4, elements=st.floats(-1e100, 1e100))


@settings(max_examples=300)
@given(VALUES, VALUES, st.sampled_from([0, 1e-9, 0.3, 2]), st.sampled_from([0, 1e-300, 0.1, 7]))
def test_the_rule_is_numpys_and_the_printed_tolerances_pass(a, b, rtol, atol):
    result = outcome(assert_close, a, b, rtol=rtol, atol=atol)
    assert result.mismatches == (~np.isclose(a, b, rtol=rtol, atol=atol)).sum()
    assert assert_close(a, b, rtol=rtol, atol=float(f"{result.passing_atol:g}")).passed
    if result.error < 1e300:
        assert assert_close(a, b, rtol=float(f"{result.passing_rtol:g}"), atol=atol).passed
    if 1e-300 < result.error < 1e300 and not atol:
        failure(assert_close, a, b, rtol=result.passing_rtol * 0.98, atol=0)


ODD_VALUES = arrays(float, 7, elements=st.sampled_from([0, 1, 1.1, -3, 1e308, -1e308, NAN, INF, -INF]))


@settings(max_examples=300)
@given(ODD_VALUES, ODD_VALUES, arrays(bool, 7), st.booleans())
def test_a_long_array_gives_in_blocks_what_it_would_give_whole(a, other, replaced, equal_nan):
    def report():
        try:
            return repr(outcome(assert_close, a, np.where(replaced, other, a), equal_nan=equal_nan))
        except CannotCheck as refusal:
            return str(refusal)

    whole = report()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(closeness, "_BLOCK", 2)
        assert report() == whole


@pytest.mark.parametrize(
    ("one", "other", "rtol"),
    [("f2", "f8", 1e-3), ("f8", "f4", 1e-5), ("f8", "i8", 1e-12), ("c8", "c16", 1e-5), ("i4", "?", 0)],
)
def test_the_default_comes_from_the_coarser_type(one, other, rtol):
    assert assert_close(np.ones(2, one), np.ones(2, other)).rtol == rtol


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        ([1e-30], [2e-30], {}),
        ([NAN], [NAN], {}),
        ([1.0], [INF], {"rtol": 1}),
        ([1e308], [-1e308], {"rtol": 1.9}),
        ([2**53 + 1], [2**53], {}),
        ([2**53 + 1], [2.0**53], {"rtol": 0}),
        (np.int64([2**62 + 1]), np.uint64([2**62]), {}),
        (np.uint8([0]), np.uint8([255]), {"atol": 1}),
        (np.int8([-128]), np.int8([127]), {"atol": 1}),
        ([True], [False], {}),
        ([1 + 1j], [1 - 1j], {}),
        ([1 + 1j], [1.0], {}),
        ([complex(1, NAN)], [1.0], {}),
        ([complex(INF, 1)], [complex(INF, 2)], {}),
        ([1.7e308 + 0j], [1.7e308 + 1.7e308j], {}),
        (1 + np.finfo(np.longdouble).eps, np.longdouble(1), {"rtol": 0}),
        (np.float32(0.1), 0.1, {"rtol": 0}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_no_false_pass(actual, expected, options):
    assert "Not close: 1 of 1 value (100%)" in str(failure(assert_close, actual, expected, **options))


@pytest.mark.parametrize(
    ("actual", "expected", "options", "message"),
    [
        ([], [], {}, "empty"),
        (np.ones((3, 1)), np.ones(3), {}, "nothing is broadcast"),
        (np.ones(3), 1.0, {}, "nothing is broadcast"),
        (np.ma.array([1, 2], mask=[0, 1]), [1, 2], {}, "masked"),
        ([np.ma.array([1, 2], mask=[0, 1])], [[1, 2]], {}, "masked"),
        ([NAN], [NAN], {"equal_nan": True}, "every value is NaN"),
        ([2**53 + 1, 0.5], [2**53, 0.5], {"rtol": 0}, "rounded"),
        ([2**63 + 1, -1], [2**63, -1], {}, "rounded"),
        (pd.DataFrame({"a": [2**53 + 1], "b": [0.5]}), [[2.0**53, 0.5]], {}, "rounded"),
        ([2**70], [2**70], {}, "not a dense array of numbers"),
        (None, None, {}, "not a dense array of numbers"),
        (["1"], ["1"], {}, "not a dense array of numbers"),
        ([[1], [1, 2]], [1], {}, "not an array of numbers"),
        (scipy.sparse.eye_array(2), np.eye(2), {}, "toarray"),
        ([1], [2], {"rtol": NAN}, "rtol must be"),
        ([1], [2], {"atol": INF}, "atol must be"),
        ([1], [1], {"atol": -1}, "atol must be"),
    ],
)
def test_what_cannot_be_checked_is_refused(actual, expected, options, message):
    with pytest.raises(CannotCheck, match=message) as caught:
        assert_close(actual, expected, **options)
    assert isinstance(caught.value, AssertionError)
    assert isinstance(caught.value, KitError)


def test_an_array_with_the_cuda_interface_is_fetched():
    class OnDevice:
        __cuda_array_interface__ = None

        def get(self):
            return np.float32([1, 2])

    assert failure(assert_close, OnDevice(), [1, 3]).worst.actual == 2


def test_the_error_is_noted_whether_or_not_the_check_passes(monkeypatch):
    monkeypatch.setattr(notes, "current", notes.Notes(print))
    assert_close([1.25], [1], rtol=0.5)
    assert notes.current.error == 0.25
    failure(assert_close, [3.0], [1], atol=0.5)
    assert notes.current.error == 1.5


def test_a_failure_survives_the_way_to_another_process():
    error = CheckFailed(failure(assert_close, [1], [2]))
    assert pickle.loads(pickle.dumps(error)).result == error.result


def test_the_checks_come_with_a_plain_import_and_load_nothing_until_used():
    code = (
        "import sys, kit; kit.checks.note_path('a'); assert 'numpy' not in sys.modules;"
        "kit.checks.assert_close(1, 1); assert not {'scipy', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
