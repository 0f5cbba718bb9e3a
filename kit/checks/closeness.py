"""Two arrays against NumPy's rule: `abs(actual - expected) <= atol + rtol * abs(expected)`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from kit import numeric
from kit.checks.arrays import coarsest, place, to_host, widened
from kit.checks.outcome import CannotCheck, Result, conclude, tolerance_or
from kit.cores import on_all_cores
from kit.numeric import Array, rounded_up
from kit.text import count

_BLOCK = 1 << 16  # values examined at a time, so that the temporaries stay in the cache


@dataclass(frozen=True)
class Place:
    index: tuple[int, ...]
    actual: complex
    expected: complex

    @property
    def where(self) -> str:
        return f" at {list(self.index)}" if self.index else ""

    def __str__(self) -> str:
        return f"{self.actual}{self.where}, where {self.expected} was expected"


@dataclass(frozen=True)
class Closeness(Result):
    """`mismatches` counts all that fail: finite values, and those in `nans` and `infinities`."""

    atol: float
    size: int
    mismatches: int
    nans: int
    infinities: int
    worst: Place | None  # among the finite values
    first_nonfinite: Place | None  # among the mismatches
    passing_rtol: float | None  # with `atol` as it is
    passing_atol: float | None  # with `rtol` as it is

    @property
    def share(self) -> float:
        return self.mismatches / self.size

    def __str__(self) -> str:
        lines = [
            f"{'Close' if self.passed else 'Not close'}: {self.mismatches:,} of {count(self.size, 'value')} "
            f"({self.share * 100:.3g}%) beyond rtol={self.rtol:g}, atol={self.atol:.3g}"
        ]
        if self.worst:
            lines.append(f"worst finite value: {self.worst}")
        if self.first_nonfinite:
            lines.append(f"{self.nans:,} NaN and {self.infinities:,} infinite, first: {self.first_nonfinite}")
        passing = (("rtol", self.passing_rtol, "atol"), ("atol", self.passing_atol, "rtol"))
        ways = [f"{name}={value:g} at this {other}" for name, value, other in passing if value is not None]
        lines.append(f"passes with {', or with '.join(ways)}" if ways else "no tolerance would pass")
        return "\n  ".join(lines)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
) -> Closeness:
    """Check two arrays of one shape. The tolerances default to the coarser type's, and to 0 for integers.

    An infinity matches only itself. NaN matches nothing, unless `equal_nan` lets it match NaN.
    """
    __tracebackhide__ = True
    actual, expected = to_host(actual, "actual"), to_host(expected, "expected")
    if actual.shape != expected.shape:
        raise CannotCheck(
            f"actual has the shape {actual.shape} and expected has {expected.shape}: "
            "nothing is broadcast, so use np.broadcast_to if that is meant"
        )
    rtol, atol = tolerances(rtol, atol, actual.dtype, expected.dtype)
    a, b = actual.ravel(), expected.ravel()

    def examine(start: int) -> _Part:
        def at(position: Any) -> Place:
            position += start
            return Place(place(position, actual.shape), a[position].item(), b[position].item())

        block = slice(start, start + _BLOCK)
        with np.errstate(over="ignore", invalid="ignore"):
            return _examine(a[block], b[block], rtol, atol, equal_nan, at)

    whole = reduce(_joined, on_all_cores(examine, range(0, a.size, _BLOCK)))
    if whole.all_nan and not whole.result.nans:
        raise CannotCheck("every value is NaN on both sides, so there is nothing to check")
    return conclude(whole.result)


class _Part(NamedTuple):
    result: Closeness
    badness: tuple[float, float]  # of its worst value: how many times the gap is over its limit, and the gap
    all_nan: bool


def _examine(
    a: Array, b: Array, rtol: float, atol: float, equal_nan: bool, at: Callable[[Any], Place]
) -> _Part:
    gap, scale = numeric.absolute_gap(a, b), scale_of(b)
    finite = np.isfinite(a) & np.isfinite(b)
    nans, odd, all_nan = 0, np.empty(0, int), False  # `odd` lists the mismatches that are not finite
    if not (all_finite := finite.all()):
        nan = np.isnan(a) | np.isnan(b)
        odd = np.flatnonzero(
            ~finite & np.where(nan, np.isnan(a) != np.isnan(b) if equal_nan else True, a != b)
        )
        nans, all_nan = int(nan[odd].sum()), bool(nan.all())
        gap[~finite] = 0
    overflowed = np.isinf(gap)

    def beyond(limit: Array) -> int:
        return len(odd) + int(np.count_nonzero((gap > limit) | overflowed))

    relative = rtol * scale
    mismatches, overshoot = beyond(limit := atol + relative), numeric.scaled(gap, limit)
    furthest = np.flatnonzero((overshoot == overshoot.max()) & finite)
    worst = furthest[gap[furthest].argmax()] if all_finite or finite.any() else None
    error = math.inf if len(odd) else float(needed_rtol(gap, scale, atol).max())
    result = Closeness(
        passed=not mismatches,
        error=error,
        rtol=rtol,
        atol=atol,
        size=a.size,
        mismatches=mismatches,
        nans=nans,
        infinities=len(odd) - nans,
        worst=None if worst is None else at(worst),
        first_nonfinite=at(odd[0]) if len(odd) else None,
        passing_rtol=_passing(error, lambda value: beyond(atol + value * scale)),
        passing_atol=_passing(float((gap - relative).max(initial=0)), lambda value: beyond(value + relative)),
    )
    return _Part(result, (-1, -1) if worst is None else (overshoot[worst], gap[worst]), all_nan)


def _joined(first: _Part, second: _Part) -> _Part:
    a, b = first.result, second.result
    worse = second if second.badness > first.badness else first
    result = replace(
        worse.result,
        passed=a.passed and b.passed,
        error=max(a.error, b.error),
        size=a.size + b.size,
        mismatches=a.mismatches + b.mismatches,
        nans=a.nans + b.nans,
        infinities=a.infinities + b.infinities,
        first_nonfinite=a.first_nonfinite or b.first_nonfinite,
        passing_rtol=_looser(a.passing_rtol, b.passing_rtol),
        passing_atol=_looser(a.passing_atol, b.passing_atol),
    )
    return _Part(result, worse.badness, first.all_nan and second.all_nan)


def _looser(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else max(a, b)


def tolerances(rtol: float | None, atol: float | None, *dtypes: np.dtype[Any]) -> tuple[float, float]:
    """By default three quarters of the type's digits, and an `atol` that forgives underflow alone.

    Any larger `atol` would pass whatever is small enough.
    """
    limits = coarsest(*dtypes)
    return (
        tolerance_or(float(f"1e-{math.ceil(limits.precision * 0.75)}") if limits else 0.0, rtol, "rtol"),
        tolerance_or(float(limits.smallest_subnormal) if limits else 0.0, atol, "atol"),
    )


def scale_of(expected: Array) -> Array:
    """What `rtol` multiplies. It is always finite, so that it excuses nothing."""
    scale = np.abs(widened(expected))
    return scale if np.isfinite(scale).all() else np.nan_to_num(np.where(np.isfinite(expected), scale, 0))


def needed_rtol(gap: Array, scale: Array, atol: float) -> Array:
    with np.errstate(over="ignore"):
        return numeric.scaled(np.maximum(gap - atol, 0), scale)


def _passing(least: float, beyond: Callable[[float], int]) -> float | None:
    """A short tolerance that has been tried. `least` itself can fall short by a rounding."""
    candidates = (rounded_up(value) for value in (least, least * 1.001))
    return next((value for value in candidates if math.isfinite(value) and not beyond(value)), None)
