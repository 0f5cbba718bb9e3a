"""What a check returned: whether it says no, whether it is finite, and a digest of it."""

from __future__ import annotations

import cmath
import sys
from collections.abc import AsyncIterator, Awaitable, Collection, Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from hashlib import blake2b
from numbers import Rational
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from kit.checks.outcome import Result
from kit.checks.seeds.foreign import plain
from kit.runs.outcomes import Outcome
from kit.text import OPAQUE

_EXACT = (str, bytes, bytearray, range, Rational, Enum, date, time, timedelta, PurePath)
_LAZY = (Iterator, AsyncIterator, Awaitable)
_VERDICTS = ("passed", "ok", "success")  # as keys or attributes
_EMPTY = blake2b(digest_size=8)


def float_digest(value: float) -> str:
    """What `Returned` gives for a finite float, but quicker."""
    text, digest = repr(float(value) + 0.0), _EMPTY.copy()
    digest.update(f"{len(text)}:{text}".encode())
    return digest.hexdigest()


class Returned:
    """One walk over the value. `findings` has the first reason for each outcome but a pass."""

    def __init__(self, value: object) -> None:
        self.findings: dict[Outcome, str] = {}
        self._hash, self._opaque = _EMPTY.copy(), False
        self._inside: set[int] = set()
        self._walk(value, "")
        if _says_no(value):
            self._found("fail", "False", "")
        if isinstance(value, FunctionType):  # as from a decorator that lacks its parentheses
            self._found("not_run", "a function that was never called", "")

    @property
    def digest(self) -> str:
        """Marked where part of the value cannot be seen into."""
        return OPAQUE * self._opaque + self._hash.hexdigest()

    def _add(self, text: str) -> None:
        self._hash.update(f"{len(text)}:{text}".encode(errors="backslashreplace"))

    def _found(self, outcome: Outcome, what: str, place: str) -> None:
        self.findings.setdefault(outcome, f"returned {what}{f' at {place}' if place else ''}")

    def _nonfinite(self, is_nan: bool, place: str) -> None:
        self._found("nonfinite", "NaN" if is_nan else "infinity", place)

    def _number(self, value: float | complex, place: str) -> None:
        if not cmath.isfinite(value):
            self._nonfinite(cmath.isnan(value), place)
        self._add(repr(value + 0.0))  # adding makes -0.0 into 0.0

    def _walk(self, value: Any, place: str) -> None:
        numpy = sys.modules.get("numpy")
        if isinstance(value, float | complex):
            self._number(float(value) if isinstance(value, float) else complex(value), place)
        elif numpy and isinstance(value, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
            self._array(numpy, value, place)
        elif isinstance(value, int) and not isinstance(value, bool | Enum):
            self._add(hex(value))  # repr refuses very long ones
        elif value is None or isinstance(value, _EXACT) or (numpy and isinstance(value, numpy.dtype)):
            self._add(repr(value))
        elif isinstance(value, type | ModuleType):
            self._add(f"{getattr(value, '__module__', '')}.{value.__name__}")
        elif isinstance(value, Decimal):
            if not value.is_finite():
                self._nonfinite(value.is_nan(), place)
            self._add(repr(value))
        elif (converted := plain(value)) is not value:
            self._walk(converted, place)
        elif id(value) in self._inside:
            self._opaque = True
        else:
            self._inside.add(id(value))
            self._composite(value, place)
            self._inside.discard(id(value))

    def _array(self, numpy: Any, value: Any, place: str) -> None:
        if hasattr(value, "mask"):
            # NumPy masks the results of invalid operations, so a masked cell stands for a NaN.
            if numpy.ma.is_masked(value):
                self._nonfinite(True, place)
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
                self._nonfinite(numpy.isnan(array).any(), place)
                array = numpy.where(numpy.isnan(array), numpy.nan, array)  # NaNs differ in their bits
            array = array + array.dtype.type(0)
            if array.dtype.char in "gG":  # a long double is padded with stray bytes
                self._add(" ".join(map(str, array.flat)))
                return
        self._hash.update(array.tobytes())

    def _composite(self, value: Any, place: str) -> None:
        name = type(value).__name__
        if _is_failed_result(value):
            self._found("fail", f"a failed result ({value})", place)
        self._add(name)
        if isinstance(value, Collection):
            self._collection(value, place)
        elif hasattr(type(value), "add_done_callback"):  # a future holds its failure until it is asked
            self._walk(value.result(), place)
        elif isinstance(value, _LAZY):
            self._found("not_run", f"an object of type {name}, whose work was never done", place)
            self._opaque = True
        elif isinstance(value, Result):  # it has judged its numbers, and may well hold an infinite one
            earlier = dict(self.findings)
            self._object(value, place)
            self.findings = earlier
        else:
            self._object(value, place)
        self._add("end")

    def _collection(self, value: Collection[Any], place: str) -> None:
        if isinstance(value, Mapping):
            for key in sorted(value, key=repr):
                self._walk(key, place)
                self._walk(value[key], f"{place}[{key!r}]")
        elif isinstance(value, Set):
            for item in sorted(value, key=repr):
                self._walk(item, place)
        else:
            self._opaque |= not isinstance(value, Sequence | ValuesView)
            for index, item in enumerate(value):
                self._walk(item, f"{place}[{index}]")
        if (extras := getattr(value, "__dict__", {})) is not value:  # as on SciPy's results, which are tuples
            self._attributes(extras, place)

    def _object(self, value: Any, place: str) -> None:
        kind = type(value)
        # Any other object may keep state out of sight, and two that differ must not look the same.
        self._opaque |= not (hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__struct_fields__"))
        if hasattr(kind, "__float__") or hasattr(kind, "__complex__"):
            with suppress(TypeError):  # a symbolic expression need not have a value
                self._number(complex(value), place)
        state: Any = object.__getstate__(value)
        for attributes in state if isinstance(state, tuple) else [state]:  # its dictionary, and its slots
            self._attributes(attributes or {}, place)

    def _attributes(self, attributes: Mapping[str, Any], place: str) -> None:
        for name in sorted(attributes):
            self._add(name)
            self._walk(attributes[name], f"{place}.{name}")


def _is_failed_result(value: Any) -> bool:
    if isinstance(value, Mapping):
        verdicts = [value[name] for name in _VERDICTS if name in value]
    else:
        verdicts = [getattr(value, name, None) for name in _VERDICTS]
    if isinstance(value, BaseException) or any(_is_truth(each) and _says_no(each) for each in verdicts):
        return True
    merely_empty = isinstance(value, Collection) and not hasattr(type(value), "__bool__")
    return not (merely_empty or hasattr(type(value), "__float__") or value)


def _says_no(value: Any) -> bool:
    """False, or truth values alone with a False among them, as `return a == b` gives."""
    if isinstance(value, tuple) and len(value) == 2:
        verdict, reason = value
        # An array of truth values beside numbers is a mask, and no verdict.
        if (isinstance(reason, str) or not getattr(verdict, "ndim", 0)) and _says_no(verdict):
            return True
    if not _is_truth(value):
        return False
    if (members := _members(value)) is not None:
        return any(map(_says_no, members))
    if isinstance(value, bool):
        return not value
    return not (value.all(axis=None) if hasattr(value, "iloc") else value.all())


def _is_truth(value: Any) -> bool:
    if (members := _members(value)) is not None:
        return all(map(_is_truth, members))
    types = value.dtypes if hasattr(value, "iloc") and value.ndim == 2 else [getattr(value, "dtype", "")]
    return isinstance(value, bool) or all(str(each) in ("bool", "boolean", "torch.bool") for each in types)


def _members(value: Any) -> Collection[Any] | None:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple | Set) else None
