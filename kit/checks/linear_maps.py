"""Matrices, linear operators and functions as one thing: a map that takes stacks of flat host vectors."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kit.checks.arrays import coarsest, sender, to_host, widened
from kit.checks.outcome import CannotCheck
from kit.numeric import Array

Shape = tuple[int, ...]
Function = Callable[[Any], Any]
PROBES = 4


@dataclass
class LinearMap:
    name: str
    function: Function
    send: Function
    input_shape: Shape
    output_shape: Shape
    dtype: np.dtype[Any]
    limits: np.finfo[Any]  # of the coarsest type that has gone in or come out

    def __call__(self, vectors: Array) -> Array:
        return np.stack([self._apply(vector) for vector in vectors])

    def probes(self, random: np.random.Generator) -> Array:
        """Random inputs with no entry near 0, which would hide its column."""
        shape = (PROBES, math.prod(self.input_shape))
        if self.dtype.kind == "c":
            directions = np.exp(2j * np.pi * random.random(shape))
        else:
            directions = random.choice((-1.0, 1.0), shape)
        return widened((directions * random.uniform(0.5, 1.5, shape)).astype(self.dtype))

    def _apply(self, vector: Array) -> Array:
        result = _call(
            self.function, self.send(vector.astype(self.dtype).reshape(self.input_shape)), self.name
        )
        if result.shape != self.output_shape:
            raise CannotCheck(
                f"{self.name} gives the shape {result.shape}, where {self.output_shape} is needed"
            )
        self.limits = coarsest(self.limits.dtype, result.dtype) or self.limits
        return widened(result).ravel()


def as_map(
    operator: Any, name: str, input_shape: int | Shape | None, dtype: Any, send: Function | None
) -> LinearMap:
    send = send or sender(operator)
    if hasattr(operator, "matvec") or not callable(operator):
        operator = _matrix(operator, name)
        function = operator.matvec if hasattr(operator, "matvec") else operator.__matmul__
        shape: Shape = (operator.shape[1],)
        if input_shape is not None and _shape(input_shape) != shape:
            raise CannotCheck(f"{name} takes the shape {shape}, where {_shape(input_shape)} is needed")
        dtype = operator.dtype if dtype is None else dtype
    elif input_shape is None:
        raise CannotCheck(f"{name} is a function, so give input_shape, the shape of its argument")
    else:
        function, shape = operator, _shape(input_shape)
    if min(shape, default=1) < 1:
        raise CannotCheck(f"{name} takes the shape {shape}, so there is nothing to check")
    dtype = np.dtype(dtype if np.dtype(dtype).kind in "fc" else np.float64)
    sample = _call(function, send(np.ones(shape, dtype)), name)
    if sample.dtype.kind == "c":
        # Real probes would miss a conjugate that is applied to the argument.
        dtype = np.result_type(dtype, np.complex64)
    return LinearMap(name, function, send, shape, sample.shape, dtype, np.finfo(dtype))


def own_adjoint(operator: Any) -> Function:
    """The conjugate-transpose product that the operator's own library provides."""
    if hasattr(operator, "rmatvec"):
        return operator.rmatvec
    if callable(operator):
        raise CannotCheck("the operator is a function, so give its adjoint as the second argument")
    return _matrix(operator, "the operator").conj().T.__matmul__


def _matrix(operator: Any, name: str) -> Any:
    if isinstance(operator, np.ndarray) or not hasattr(operator, "dtype"):
        operator = to_host(operator, name)
    if len(operator.shape) != 2:
        raise CannotCheck(f"{name} has the shape {operator.shape}, and a matrix has two dimensions")
    return operator


def _shape(shape: int | Shape) -> Shape:
    return tuple(map(int, np.atleast_1d(shape)))


def _call(function: Function, argument: Any, name: str) -> Array:
    try:
        return to_host(function(argument), f"the result of {name}")
    except NotImplementedError as error:
        raise CannotCheck(
            f"{name} is not implemented ({error}): define it, or pass it as a function"
        ) from error
