"""Two arrays against NumPy's rule: `abs(actual - expected) <= atol + rtol * abs(expected)`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kit import numeric
from kit.checks.arrays import coarsest, place, to_host, widened
from kit.checks.outcome import CannotCheck, Result, conclude, tolerance_or
from kit.numeric import Array, rounded_up
from kit.text import count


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

    def at(position: Any) -> Place:
        return Place(place(position, actual.shape), a[position].item(), b[position].item())

    finite = np.isfinite(a) & np.isfinite(b)
    nan = np.isnan(a) | np.isnan(b)
    nans = np.isnan(a) != np.isnan(b) if equal_nan else nan
    infinities = ~finite & ~nan & (a != b)
    nonfinite = nans | infinities
    if nan.all() and not nans.any():
        raise CannotCheck("every value is NaN on both sides, so there is nothing to check")

    gap, scale = np.where(finite, numeric.absolute_gap(a, b), 0), scale_of(b)
    with np.errstate(over="ignore", invalid="ignore"):

        def beyond(rtol: float, atol: float) -> Array:
            return (gap > atol + rtol * scale) | np.isinf(gap) | nonfinite

        mismatches = int(beyond(rtol, atol).sum())
        error = math.inf if nonfinite.any() else float(needed_rtol(gap, scale, atol).max())
        overshoot = numeric.scaled(gap, atol + rtol * scale)
        worst = np.where(finite & (overshoot == overshoot.max()), gap, -1).argmax()
        result = Closeness(
            passed=not mismatches,
            error=error,
            rtol=rtol,
            atol=atol,
            size=a.size,
            mismatches=mismatches,
            nans=int(nans.sum()),
            infinities=int(infinities.sum()),
            worst=at(worst) if finite.any() else None,
            first_nonfinite=at(nonfinite.argmax()) if nonfinite.any() else None,
            passing_rtol=_passing(error, lambda value: beyond(value, atol)),
            passing_atol=_passing(
                float((gap - rtol * scale).max(initial=0)), lambda value: beyond(rtol, value)
            ),
        )
    return conclude(result)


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
    return np.nan_to_num(np.abs(widened(np.where(np.isfinite(expected), expected, 0))))


def needed_rtol(gap: Array, scale: Array, atol: float) -> Array:
    with np.errstate(over="ignore"):
        return numeric.scaled(np.maximum(gap - atol, 0), scale)


def _passing(least: float, beyond: Callable[[float], Array]) -> float | None:
    """A short tolerance that has been tried. `least` itself can fall short by a rounding."""
    candidates = (rounded_up(value) for value in (least, least * 1.001))
    return next((value for value in candidates if math.isfinite(value) and not beyond(value).any()), None)
