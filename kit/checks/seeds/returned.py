"""What a check returned: whether it says no, whether it is finite, and a digest of it."""

from __future__ import annotations

import cmath
import hashlib
import sys
from collections import deque
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Collection,
    Iterator,
    Mapping,
    MappingView,
    Sequence,
    Set,
)
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Rational
from pathlib import PurePath
from types import ModuleType
from typing import Any

from kit.checks.outcome import Result
from kit.text import OPAQUE

_EXACT = (str, bytes, bytearray, range, Rational, Enum, date, time, timedelta, PurePath)
_LAZY = (Iterator, AsyncIterator, Awaitable)


class Returned:
    """One walk over the value. Each finding is a message."""

    def __init__(self, value: object) -> None:
        self.refusal: str | None = None
        self.nonfinite: str | None = None
        self.unrun: str | None = None
        self._hash = hashlib.blake2b(digest_size=8)
        self._nothing, self._known = value is None, True
        self._inside: set[int] = set()
        if type(value) is float:  # the commonest, so it skips the questions below
            self._number(value, "")
        elif value is not None:
            self._walk(value, "")
            if not self.refusal and _says_no(value):
                self.refusal = "returned False"

    @property
    def digest(self) -> str | None:
        """None where nothing was returned. Marked where part of the value cannot be seen into."""
        return None if self._nothing else ("" if self._known else OPAQUE) + self._hash.hexdigest()

    def _add(self, text: str) -> None:
        self._hash.update(f"{len(text)}:{text}".encode(errors="backslashreplace"))

    def _found(self, is_nan: bool, place: str) -> None:
        self.nonfinite = self.nonfinite or f"returned {'NaN' if is_nan else 'infinity'}{_at(place)}"

    def _number(self, value: float | complex, place: str) -> None:
        if not cmath.isfinite(value):
            self._found(cmath.isnan(value), place)
        self._add(repr(value + 0.0))  # adding makes -0.0 into 0.0

    def _walk(self, value: Any, place: str) -> None:
        numpy = sys.modules.get("numpy")
        if isinstance(value, float | complex):
            self._number(float(value) if isinstance(value, float) else complex(value), place)
        elif numpy and isinstance(value, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
            self._array(numpy, value, place)
        elif value is None or isinstance(value, _EXACT):
            self._add(
                hex(value) if isinstance(value, int) and not isinstance(value, bool | Enum) else repr(value)
            )
        elif isinstance(value, Decimal):
            if not value.is_finite():
                self._found(value.is_nan(), place)
            self._add(repr(value))
        elif id(value) in self._inside:
            self._known = False
        else:
            self._inside.add(id(value))
            self._composite(value, place)
            self._inside.discard(id(value))

    def _array(self, numpy: Any, value: Any, place: str) -> None:
        if hasattr(value, "mask"):
            # NumPy masks the results of invalid operations, so a masked cell stands for a NaN.
            if numpy.ma.is_masked(value):
                self._found(True, place)
            value = value.filled()
        array = numpy.asarray(value)
        self._add(f"{array.dtype}{array.shape}")
        if array.dtype.names:
            for name in array.dtype.names:
                self._array(numpy, array[name], f"{place}[{name!r}]")
            return
        if array.dtype.kind == "V" and array.dtype.type is not numpy.void:  # bfloat16 and its like
            array = array.astype(numpy.float64)
        if array.dtype.kind in "fc":
            if not numpy.isfinite(array).all():
                self._found(numpy.isnan(array).any(), place)
                array = numpy.where(numpy.isnan(array), numpy.nan, array)  # NaNs differ in their bits
            array = array + array.dtype.type(0)
            if array.dtype.char in "gG":  # a long double is padded with stray bytes
                self._add(" ".join(map(str, array.flat)))
                return
        self._hash.update(array.tobytes())

    def _composite(self, value: Any, place: str) -> None:
        kind = type(value)
        if (plain := _plain(value)) is not value:
            self._walk(plain, place)
            return
        if _is_failed_result(value):
            self.refusal = self.refusal or f"returned a failed result{_at(place)}: {value}"
        self._add(kind.__name__)
        if isinstance(value, Mapping):
            for key in sorted(value, key=repr):
                self._walk(key, place)
                self._walk(value[key], f"{place}[{key!r}]")
        elif isinstance(value, Set):
            for item in sorted(value, key=repr):
                self._walk(item, place)
        elif isinstance(value, Sequence | deque | MappingView):
            for index, item in enumerate(value):  # type: ignore[arg-type]
                self._walk(item, f"{place}[{index}]")
        elif isinstance(value, _LAZY):
            self.unrun = f"returned an object of type {kind.__name__}{_at(place)}, whose work was never done"
            self._known = False
        elif isinstance(
            value, Result
        ):  # it has judged its numbers, and may well report an infinite condition
            earlier = self.nonfinite
            self._object(value, place)
            self.nonfinite = earlier
        else:
            self._object(value, place)
        self._add("end")

    def _object(self, value: Any, place: str) -> None:
        kind = type(value)
        fields = {} if isinstance(value, type | ModuleType) else dict(getattr(value, "__dict__", {}))
        for base in kind.__mro__:
            slots = vars(base).get("__slots__", ())
            for name in [slots] if isinstance(slots, str) else slots:
                if not name.startswith("__"):
                    fields[name] = getattr(value, name, None)
        # Any other object may keep state out of sight, and two that differ must not look the same.
        if not any(hasattr(kind, name) for name in ("__dataclass_fields__", "__struct_fields__")):
            self._known = False
        if not fields and hasattr(kind, "__float__"):
            self._number(float(value), place)
        for name in sorted(fields):
            self._add(name)
            self._walk(fields[name], f"{place}.{name}")


def _at(place: str) -> str:
    return f" at {place}" if place else ""


def _is_failed_result(value: Any) -> bool:
    if isinstance(value, BaseException) or getattr(value, "passed", None) is False:
        return True
    merely_empty = isinstance(value, Collection) and not hasattr(type(value), "__bool__")
    return not merely_empty and not value


def _plain(value: Any) -> Any:
    """Another library's array or table as NumPy arrays in containers. Anything else is left as it is."""
    kind = type(value)
    if kind in (list, tuple, dict):
        return value
    if hasattr(kind, "tocoo"):
        matrix = value.tocoo(copy=True)
        matrix.sum_duplicates()
        coordinates = getattr(matrix, "coords", None) or (matrix.row, matrix.col)
        return {"shape": matrix.shape, "at": [at.astype("int64") for at in coordinates], "data": matrix.data}
    if hasattr(kind, "detach") and hasattr(kind, "cpu"):  # PyTorch, some of whose types NumPy lacks
        tensor = value.detach().cpu().to_dense()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy(force=True)
    if isinstance(value, Mapping):
        return value
    if hasattr(kind, "to_pandas") and not hasattr(kind, "dims"):  # xarray's has too few dimensions
        return value.to_pandas()
    if hasattr(kind, "iloc"):
        columns = value.items() if value.ndim == 2 else [("", value)]
        return {
            "index": _cells(value.index),
            "columns": [(str(name), _cells(each)) for name, each in columns],
        }
    if hasattr(value, "__cuda_array_interface__"):
        for copy in ("get", "copy_to_host"):
            if hasattr(kind, copy):
                return getattr(value, copy)()
    if hasattr(kind, "__array__"):
        import numpy as np

        return value.tolist() if isinstance(value, np.ndarray | np.generic) else np.asarray(value)
    return value


def _cells(column: Any) -> Any:
    """Of pandas, whose missing values all count as NaN."""
    missing = getattr(column, "nlevels", 1) == 1 and column.hasnans
    return column.astype(object).to_numpy(na_value=cmath.nan) if missing else column.to_numpy()


def _says_no(value: Any) -> bool:
    """False, or truth values alone with a False among them, as `return a == b` gives."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, Mapping):
        return _says_no(list(value.values()))
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], str):  # a verdict and why
        return _says_no(value[0])
    if isinstance(value, list | tuple):
        return all(map(_is_truth, value)) and any(map(_says_no, value))
    return _is_truth(value) and not (value.all(axis=None) if hasattr(value, "iloc") else value.all())


def _is_truth(value: Any) -> bool:
    types = value.dtypes if hasattr(value, "iloc") and value.ndim == 2 else [getattr(value, "dtype", "")]
    return isinstance(value, bool) or all(str(each) in ("bool", "boolean", "torch.bool") for each in types)
