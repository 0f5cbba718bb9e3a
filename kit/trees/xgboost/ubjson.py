"""UBJSON as XGBoost writes it: big-endian, with every array counted and every length an int64."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from kit.numeric import Array
from kit.trees.parsing import Ragged, at_every_byte, require

_NUMBERS = {
    marker: struct.Struct(f">{code}")
    for marker, code in {b"i": "b", b"U": "B", b"I": "h", b"l": "i", b"L": "q", b"d": "f", b"D": "d"}.items()
}
_INTEGER_WIDTH = np.zeros(256, np.int64)
_INTEGER_WIDTH[list(b"iUIlL")] = 1, 1, 2, 4, 8
_CONSTANTS = {b"T": True, b"F": False, b"Z": None}
_LENGTH = struct.Struct(">cq")
_LONGEST_KEY = 64
_CHUNK = 2**18  # bytes; a search within this stays in the processor's cache
_UNLIKE = "its trees are not all laid out alike"


@dataclass(frozen=True, eq=False)
class Column:
    """Where one field lies in each object of a table. Nothing is copied until it is asked for."""

    content: bytes
    starts: Array
    sizes: Array
    dtype: np.dtype[Any]

    def numbers(self) -> Ragged:
        lengths = self.sizes * self.dtype.itemsize
        places, joined = np.cumsum(lengths) - lengths, np.empty(lengths.sum(), np.uint8)
        # Two blocks of a power of two cover any run of bytes, so a few copies serve all the objects.
        for block in (2**power for power in range(int(lengths.max()).bit_length())):
            chosen = np.flatnonzero((lengths >= block) & (lengths < 2 * block))
            source, target = at_every_byte(self.content, f"V{block}"), at_every_byte(joined, f"V{block}")
            for shift in (0, lengths[chosen] - block) if len(chosen) else ():
                target[places[chosen] + shift] = source[self.starts[chosen] + shift]
        return Ragged(joined.view(self.dtype).astype(self.dtype.newbyteorder("=")), self.sizes)

    def integers(self, *, decimal: bool) -> Array:
        """A whole number per object, from its decimal digits or its bytes."""
        base, zero = (10, ord("0")) if decimal else (256, 0)
        require(self.sizes.min() > 0 and self.sizes.max() <= 10, "a number is malformed")
        values, content = np.zeros(len(self.sizes), np.int64), np.frombuffer(self.content, np.uint8)
        for place in range(self.sizes.max()):
            longer = np.flatnonzero(self.sizes > place)
            digits = content[self.starts[longer] + place] - zero
            require(int(digits.max()) < base, "a number is malformed")
            values[longer] = values[longer] * base + digits
        return values


@dataclass(frozen=True, eq=False)
class Table:
    """An array of objects that have the same fields. Those of nested objects are named `outer.inner`."""

    rows: int
    columns: dict[str, Column]


def loads(content: bytes, *, table: str) -> Any:
    """Plain Python values, except that an array under the key `table` becomes a Table."""
    reader = _Reader(content, table)
    document = reader.value()
    require(reader.at == len(content), "bytes follow its end")
    return document


class _Reader:
    def __init__(self, content: bytes, table: str) -> None:
        self.content, self.table_key, self.at = content, table, 0

    def take(self, size: int) -> bytes:
        self.at += size
        require(self.at <= len(self.content), "it ends too soon")
        return self.content[self.at - size : self.at]

    def length(self) -> int:
        marker, length = _LENGTH.unpack(self.take(_LENGTH.size))
        require(
            marker == b"L" and 0 <= length <= len(self.content) - self.at, "a length does not fit the file"
        )
        return length

    def text(self) -> str:
        return self.take(self.length()).decode()

    def value(self) -> Any:
        marker = self.take(1)
        if number := _NUMBERS.get(marker):
            return number.unpack(self.take(number.size))[0]
        if marker == b"S":
            return self.text()
        if marker == b"[":
            return self.array()
        if marker == b"{":
            return self.object()
        require(marker in _CONSTANTS, "a value has no known type")
        return _CONSTANTS[marker]

    def object(self) -> dict[str, Any]:
        fields = {}
        while not self.content.startswith(b"}", self.at):
            key = self.text()
            require(key not in fields, "a field is given twice")
            is_table = key == self.table_key and self.content.startswith(b"[#", self.at)
            fields[key] = self.table() if is_table else self.value()
        self.take(1)
        return fields

    def array(self) -> list[Any]:
        form = self.take(1)
        if form == b"#":
            return self.values(self.length())
        dtype = _element_type(form + self.take(2))
        return np.frombuffer(self.take(self.length() * dtype.itemsize), dtype).tolist()

    def values(self, count: int) -> list[Any]:
        """Marked values. A run of numbers of one type is read at once: some lists have one per tree."""
        values: list[Any] = []
        while len(values) < count:
            marker = self.content[self.at : self.at + 1]
            if number := _NUMBERS.get(marker):
                step = 1 + number.size
                markers = self.content[self.at : self.at + step * min(count - len(values), 1024) : step]
                run = self.take(step * (len(markers) - len(markers.lstrip(marker))))
                values += at_every_byte(run, number.format)[1::step].tolist()
            else:
                values.append(self.value())
        return values

    def table(self) -> Table:
        """Guess where the objects start from their first key, then prove it by reading them all in step."""
        self.take(2)
        rows = self.length()
        if not rows:
            return Table(0, {})
        first = self.at
        self.take(1)
        require(len(self.text()) < _LONGEST_KEY, "a field's name is damaged")
        starts = _occurrences(self.content, self.content[first : self.at], first)[:rows]
        require(len(starts) == rows, "it has fewer trees than it claims")
        lockstep = _Lockstep(self.content, starts)
        lockstep.object("")
        require((lockstep.at[:-1] == starts[1:]).all(), _UNLIKE)
        self.at = int(lockstep.at[-1])
        return Table(rows, lockstep.columns)


class _Lockstep:
    """One cursor per object. The first object says what comes next, and all the others must agree."""

    def __init__(self, content: bytes, starts: Array) -> None:
        self.content, self.at = content, starts
        self.columns: dict[str, Column] = {}

    def peek(self, size: int) -> bytes:
        return self.content[self.at[0] : self.at[0] + size]

    def take(self, dtype: str) -> Array:
        size = np.dtype(dtype).itemsize
        require(self.at.max() + size <= len(self.content), "it ends too soon")
        self.at = self.at + size
        return at_every_byte(self.content, dtype)[self.at - size]

    def expect(self, literal: bytes) -> None:
        require(self.take(f"V{len(literal)}").tobytes() == literal * len(self.at), _UNLIKE)

    def column(self, name: str, sizes: Array, dtype: np.dtype[Any]) -> None:
        fits = (sizes >= 0) & (sizes <= (len(self.content) - self.at) // dtype.itemsize)
        require(fits.all(), "a length does not fit the file")
        require(name not in self.columns, "a field is given twice")
        self.columns[name] = Column(self.content, self.at, sizes, dtype)
        self.at = self.at + sizes * dtype.itemsize

    def object(self, prefix: str) -> None:
        self.expect(b"{")
        while self.peek(1) != b"}":
            marker, length = _LENGTH.unpack(self.peek(_LENGTH.size))
            require(
                marker == b"L" and 0 < length < _LONGEST_KEY and len(self.columns) < 256,
                "a field's name is damaged",
            )
            key = self.peek(_LENGTH.size + length)
            self.expect(key)
            self.field(prefix + key[_LENGTH.size :].decode())
        self.expect(b"}")

    def field(self, name: str) -> None:
        head = self.peek(5)
        if head.startswith(b"{"):
            self.object(f"{name}.")
        elif head.startswith((b"[", b"S")):
            is_text = head.startswith(b"S")
            self.expect(b"SL" if is_text else head[:4] + b"L")
            dtype = np.dtype(np.uint8) if is_text else _element_type(head[1:4])
            self.column(name, self.take(">i8").astype(np.int64), dtype)
        else:
            # An integer takes the narrowest type that holds it, so it is kept as its bytes.
            widths = _INTEGER_WIDTH[self.take("u1")]
            require(widths.all(), _UNLIKE)
            self.column(name, widths, np.dtype(np.uint8))


def _occurrences(content: bytes, pattern: bytes, start: int) -> Array:
    every = np.frombuffer(content, np.uint8)
    candidates = every[: len(content) - len(pattern) + 1]
    chunks = range(start, len(candidates), _CHUNK)
    at = np.concatenate([np.flatnonzero(candidates[i : i + _CHUNK] == pattern[0]) + i for i in chunks])
    at = at[every[at + 1] == pattern[1]]
    return at[at_every_byte(content, f"S{len(pattern)}")[at] == pattern]


def _element_type(header: bytes) -> np.dtype[Any]:
    require(header[::2] == b"$#" and header[1:2] in _NUMBERS, "an array has no known type")
    return np.dtype(_NUMBERS[header[1:2]].format)
