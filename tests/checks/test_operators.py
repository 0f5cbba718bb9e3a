import numpy as np
import pytest
import scipy.signal
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from kit.checks import CannotCheck, assert_adjoint, assert_linear, assert_symmetric
from tests.checks.failing import failure

pytestmark = pytest.mark.filterwarnings("error")
DTYPES = ["float32", "float64", "complex64", "complex128"]


def dense(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def banded(size, dtype, seed=0, *, decades=0):
    rows, columns = map(
        sparse.diags_array, 10 ** np.random.default_rng(seed).uniform(-decades, decades, (2, size))
    )
    bands = sparse.dia_array((dense((3, size), dtype, seed), [-1, 0, 1]), shape=(size, size))
    return (rows @ bands @ columns).astype(dtype).tocsr()


@pytest.mark.parametrize("dtype", DTYPES)
def test_no_false_alarm_over_seeds_shapes_and_scales(dtype):
    for seed in range(40):
        scaled = banded(2 + seed * 5, dtype, seed, decades=8)
        rank_one, long_sum = np.ones((30, 30), dtype), sparse.csr_array(np.ones((1, 2000), dtype))
        for matrix in (dense((1 + seed % 3, 1 + seed % 7), dtype, seed), scaled, rank_one, long_sum):
            for check in (assert_adjoint, assert_linear):
                result = check(matrix, seed=seed)
                assert result.error < result.rtol / 4
        assert assert_symmetric(scaled + scaled.conj().T, seed=seed).passed


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales_change_nothing(scale):
    matrix = dense((5, 5), float) * scale
    assert assert_adjoint(matrix).passed
    assert failure(assert_symmetric, matrix).error > 0.1


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_one_wrong_entry_among_a_hundred_thousand_rows(dtype):
    for matrix in (banded(10**5, dtype, decades=6), sparse.csr_array(np.ones((1, 10**5), dtype))):
        assert assert_adjoint(matrix).passed
        assert assert_linear(matrix).passed
    matrix = banded(10**5, dtype)
    assert failure(
        assert_adjoint, matrix, matrix.conj().T + sparse.coo_array(([1], ([5], [9])), matrix.shape, dtype)
    )


def test_a_wrong_entry_cannot_hide_in_a_small_row():
    matrix = dense((40, 30), "float32") * np.logspace(-12, 12, 40, dtype="float32")[:, None]
    wrong = matrix.T.copy()
    wrong[3, 0] *= -1
    assert "far smaller" in failure(assert_adjoint, matrix, wrong).hint
    assert assert_adjoint(matrix, wrong, balance=False).passed


def test_outputs_that_are_only_the_noise_of_an_fft_raise_no_alarm():
    kernel = np.exp(-(np.arange(-30, 31) ** 2) / 8)
    pair = (lambda x: scipy.signal.fftconvolve(x, kernel), lambda y: np.correlate(y, kernel))
    assert all(assert_adjoint(*pair, input_shape=200, seed=seed).passed for seed in range(20))


FORMS = {
    "dense": lambda a, b: ((a, b), {}),
    "lists": lambda a, b: ((a.tolist(), b.tolist()), {"rtol": 1e-5}),
    "sparse": lambda a, b: ((sparse.csr_matrix(a), sparse.csc_array(b)), {}),
    "operators": lambda a, b: ((aslinearoperator(a), aslinearoperator(b)), {}),
    "operator": lambda a, b: ((LinearOperator(a.shape, a.dot, b.dot, dtype=a.dtype),), {}),
    "functions": lambda a, b: ((a.dot, b.dot), {"input_shape": a.shape[1], "dtype": a.dtype}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_form_passes_when_right_and_fails_when_wrong(form, dtype):
    matrix = dense((7, 4), dtype)
    right = matrix.conj().T
    operands, options = FORMS[form](matrix, right)
    assert assert_adjoint(*operands, **options).shape == (7, 4)
    assert assert_linear(operands[0], **options).passed
    one_entry, with_nan = right.copy(), right.copy()
    one_entry[1, 2] += 0.01
    with_nan[0, 0] = np.nan
    pairs = [
        (matrix, one_entry),
        (matrix, with_nan),
        (matrix, 0 * right),
        (0 * matrix, right),
        (matrix, -right),
    ]
    for pair in pairs:
        operands, options = FORMS[form](*pair)
        assert "without the conjugate" not in str(failure(assert_adjoint, *operands, **options))
    if matrix.dtype.kind == "c":
        operands, options = FORMS[form](matrix, matrix.T)
        assert "without the conjugate" in failure(assert_adjoint, *operands, **options).hint


def test_a_complex_function_gets_complex_probes_unasked():
    assert (
        assert_adjoint(np.fft.fft2, lambda y: 24 * np.fft.ifft2(y), input_shape=(4, 6)).dtype == "complex128"
    )
    failure(assert_adjoint, lambda x: 1j * x, lambda y: -1j * y.conj(), input_shape=3)
    failure(assert_linear, lambda x: 1j * x.conj(), input_shape=3)


def test_the_tolerance_follows_the_type_that_comes_out():
    single = dense((9, 9), "float32")
    result = assert_adjoint(lambda x: single @ np.float32(x), single.T, input_shape=9)
    assert 1e-9 < result.error < result.rtol < 1e-5


def test_functions_may_work_in_place_and_reuse_a_buffer():
    buffer = np.zeros(5)
    pair = (lambda x: np.cumsum(x, out=x), lambda y: np.cumsum(y[::-1], out=buffer)[::-1])
    assert assert_adjoint(*pair, input_shape=5).passed
    failure(assert_adjoint, pair[0], pair[0], input_shape=5)


def test_symmetry_with_and_without_the_conjugate():
    matrix = dense((6, 6), complex)
    hermitian, symmetric = matrix + matrix.conj().T, matrix + matrix.T
    assert assert_symmetric(hermitian).passed
    assert assert_symmetric(symmetric, conjugate=False).passed
    failure(assert_symmetric, hermitian, conjugate=False)
    assert "without the conjugate" in failure(assert_symmetric, symmetric).hint
    failure(assert_symmetric, np.triu(np.ones((3, 3), int)))


@pytest.mark.parametrize(
    "function",
    [
        np.abs,
        np.sort,
        np.ones_like,
        lambda x: x + 1e-9,
        lambda x: np.clip(x, -100, 100),
        lambda x: np.where(abs(x) < 1e-3, 0, x),
        lambda x: np.r_[x[1:], abs(x[0])],
        lambda x: x * np.nan,
    ],
)
def test_what_is_not_linear(function):
    assert "not linear" in str(failure(assert_linear, function, input_shape=1000))


def test_a_seed_gives_one_result_and_its_error_is_a_tolerance_that_passes():
    matrix = dense((4, 4), float)
    first, again, other = (failure(assert_symmetric, matrix, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.left != other.left
    assert assert_symmetric(matrix, seed=1, rtol=first.error).passed


@pytest.mark.parametrize(
    ("check", "operands", "options", "message"),
    [
        (assert_adjoint, [np.zeros((3, 2))], {}, "0 for every input"),
        (assert_symmetric, [sparse.csr_array((3, 3))], {}, "0 for every input"),
        (assert_linear, [np.zeros_like], {"input_shape": 3}, "0 for every input"),
        (assert_adjoint, [np.ones((0, 2))], {}, "empty"),
        (assert_adjoint, [sparse.csr_array((2, 0))], {}, "nothing to check"),
        (assert_adjoint, [np.ones(3)], {}, "two dimensions"),
        (assert_adjoint, [np.ma.masked_equal(np.eye(2), 0)], {}, "masked"),
        (assert_adjoint, [np.ones((3, 2)), np.ones((3, 2))], {}, "takes the shape"),
        (assert_adjoint, [np.ones((3, 2)), np.sum], {}, "gives the shape"),
        (assert_adjoint, [np.cumsum], {"input_shape": 3}, "second argument"),
        (assert_adjoint, [LinearOperator((2, 2), np.cumsum)], {}, "not implemented"),
        (assert_linear, [np.cumsum], {}, "give input_shape"),
        (assert_symmetric, [np.ones((3, 2))], {}, "square"),
        (assert_symmetric, [np.eye(3, dtype="float16")], {}, "give rtol"),
        (assert_symmetric, [np.eye(3)], {"rtol": np.inf}, "rtol must be"),
    ],
)
def test_what_cannot_be_checked_is_refused(check, operands, options, message):
    with pytest.raises(CannotCheck, match=message):
        check(*operands, **options)
