"""Distances and tolerances, for rows, leaves and checks alike."""

from __future__ import annotations

from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DEFAULT_TOLERANCE = 1e-6


def unequal(a: Array, b: Array) -> Array:
    """Where the values differ. NaN equals NaN, and 0.0 equals -0.0."""
    differs = a != b
    if a.dtype.kind == "f" and b.dtype.kind == "f":
        differs &= (a == a) | (b == b)
    elif {a.dtype.kind, b.dtype.kind} & {"i", "u"} and "f" in (a.dtype.kind, b.dtype.kind):
        # NumPy compares through float64, which merges integers beyond 2**53.
        whole, real = (b, a) if a.dtype.kind == "f" else (a, b)
        with np.errstate(invalid="ignore"):
            differs |= real.astype(whole.dtype) != whole
    return differs


def are_whole(values: Array) -> bool:
    # The first few values settle most columns.
    return all(np.array_equal(part, np.round(part), equal_nan=True) for part in (values[:8], values))


def absolute_gap(a: Array, b: Array) -> Array:
    """`abs(a - b)` in float64 or wider: 0 between equal values, infinite between unequal non-finite ones."""
    if a.dtype.kind in "iu" and a.dtype.kind == b.dtype.kind:
        return _integer_gap(a, b).astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
        gap = np.subtract(a_high, b_high, dtype=np.result_type(a, b, np.float64))
        if a_high is not a or b_high is not b:
            gap += a_low - b_low
        gap = np.abs(gap)
    undefined = np.isnan(gap)
    if undefined.any():
        gap[undefined] = np.where(unequal(a[undefined], b[undefined]), np.inf, 0.0)
    return gap


def magnitude(a: Array, b: Array) -> Array:
    """The larger of `abs(a)` and `abs(b)`, in float64."""
    return np.maximum(np.abs(a, dtype=np.float64), np.abs(b, dtype=np.float64))


def scaled(gap: Array, scale: Array) -> Array:
    """`gap / scale`, where no gap stays 0 and an infinite gap stays infinite."""
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = gap / scale
    undefined = np.isnan(ratio)
    ratio[undefined] = gap[undefined]
    return ratio


def largest_finite(*arrays: Array) -> float:
    """The largest finite magnitude in the arrays, or 0."""
    largest = 0.0
    for values in arrays:
        peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
        if not np.isfinite(peak):
            peak = float(np.abs(values[np.isfinite(values)]).max(initial=0))
        largest = max(largest, peak)
    return largest


def rounded_up(value: float, *, digits: int = 3) -> float:
    """Never below the value, so that a printed tolerance passes when typed back."""
    return float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(value))))


def ulp_gap(a: Array, b: Array) -> Array:
    """How many float steps lie between the values, in the coarser of the two types."""
    floats = [values.dtype for values in (a, b) if values.dtype.kind == "f"]
    if not floats:
        return absolute_gap(a, b)
    coarser = min(floats, key=lambda dtype: dtype.itemsize)
    with np.errstate(over="ignore"):
        steps = _integer_gap(_ordinal(a.astype(coarser, copy=False)), _ordinal(b.astype(coarser, copy=False)))
    gap = steps.astype(np.float64)
    nonfinite = ~(np.isfinite(a) & np.isfinite(b))
    gap[nonfinite] = absolute_gap(a[nonfinite], b[nonfinite])
    return gap


def _ordinal(values: Array) -> Array:
    """Number the floats of one type in order, so that neighbours differ by 1."""
    bits = values.view(f"i{values.dtype.itemsize}")
    return np.where(bits < 0, np.iinfo(bits.dtype).min - bits, bits)


def _split(values: Array) -> tuple[Array, Array | float]:
    """The part that float64 holds exactly, and the rest: the last bits of integers beyond 2**53."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return values, 0.0
    low = np.where(np.abs(values, dtype=np.float64) < 2**53, 0, values & 2047)
    return values - low, low.astype(np.float64)


def _integer_gap(a: Array, b: Array) -> Array:
    # The subtraction may wrap around; read as unsigned, it is still right.
    gap = np.maximum(a, b) - np.minimum(a, b)
    return gap.view(f"u{gap.dtype.itemsize}")


def ragged_positions(starts: Array, sizes: Array) -> Array:
    """The concatenation of `range(start, start + size)` for each pair."""
    ends = np.cumsum(sizes)
    return np.repeat(starts - (ends - sizes), sizes) + np.arange(ends[-1] if len(ends) else 0)


# SplitMix64 steps its counter by this.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def splitmix(bits: Array) -> Array:
    """SplitMix64's finaliser, in place on uint64: one to one, and each input bit affects each output bit."""
    shifted = np.empty_like(bits)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= np.right_shift(bits, shift, out=shifted)
        bits *= np.uint64(factor)
    bits ^= np.right_shift(bits, 31, out=shifted)
    return bits


def sample(size: int, most: int) -> Array:
    """Up to `most` random positions, in order, the same on every call."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))
