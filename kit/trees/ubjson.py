"""UBJSON as XGBoost writes it: big-endian, with every array counted and every length an int64."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from kit.numeric import Array
from kit.trees.parsing import Ragged, require

_NUMBERS = {
    marker: struct.Struct(f">{code}")
    for marker, code in {b"i": "b", b"U": "B", b"I": "h", b"l": "i", b"L": "q", b"d": "f", b"D": "d"}.items()
}
_INTEGER_WIDTH = np.zeros(256, np.int64)
_INTEGER_WIDTH[list(b"iUIlL")] = 1, 1, 2, 4, 8
_CONSTANTS = {b"T": True, b"F": False, b"Z": None}
_LENGTH = struct.Struct(">cq")
_UNLIKE = "its trees are not all laid out alike"


@dataclass(frozen=True, eq=False)
class Column:
    """Where one field lies in each object of a table. Nothing is copied until it is asked for."""

    content: bytes
    starts: Array
    sizes: Array
    dtype: np.dtype[Any]

    def pieces(self) -> list[bytes]:
        content, ends = self.content, self.starts + self.sizes * self.dtype.itemsize
        return [content[start:end] for start, end in zip(self.starts.tolist(), ends.tolist(), strict=True)]

    def numbers(self) -> Ragged:
        values = np.frombuffer(b"".join(self.pieces()) if self.sizes.any() else b"", self.dtype)
        return Ragged(values.astype(self.dtype.newbyteorder("=")), self.sizes)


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
            return [self.value() for _ in range(self.length())]
        dtype = _element_type(form + self.take(2))
        return np.frombuffer(self.take(self.length() * dtype.itemsize), dtype).tolist()

    def table(self) -> Table:
        """Guess where the objects start from their first key, then prove it by reading them all in step."""
        self.take(2)
        rows = self.length()
        if not rows:
            return Table(0, {})
        first = self.at
        self.take(1)
        self.text()
        opening, starts = self.content[first : self.at], [first]
        for _ in range(rows - 1):
            found = self.content.find(opening, starts[-1] + len(opening))
            require(found >= 0, "it has fewer trees than it claims")
            starts.append(found)
        lockstep = _Lockstep(self.content, np.array(starts))
        lockstep.object("")
        require(lockstep.at[:-1].tolist() == starts[1:], _UNLIKE)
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
        at_every_byte = np.ndarray(len(self.content) - size + 1, dtype, self.content, strides=1)
        self.at = self.at + size
        return at_every_byte[self.at - size]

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
                marker == b"L" and 0 < length < 256 and len(self.columns) < 256, "a field's name is damaged"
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


def _element_type(header: bytes) -> np.dtype[Any]:
    require(header[::2] == b"$#" and header[1:2] in _NUMBERS, "an array has no known type")
    return np.dtype(_NUMBERS[header[1:2]].format)
