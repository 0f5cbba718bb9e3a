import math

import numpy as np
import pytest

from kit.checks import CannotCheck, assert_precise
from tests.checks.failing import failure, outcome

pytestmark = pytest.mark.filterwarnings("error")
SMALL = np.array([0.5, 1e-3, 3e-7, 0.1])
RANDOM = np.random.default_rng(0).uniform(1, 2, (6, 50))


@pytest.mark.parametrize(
    ("unstable", "stable", "x"),
    [
        (lambda x: np.exp(x) - 1, np.expm1, SMALL),
        (lambda x: np.log(1 + x), np.log1p, SMALL),
        (lambda x: 1 - np.cos(x), lambda x: 2 * np.sin(x / 2) ** 2, SMALL),
        (lambda x: np.sqrt(x + 1) - np.sqrt(x), lambda x: 1 / (np.sqrt(x + 1) + np.sqrt(x)), 1 / SMALL),
        (lambda x: np.log(np.exp(x).sum(1)), lambda x: np.logaddexp.reduce(x, 1), RANDOM * 100),
        (lambda x: (x * x).mean(1) - x.mean(1) ** 2, lambda x: x.var(1), np.float32(RANDOM + 1000)),
        (lambda z: np.exp(z) - 1, np.expm1, SMALL * (1 + 1j)),
    ],
)
def test_an_unstable_formula_is_named_and_its_stable_form_passes(unstable, stable, x):
    result = failure(assert_precise, unstable, x)
    assert result.diagnosis == "unstable"
    assert result.digits_lost > 4
    assert assert_precise(stable, x).diagnosis == "accurate"


def test_the_worst_input_and_the_digits_lost():
    result = failure(assert_precise, lambda x: (1 + x) - 1, SMALL)
    assert (result.worst.index, result.worst_input) == ((2,), (3e-7,))
    assert result.digits_lost == pytest.approx(math.log10((3 * 2**-23 / 3e-7 - 1) * 2**24), abs=0.01)
    assert result.condition == pytest.approx(1, rel=0.05)
    assert "its input: 3e-07" in str(result)


def test_an_ill_conditioned_input_is_not_blamed_on_the_formula():
    def variance(r, p):
        return p * r / (1 - p) ** 2

    p = np.array([0.5, 0.99993, 0.1])
    result = failure(assert_precise, variance, 3, p)
    assert (result.diagnosis, result.worst_input) == ("ill-conditioned", (3, 0.99993))
    assert result.condition == pytest.approx(2 / (1 - p[1]), rel=0.01)
    assert f"{variance(3, p[1])} on the unrounded inputs" in str(result)
    assert result.digits_lost < 1 < 3 < result.digits_lost_to_inputs
    assert assert_precise(variance, 3, np.float32(p)).digits_lost_to_inputs == 0
    assert failure(assert_precise, variance, 3, 1 - 1e-9).diagnosis == "ill-conditioned"


def test_a_stable_algorithm_on_an_ill_conditioned_problem():
    from scipy.linalg import hilbert, lu_factor, lu_solve

    result = failure(
        assert_precise, lambda a, b: lu_solve(lu_factor(a), b), np.float32(hilbert(5)), np.ones(5)
    )
    assert (result.diagnosis, result.worst_input) == ("ill-conditioned", None)
    assert result.digits_lost > 2


def test_an_unstable_result_is_shown_before_a_worse_ill_conditioned_one():
    result = failure(assert_precise, lambda x: (np.exp(x) - 1) / (1 - x), [1 - 1e-8, 1e-4])
    assert (result.diagnosis, result.worst_input, result.mismatches) == ("unstable", (1e-4,), 2)


@pytest.mark.parametrize(
    ("function", "x", "options", "diagnosis"),
    [
        (np.exp, [1.0, 100.0], {}, "range"),
        (np.log, [2.0, 1e-60], {}, "range"),
        (np.log, [2.0, 1e60], {}, "range"),
        (np.sqrt, [2.0], {"rtol": 1e-10}, "rounding"),
        (lambda x: x * np.float64(1.1), SMALL, {}, "float64"),
        (lambda x: x.astype(float), SMALL, {}, "float64"),
        (lambda x: math.exp(x) - 1, 1e-7, {}, "float64"),
        (lambda x: (np.exp(x) - 1).astype(float), SMALL, {}, "unstable"),
        (lambda x: float(np.exp(x)), 0.3, {}, "accurate"),
        (np.sum, RANDOM, {}, "accurate"),
        (np.floor, RANDOM * 1e3, {}, "accurate"),
        (np.abs, np.float32(SMALL), {}, "accurate"),
        (np.argmax, RANDOM, {}, "accurate"),
        (np.log, [0.0, 2.0], {}, "accurate"),
        (np.sin, [np.pi], {}, "ill-conditioned"),
        (np.sin, [np.pi], {"atol": 1e-6}, "accurate"),
    ],
)
def test_diagnoses(function, x, options, diagnosis):
    result = outcome(assert_precise, function, x, **options)
    assert (result.diagnosis, result.passed) == (diagnosis, diagnosis == "accurate")


def test_float64_that_is_cast_back_passes_with_a_note():
    result = assert_precise(lambda x: (np.exp(x.astype(float)) - 1).astype(x.dtype), SMALL)
    assert "float64 inside" in str(result)
    assert not assert_precise(lambda x: x * x * x / 7, RANDOM).correctly_rounded


def test_a_function_may_write_to_its_input_and_refuse_nearby_ones():
    def picky(shares):
        if shares.sum() != 1:
            raise ValueError
        return np.log(shares, out=shares)

    shares = np.array([0.25, 0.75])
    assert assert_precise(picky, shares).worst.expected in np.log([0.25, 0.75])
    assert failure(assert_precise, lambda x: picky(x) + 1e4 - 1e4, shares).diagnosis == "unexplained"
    assert shares.tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("function", "x", "message"),
    [
        (lambda x: np.exp(np.float32(x)) - 1, SMALL, "no reference"),
        (lambda x: (np.exp(np.float32(x)) - 1).astype(x.dtype), SMALL, "no reference"),
        (np.sqrt, [1.0, -1.0], r"NaN in float64 too, first at \[1\]"),
        (np.log, [0.0], "no finite result"),
        (np.sqrt, [1, 2], "no input is a float"),
        (np.sum, np.zeros(0), "empty"),
        (np.ma.log, [-1.0, 2.0], "masked"),
        (lambda x: None, SMALL, "not a dense array"),
        (np.unique, [1, 1 + 1e-12], "shape depends on the precision"),
    ],
)
def test_what_cannot_be_checked_is_refused(function, x, message):
    with pytest.raises(CannotCheck, match=message):
        assert_precise(function, x)
