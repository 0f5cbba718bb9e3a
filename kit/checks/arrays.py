"""Getting numbers to the host unchanged, and back to the device that they came from."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from kit.checks.outcome import CannotCheck
from kit.numeric import Array


def to_host(value: Any, name: str) -> Array:
    """A plain, non-empty NumPy array of numbers. `name` is what a refusal calls it."""
    if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
        value = value.get()
    try:
        array = value if type(value) is np.ndarray else np.ma.asarray(value)
    except (TypeError, ValueError) as error:
        raise CannotCheck(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "biufc":
        raise CannotCheck(
            f"{name} ({type(value).__name__}, read as {array.dtype}) is not a dense array of numbers "
            "that NumPy can hold: convert it first, as with .toarray() or .astype(float)"
        )
    if np.ma.is_masked(array):
        raise CannotCheck(
            f"{name} has masked values: pass .filled(0) or .compressed(), and check the masks too"
        )
    if not array.size:
        raise CannotCheck(f"{name} is empty (its shape is {array.shape}), so there is nothing to check")
    array = np.asarray(array)
    if not isinstance(value, np.ndarray) and array.dtype.kind in "fc":
        large = np.abs(array) >= np.float64(2**53)
        if large.any() and any(map(_rounds, _as_objects(value)[large])):
            raise CannotCheck(f"{name} has integers that would be rounded to floats: pass an integer array")
    return array.astype(np.uint8) if array.dtype.kind == "b" else array


def sender(value: Any) -> Callable[[Array], Any]:
    """The function that takes a host array to where `value` lives."""
    if type(value).__module__.partition(".")[0] in ("cupy", "cupyx"):
        return importlib.import_module("cupy").asarray
    return lambda array: array


def coarsest(*dtypes: np.dtype[Any]) -> np.finfo[Any] | None:
    """The limits of the least precise float type, if there is one."""
    limits = [np.finfo(dtype) for dtype in dtypes if dtype.kind in "fc"]
    return min(limits, key=lambda limit: limit.bits, default=None)


def widened(values: Array) -> Array:
    """A copy in float64 or complex128, unless it is wider already."""
    return values.astype(np.result_type(values, np.float64))


def place(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(position, shape)))


def _as_objects(value: Any) -> Array:
    # Asked for objects, a data frame would first merge its columns into floats.
    return np.asarray(value.astype(object) if hasattr(value, "iloc") else value, dtype=object)


def _rounds(number: Any) -> bool:
    return isinstance(number, int | np.integer) and int(number) != float(number)
