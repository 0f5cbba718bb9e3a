"""Adjoint, linearity and symmetry of an operator, from its products with seeded random vectors."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kit import numeric
from kit.checks.linear_maps import Function, LinearMap, Shape, as_map, own_adjoint
from kit.checks.outcome import CannotCheck, Result, conclude, tolerance_or
from kit.numeric import Array

_BALANCING_PASSES = 3
_LOOSEST_DEFAULT = 0.01
_WORDING = {
    "adjoint": ("The adjoint is right", "The adjoint is wrong", "<y, A x>", "<A' y, x>"),
    "symmetry": ("The operator is symmetric", "The operator is not symmetric", "<y, A x>", "<A y, x>"),
    "linearity": ("The operator is linear", "The operator is not linear", "A(a x + b y)", "a A x + b A y"),
}


@dataclass(frozen=True)
class OperatorCheck(Result):
    """`left` and `right` are the two sides of the identity, where they are furthest apart."""

    law: str
    shape: tuple[int, int]
    dtype: str
    seed: int
    left: complex
    right: complex
    hint: str | None

    def __str__(self) -> str:
        holds, broken, left, right = _WORDING[self.law]
        lines = [
            f"{holds if self.passed else broken}: relative error {self.error:.3g} at rtol={self.rtol:.3g}",
            f"{left} is {self.left:.9g} and {right} is {self.right:.9g}",
            f"{self.shape[0]:,} x {self.shape[1]:,}, {self.dtype}, seed {self.seed}",
        ]
        return "\n  ".join([*lines, self.hint] if self.hint else lines)


@dataclass(frozen=True)
class _Finding:
    error: float
    left: complex
    right: complex
    hint: str | None = None


def assert_adjoint(
    operator: Any,
    adjoint: Any = None,
    *,
    input_shape: int | Shape | None = None,
    dtype: Any = None,
    seed: int = 0,
    rtol: float | None = None,
    balance: bool = True,
    to_device: Function | None = None,
) -> OperatorCheck:
    """Check that `<y, A x>` equals `<A' y, x>`, where `A'` is the conjugate transpose.

    Each of the two is a dense or sparse matrix, a linear operator or a function. A function as `operator`
    needs `input_shape`, and gets `dtype` (float64 by default) through `to_device`, such as `cupy.asarray`.
    Without `adjoint`, the operator's own is checked. `balance` repeats the check with rows and columns
    brought to one size, so that large entries cannot hide a wrong small one.
    """
    __tracebackhide__ = True
    forward = as_map(operator, "the operator", input_shape, dtype, to_device)
    adjoint = own_adjoint(operator) if adjoint is None else adjoint
    backward = as_map(adjoint, "the adjoint", forward.output_shape, forward.dtype, forward.send)
    backward.output_shape, forward.dtype = forward.input_shape, backward.dtype
    return _conclude("adjoint", _duality(forward, backward, seed, balance), seed, rtol, forward, backward)


def assert_symmetric(
    operator: Any,
    *,
    conjugate: bool = True,
    input_shape: int | Shape | None = None,
    dtype: Any = None,
    seed: int = 0,
    rtol: float | None = None,
    balance: bool = True,
    to_device: Function | None = None,
) -> OperatorCheck:
    """Check that the operator is its own adjoint or, without `conjugate`, its own transpose.

    The other arguments are those of `assert_adjoint`.
    """
    __tracebackhide__ = True
    forward = as_map(operator, "the operator", input_shape, dtype, to_device)
    if forward.input_shape != forward.output_shape:
        raise CannotCheck(
            f"the operator takes the shape {forward.input_shape} to {forward.output_shape}, "
            "and only a square one can be symmetric"
        )
    backward = (
        forward if conjugate else replace(forward, function=lambda y: forward.function(y.conj()).conj())
    )
    return _conclude("symmetry", _duality(forward, backward, seed, balance), seed, rtol, forward)


def assert_linear(
    operator: Any,
    *,
    input_shape: int | Shape | None = None,
    dtype: Any = None,
    seed: int = 0,
    rtol: float | None = None,
    to_device: Function | None = None,
) -> OperatorCheck:
    """Check that `A(a x + b y)` equals `a A x + b A y`. The arguments are those of `assert_adjoint`."""
    __tracebackhide__ = True
    forward = as_map(operator, "the operator", input_shape, dtype, to_device)
    random = np.random.default_rng(seed)
    x, y = forward.probes(random), forward.probes(random)
    a, b = (0.6 + 0.3j, -0.2 - 0.7j) if forward.dtype.kind == "c" else (0.6, -0.7)
    # Small arguments show up an offset or a threshold, and large ones a clip.
    factors = np.resize([1, 2.0**-10, 2.0**10], len(x))[:, None]
    with np.errstate(all="ignore"):
        of_x, of_y = forward(x), forward(y)
        combined = forward(factors * (a * x + b * y)) / factors
        finding = _compare(combined, a * of_x + b * of_y, _rms(np.stack([of_x, of_y])))
    return _conclude("linearity", finding, seed, rtol, forward)


def _duality(forward: LinearMap, backward: LinearMap, seed: int, balance: bool) -> _Finding:
    random = np.random.default_rng(seed)
    x, y = forward.probes(random), backward.probes(random)
    with np.errstate(all="ignore"):
        of_x, of_y = forward(x), backward(y)
        scale = max(_norm(of_x), _norm(of_y))
        plain = _compare(y.conj() @ of_x.T, of_y.conj() @ x.T, scale)
        if not math.isfinite(plain.error):
            return plain
        if _compare(y @ of_x.T, of_y @ x.T, scale).error < plain.error / 100:
            return replace(plain, hint="the two sides agree without the conjugate")
        if not balance:
            return plain
        columns: Any = 1.0
        for _ in range(_BALANCING_PASSES):
            rows = _weights(forward, columns * x)
            columns = _weights(backward, rows * y)
        # Fresh probes, as weights that are fitted to a probe magnify whatever cancelled in it.
        x, y = columns * forward.probes(random), rows * backward.probes(random)
        (of_x, x_level), (of_y, y_level) = _with_level(forward, x), _with_level(backward, y)
        scale = max(_norm(rows * x_level), _norm(columns * y_level))
        balanced = _compare(y.conj() @ of_x.T, of_y.conj() @ x.T, scale) if scale else plain
    if not plain.error < balanced.error < math.inf:
        return plain
    hidden = balanced.error > 100 * plain.error and balanced.error > _default_rtol(forward, backward)
    return replace(
        balanced, hint="the fault is in rows or columns far smaller than the rest" if hidden else None
    )


def _with_level(apply: LinearMap, vectors: Array) -> tuple[Array, Array]:
    """The products, and for each output the size that its rounding errors go by.

    That is its own size in a matrix product. In an FFT a small output is as noisy as the largest,
    so the noise is measured, by a second product that rounds differently.
    """
    products = apply(vectors)
    noise = numeric.absolute_gap(products, apply(vectors * 0.7) / 0.7)
    return products, np.maximum(np.abs(products), noise / float(apply.limits.eps)).max(axis=0)


def _weights(apply: LinearMap, vectors: Array) -> Array:
    """Factors that bring all outputs to one size, and 0 for those that are all but underflowing."""
    level = _with_level(apply, vectors)[1]
    return np.where(level > apply.limits.tiny / apply.limits.eps, 1 / level, 0)


def _compare(left: Array, right: Array, scale: float) -> _Finding:
    gap = np.where(np.isfinite(left) & np.isfinite(right), numeric.absolute_gap(left, right), np.inf)
    sides = left.flat[gap.argmax()].item(), right.flat[gap.argmax()].item()
    if not np.isfinite(gap).all() or not math.isfinite(scale):
        return _Finding(math.inf, *sides, "a product holds NaN or an infinity")
    if not scale and not gap.any():
        raise CannotCheck("the operator gives 0 for every input, which would pass any check: see that it ran")
    return _Finding(_rms(gap) / scale if scale else math.inf, *sides)


def _rms(values: Array) -> float:
    size = np.abs(values)
    peak = size.max()  # keeps the squares in range
    return float(peak * np.sqrt(np.mean(np.square(size / peak)))) if peak else 0.0


def _norm(vectors: Array) -> float:
    """The typical length of the vectors. For products with probes, it estimates the Frobenius norm."""
    return _rms(vectors) * math.sqrt(vectors.shape[-1])


def _default_rtol(*maps: LinearMap) -> float:
    """Rounding errors of random sign grow as the root of the longest sum. The rest is room for chance."""
    longest = max(math.prod(shape) for each in maps for shape in (each.input_shape, each.output_shape))
    return max(float(each.limits.eps) for each in maps) * (32 + 4 * math.sqrt(longest))


def _conclude(law: str, finding: _Finding, seed: int, rtol: float | None, *maps: LinearMap) -> OperatorCheck:
    __tracebackhide__ = True
    default = _default_rtol(*maps)
    if rtol is None and default > _LOOSEST_DEFAULT:
        raise CannotCheck(f"at this precision, rounding could hide an error of {default:.2g}: give rtol")
    rtol = tolerance_or(default, rtol, "rtol")
    passed = finding.error <= rtol
    result = OperatorCheck(
        passed=passed,
        error=finding.error,
        rtol=rtol,
        law=law,
        shape=(math.prod(maps[0].output_shape), math.prod(maps[0].input_shape)),
        dtype=maps[0].dtype.name,
        seed=seed,
        left=finding.left,
        right=finding.right,
        hint=None if passed else finding.hint,
    )
    return conclude(result)
