"""From the error that each seed gave: its distribution, and the tolerance for a chosen failure rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kit.errors import KitError
from kit.numeric import Array, rounded_up

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

CONFIDENCE = 0.95
DEFAULT_RATES = (0.01, 0.001, 0.0001)
_QUANTILES = {"median": 0.5, "90%": 0.9, "99%": 0.99, "99.9%": 0.999}


@dataclass(frozen=True)
class Tolerance:
    """A tolerance that at most `rate` of all seeds exceed, with 95% confidence.

    `value` is None with fewer seeds than `seeds_needed`, or where too many errors are not finite.
    """

    rate: float
    value: float | None
    seeds_needed: int


@dataclass(frozen=True)
class ErrorSpread:
    """Plain data that is strict JSON: a quantile that is not finite is None."""

    seeds: int
    nonfinite: int
    quantiles: dict[str, float | None]
    tolerances: list[Tolerance]

    def __str__(self) -> str:
        shown = ", ".join(f"{name} {_number(value)}" for name, value in self.quantiles.items())
        return "\n".join([f"Error over {self.seeds:,} seeds: {shown}", *map(self._advice, self.tolerances)])

    def _advice(self, tolerance: Tolerance) -> str:
        goal = f"  for a failure rate of at most {tolerance.rate * 100:g}%:"
        if tolerance.value is not None:
            return f"{goal} a tolerance of {tolerance.value:g} ({CONFIDENCE:.0%} confidence)"
        if self.seeds < tolerance.seeds_needed:
            return f"{goal} too few seeds to tell; it takes {tolerance.seeds_needed:,}"
        return f"{goal} no tolerance, as {self.nonfinite:,} errors are not finite"


def error_spread(errors: ArrayLike, *, rates: Sequence[float] = DEFAULT_RATES) -> ErrorSpread:
    """Summarise one error per seed. NaN counts as an error that no tolerance admits."""
    values = np.abs(np.asarray(errors, dtype=np.float64)).ravel()
    if not values.size:
        raise KitError("There are no errors to summarise: no seed ran a check that notes one.")
    ranked = np.sort(np.where(np.isnan(values), np.inf, values))
    count = len(ranked)
    # A quantile with no seed above it would only repeat the largest error.
    ranks = {name: math.ceil(share * count) for name, share in _QUANTILES.items()}
    ranks = {name: rank for name, rank in ranks.items() if rank < count} | {"largest": count}
    return ErrorSpread(
        seeds=count,
        nonfinite=int(np.isinf(ranked).sum()),
        quantiles={name: _finite(ranked[rank - 1]) for name, rank in ranks.items()},
        tolerances=[_tolerance(ranked, rate) for rate in rates],
    )


def _tolerance(ranked: Array, rate: float) -> Tolerance:
    from scipy.special import bdtr

    if not 0 < rate < 1:
        raise KitError(f"A failure rate lies between 0 and 1, such as 0.001, and {rate} does not.")
    count = len(ranked)
    # The error with k seeds above it is too low a tolerance only if at most k seeds fell in the top `rate`
    # of all errors. That chance is binomial, whatever the errors' distribution.
    safe = int((bdtr(np.arange(math.ceil(rate * count)), count, rate) <= 1 - CONFIDENCE).sum())
    return Tolerance(
        rate=rate,
        value=_finite(rounded_up(float(ranked[-safe]))) if safe else None,
        seeds_needed=math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate)),
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _number(value: float | None) -> str:
    return "not finite" if value is None else f"{value:.3g}"
