"""Running one function at two precisions, and probing how its results depend on its inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kit import numeric
from kit.checks.arrays import sender, to_host, widened
from kit.checks.outcome import CannotCheck
from kit.numeric import Array

ROUNDOFF = 2.0**-24  # the most that rounding to float32 changes a number, relative to it
_PROBES = 8
_COARSE_STEP = 1e-5  # large enough to survive rounding to float32


def narrowed(values: Array) -> Array:
    """In float32 or complex64. Integers stay as they are."""
    with np.errstate(over="ignore"):
        return values.astype({"f": np.float32, "c": np.complex64}.get(values.dtype.kind, values.dtype))


class Evaluation:
    """Flat results: `single` and `double` on the rounded inputs, and `exact` on the inputs as given."""

    def __init__(self, function: Callable[..., Any], inputs: Sequence[Any]) -> None:
        self._function, self._senders = function, [sender(value) for value in inputs]
        self.inputs = tuple(to_host(value, f"input {number}") for number, value in enumerate(inputs, 1))
        if not any(map(_inexact, self.inputs)):
            raise CannotCheck("no input is a float, so there is no precision to lower: write 1.0 for 1")
        rounded = [narrowed(x) for x in self.inputs]
        returned = self._call(rounded)
        single = to_host(returned, "the function's result").copy()
        double, exact = self._in_float64(rounded), self._in_float64(self.inputs)
        if not single.shape == double.shape == exact.shape:
            raise CannotCheck(
                f"the result's shape depends on the precision: {single.shape}, {double.shape}, {exact.shape}"
            )
        self.shape, self.refused_a_probe = single.shape, False
        self.single, self.double, self.exact = single.ravel(), double.ravel(), exact.ravel()
        # Python's own numbers have no narrow type, so there only the value can tell.
        boxed = type(returned) in (float, complex) and not (narrowed(single) != single).any()
        self.promotes = _inexact(single) and np.finfo(single.dtype).bits > 32 and not boxed

    def probe(self) -> tuple[Array, Array]:
        """How far each result moves when the inputs move by one rounding, and the results further off."""
        random = np.random.default_rng(0)
        movement = np.zeros(self.exact.shape)
        for number in range(_PROBES):
            # Moving all inputs one way finds what sums do; random signs find what differences do.
            signs = [random.choice((-1, 1), x.shape) if number else 1 for x in self.inputs]
            moved = self._nudged([sign * ROUNDOFF for sign in signs])
            movement = np.maximum(movement, np.where(np.isfinite(moved), self._gap(moved), 0))
        return movement, self._nudged([_COARSE_STEP * random.uniform(-2, -1, x.shape) for x in self.inputs])

    def inputs_behind(self, index: tuple[int, ...]) -> tuple[Array, ...] | None:
        """The elements or rows of the inputs at a result's place, if they alone give that result."""
        if not index:
            return self.inputs
        window, depth = tuple(slice(i, i + 1) for i in index), len(index)

        def part(x: Array) -> Array:
            return (x if x.shape[:depth] == self.shape else np.broadcast_to(x, self.shape))[window]

        try:
            parts = [part(x) if x.ndim else x for x in self.inputs]
            again = self._in_float64(parts).item()
        except Exception:  # the function is the user's, and need not accept a slice
            return None
        if not np.isclose(again, self.exact.reshape(self.shape)[index], rtol=1e-6, atol=0):
            return None
        return tuple(part.reshape(part.shape[depth:]) for part in parts)

    def _gap(self, moved: Array) -> Array:
        return np.where(np.isfinite(self.exact), numeric.absolute_gap(moved, self.exact), 0)

    def _nudged(self, steps: Sequence[Any]) -> Array:
        inputs = [
            widened(x) * (1 + step) if _inexact(x) else x for x, step in zip(self.inputs, steps, strict=True)
        ]
        try:
            return self._in_float64(inputs).reshape(self.exact.shape)
        except Exception:  # the step left the function's domain, such as shares that must sum to 1
            self.refused_a_probe = True
            return self.exact

    def _in_float64(self, inputs: Sequence[Array]) -> Array:
        returned = self._call([widened(x) if _inexact(x) else x for x in inputs])
        return to_host(returned, "the function's result").copy()

    def _call(self, inputs: Sequence[Array]) -> Any:
        # Copies, as the function may write to them. NumPy's integer scalars would promote float32.
        copies = [np.array(x) if x.ndim else x[()] if _inexact(x) else x.item() for x in inputs]
        with np.errstate(all="ignore"):
            return self._function(*(send(x) for send, x in zip(self._senders, copies, strict=True)))


def _inexact(values: Array) -> bool:
    return values.dtype.kind in "fc"
