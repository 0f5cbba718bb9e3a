"""The checks on real libraries. Where one finds something, arithmetic of the test's own confirms it."""

import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.sparse.linalg import LaplacianNd, aslinearoperator, splu
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import TSNE, _t_sne
from threadpoolctl import threadpool_limits

from kit.checks import assert_adjoint, assert_close, assert_linear, assert_precise, assert_symmetric
from tests.checks.failing import failure, outcome
from tests.execute.commands import has_gpu

DTYPES = ["float32", "float64", "complex64", "complex128"]
FAR_POINT = np.float32([500.782989501953125, -3230.845947265625])
POINTS = 30


def scattered(shape, dtype):
    real, imaginary, chance = np.random.default_rng(0).normal(size=(3, *shape))
    values = real + 1j * imaginary if np.dtype(dtype).kind == "c" else real
    return sparse.csr_matrix((values * (chance > 0)).astype(dtype))


def gradients(embedding):
    """t-SNE's Barnes-Hut gradient in float32, with its approximation off, and the exact one in float64."""
    data = np.random.default_rng(0).normal(size=(POINTS, 5))
    affinities = _t_sne._joint_probabilities(squareform(pdist(data, "sqeuclidean")), 5, 0)
    by_tree = sparse.csr_matrix(squareform(affinities))
    return (
        _t_sne._kl_divergence_bh(embedding.ravel(), by_tree, 1, POINTS, 2, angle=0)[1],
        _t_sne._kl_divergence(embedding.ravel().astype(float), affinities, 1, POINTS, 2)[1],
    )


def far_embedding(seed):
    return FAR_POINT + np.random.default_rng(seed).normal(size=(POINTS, 2)).astype("float32")


def test_tsne_keeps_its_digits_far_from_the_origin():
    assert all(assert_close(*gradients(far_embedding(seed)), atol=1e-6).passed for seed in range(20))


def test_tsne_leaves_coincident_points_out_of_its_normalising_sum():
    embedding = far_embedding(0)
    embedding[1] = embedding[0]
    by_tree, exact = gradients(embedding)
    kernel = squareform(1 / (1 + pdist(embedding.astype(float), "sqeuclidean")))
    repulsion = 4 * (kernel[..., None] ** 2 * (embedding[:, None] - embedding)).sum(1).ravel()
    without_the_pair = exact + repulsion / kernel.sum() - repulsion / (kernel.sum() - 2)
    assert failure(assert_close, exact, without_the_pair, atol=1e-6).share > 0.9
    # Either is allowed, so that a release that mends this breaks nothing.
    found, explained = (outcome(assert_close, by_tree, one, atol=1e-6) for one in (exact, without_the_pair))
    assert found.passed != explained.passed


def test_tsne_repeats_exactly_and_stays_finite_with_every_point_doubled():
    data = np.tile(np.random.default_rng(0).normal(size=(POINTS, 5)), (2, 1))
    with threadpool_limits(1):
        first, second = (TSNE(perplexity=5, max_iter=260, random_state=0).fit_transform(data) for _ in "ab")
    assert assert_close(first, second, rtol=0, atol=0).size == 4 * POINTS


def in_its_own_type(function):
    return lambda x: function(x).astype(x.dtype)


def test_scipy_distributions_return_float64_and_most_are_accurate():
    x = np.linspace(0.05, 0.95, 19)
    assert failure(assert_precise, stats.norm.logpdf, x).diagnosis == "float64"
    for function in (stats.norm.logpdf, stats.geom.var, stats.expon.cdf, lambda p: stats.nbinom.var(3, p)):
        assert assert_precise(in_its_own_type(function), x).passed
    result = failure(assert_precise, lambda p: stats.nbinom.var(3, p), [0.5, 0.9999])
    assert (result.diagnosis, result.worst_input) == ("ill-conditioned", (0.9999,))


@pytest.mark.parametrize(
    ("function", "x", "truth"),
    [
        (stats.lognorm.var, [1e-4, 1e-3], lambda s: np.expm1(s * s) * np.exp(s * s)),
        (
            lambda a: stats.gamma.logpdf(a, a),
            [1400, 1900],
            lambda a: (a - 1) * np.log(a) - a - special.gammaln(a),
        ),
    ],
)
def test_scipy_distributions_lose_digits_on_float32_parameters(function, x, truth):
    x = np.float32(x)
    really_off = not np.allclose(function(x), truth(x.astype(float)), rtol=1e-5, atol=0)
    result = outcome(assert_precise, in_its_own_type(function), x)
    assert result.diagnosis == ("unstable" if really_off else "accurate")


@pytest.mark.parametrize("dtype", DTYPES)
def test_scipy_sparse_formats_and_operators(dtype):
    matrix = scattered((30, 20), dtype)
    wrapped = aslinearoperator(matrix)
    normal = wrapped.H @ wrapped
    formats = [matrix.asformat(name) for name in ("csr", "csc", "coo", "bsr", "dia", "lil", "dok")]
    for operator in (*formats, wrapped.T, wrapped.H, (2 + 1j) * wrapped, normal**2 + normal):
        assert assert_adjoint(operator).passed
        assert assert_linear(operator).passed
    assert assert_symmetric(normal).passed
    factors = splu((scattered((20, 20), dtype) + 5 * sparse.eye(20, dtype=dtype)).tocsc())
    assert assert_adjoint(factors.solve, lambda y: factors.solve(y, "H"), input_shape=20, dtype=dtype).passed


@pytest.mark.parametrize("boundary", ["neumann", "dirichlet", "periodic"])
def test_scipy_laplacians(boundary):
    laplacian = LaplacianNd((4, 5), boundary_conditions=boundary)
    assert assert_symmetric(laplacian).passed
    assert assert_adjoint(laplacian, laplacian.tosparse().T).passed


@pytest.fixture
def cupy():
    if not has_gpu():
        pytest.skip("needs a CUDA device")
    return pytest.importorskip("cupy")


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES)
def test_cupy_sparse_products(cupy, dtype):
    from cupyx.scipy import sparse as on_device
    from cupyx.scipy.sparse.linalg import aslinearoperator

    host = scattered((300, 200), dtype)
    matrix = on_device.csr_matrix(host)
    for operator in (matrix, matrix.tocsc(), matrix.tocoo(), matrix.toarray(), aslinearoperator(matrix)):
        assert assert_adjoint(operator).passed
        assert assert_linear(operator).passed
    assert assert_close(matrix @ cupy.ones(200, dtype), host @ np.ones(200, dtype), atol=1e-4).passed
    pair = (lambda x: matrix @ x, lambda y: matrix.T @ y)
    plain = outcome(assert_adjoint, *pair, input_shape=200, dtype=dtype, to_device=cupy.asarray)
    assert plain.passed == (host.dtype.kind != "c")


@pytest.mark.gpu
def test_cupy_functions(cupy):
    x = cupy.asarray([0.5, 3e-7])
    assert assert_precise(cupy.expm1, x).passed
    assert failure(assert_precise, lambda x: cupy.exp(x) - 1, x).worst_input == (3e-7,)
