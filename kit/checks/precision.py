"""One function in float32 against itself in float64."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kit import numeric
from kit.checks.arrays import place, widened
from kit.checks.closeness import Place, needed_rtol, scale_of, tolerances
from kit.checks.conditioning import ROUNDOFF, Evaluation, narrowed
from kit.checks.outcome import CannotCheck, Result, conclude
from kit.numeric import Array
from kit.text import count, shortened

Diagnosis = Literal["accurate", "unstable", "ill-conditioned", "unexplained", "range", "rounding", "float64"]

_SLACK = 16  # how many roundings' worth of error a sound formula may gather
_ILL_CONDITIONED = 10
_MEANING = {
    "accurate": "float32 agrees with float64",
    "unstable": "the formula is unstable: it loses digits that its inputs do not account for",
    "ill-conditioned": "the input is ill-conditioned: no formula can do much better in float32",
    "unexplained": "digits are lost, and as the function refuses nearby inputs, the cause is unknown",
    "range": "an input or the result is outside the range of float32",
    "rounding": "the tolerance is tighter than ordinary rounding in float32",
    "float64": "the function returns float64 for float32 inputs: cast its result if that is meant",
}


@dataclass(frozen=True)
class Precision(Result):
    """The fields from `worst` on describe one result: the worst, and an unstable one before any other."""

    atol: float
    diagnosis: Diagnosis
    size: int
    mismatches: int
    promotes: bool  # float32 inputs give a float64 result
    correctly_rounded: bool  # every result is the float64 one, rounded
    worst: Place  # float32 against float64, on the same rounded inputs
    exact: complex  # in float64, on the inputs as given
    worst_input: tuple[Any, ...] | None  # None where no slice of the inputs gives that result
    digits_lost: float  # by computing in float32, of its 7.2
    digits_lost_to_inputs: float  # by rounding the inputs to float32
    condition: float

    def __str__(self) -> str:
        lines = [
            f"{'Precise' if self.passed else 'Not precise'}: {_MEANING[self.diagnosis]}",
            f"{self.mismatches:,} of {count(self.size, 'result')} "
            f"beyond rtol={self.rtol:g}, atol={self.atol:.3g}",
            f"worst{self.worst.where}: {self.worst.actual} in float32, {self.worst.expected} in float64"
            + ("" if self.exact == self.worst.expected else f", {self.exact} on the unrounded inputs"),
        ]
        if self.worst_input:
            shown = (shortened(" ".join(str(x).split()), 200) for x in self.worst_input)
            lines.append(f"its input: {', '.join(shown)}")
        lines.append(
            f"digits lost, of 7.2: {self.digits_lost:.1f} in computing, {self.digits_lost_to_inputs:.1f} in "
            f"rounding the inputs; condition number about {self.condition:.2g}"
        )
        if self.promotes and self.diagnosis != "float64":
            lines.append(f"also, {_MEANING['float64']}")
        if self.correctly_rounded and self.diagnosis == "accurate":
            lines.append(
                "every result is correctly rounded, as from a single operation or from float64 inside"
            )
        return "\n  ".join(lines)


def assert_precise(
    function: Callable[..., Any], *inputs: Any, rtol: float | None = None, atol: float | None = None
) -> Precision:
    """Check `function(*inputs)` in float32 against float64, both on the inputs as float32 rounds them.

    What that rounding itself costs is measured apart, and held to the same tolerance.
    Integer inputs are passed as they are. The function must be deterministic.
    """
    __tracebackhide__ = True
    rtol, atol = tolerances(rtol, atol, np.dtype(np.float32))
    run = Evaluation(function, inputs)
    single, double, exact = run.single, run.double, run.exact
    movement, probed = run.probe()
    _require_reference(run, probed)

    with np.errstate(all="ignore"):
        computing = needed_rtol(numeric.absolute_gap(single, double), scale_of(double), atol)
        rounding = needed_rtol(numeric.absolute_gap(double, exact), scale_of(exact), atol)
        errors = np.maximum(computing, rounding)
        # The rounding of the inputs is one more probe, and the only one that a picky function accepts.
        condition = np.maximum(numeric.scaled(movement, scale_of(exact)), rounding) / ROUNDOFF
        overflows = np.isinf(narrowed(double))
        explained = _SLACK * ROUNDOFF * np.maximum(condition, 1)
    unstable = (computing > rtol) & (computing > explained) & ~overflows
    # Among equal errors, such as none at all, the most fragile result is the one to show.
    ranking = np.where(unstable, computing, -1) if unstable.any() else errors
    worst = int(np.where(ranking == ranking.max(), condition, -1).argmax())
    index = place(worst, run.shape)
    behind = run.inputs_behind(index)

    diagnosis: Diagnosis
    if unstable.any():
        diagnosis = "unexplained" if run.refused_a_probe else "unstable"
    elif errors[worst] <= rtol:
        diagnosis = "float64" if run.promotes else "accurate"
    elif _out_of_range(exact[worst]) or any(map(_out_of_range, behind or run.inputs)):
        diagnosis = "range"
    else:
        diagnosis = "ill-conditioned" if condition[worst] >= _ILL_CONDITIONED else "rounding"
    result = Precision(
        passed=diagnosis == "accurate",
        error=math.inf if run.promotes else float(errors.max()),
        rtol=rtol,
        atol=atol,
        diagnosis=diagnosis,
        size=errors.size,
        mismatches=int((errors > rtol).sum()),
        promotes=run.promotes,
        correctly_rounded=not numeric.unequal(single, narrowed(double)).any(),
        worst=Place(index, single[worst].item(), double[worst].item()),
        exact=exact[worst].item(),
        worst_input=behind and tuple(x.tolist() if x.size <= 8 else x for x in behind),
        digits_lost=_digits(computing[worst]),
        digits_lost_to_inputs=_digits(rounding[worst]),
        condition=min(float(condition[worst]), 2.0**53),  # finite, so that a swept function may return it
    )
    return conclude(result)


def _require_reference(run: Evaluation, probed: Array) -> None:
    """A function that agrees with itself only for want of a better result must not pass."""
    if np.isnan(run.exact).any():
        where = list(place(int(np.isnan(run.exact).argmax()), run.shape))
        raise CannotCheck(f"the function gives NaN in float64 too, first at {where}: check its inputs")
    if not np.isfinite(run.exact).any():
        raise CannotCheck("the function gives no finite result in float64: check its inputs")
    # Results that follow the inputs, yet always fit float32, have been through it.
    moved = probed[np.isfinite(probed) & (probed != run.exact) & (probed != np.round(probed))]
    casts_down = moved.size > 0 and (narrowed(moved) == moved).all() and (run.single == run.double).all()
    if casts_down or (run.exact.dtype.kind in "fc" and np.finfo(run.exact.dtype).bits < 64):
        raise CannotCheck(
            "the function computes in float32 or less even for float64 inputs, so it is no reference for "
            "itself: compare it with a float64 version, using assert_close"
        )


def _out_of_range(values: Array) -> bool:
    size, limits = np.abs(widened(np.asarray(values))), np.finfo(np.float32)
    return bool((np.isfinite(size) & (size > 0) & ((size < limits.tiny) | (size > limits.max))).any())


def _digits(error: float) -> float:
    return math.log10(min(max(error, ROUNDOFF), 1) / ROUNDOFF)
