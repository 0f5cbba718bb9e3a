"""Digests of a table's values, whatever types, chunks and libraries hold them.

Each column is first put in a form that depends on its values alone. Its digests are SHA-256 of that form,
as it stands and sorted.
"""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrow import from_numpy, to_numpy
from kit.cores import on_all_cores, usable_cores
from kit.errors import KitError
from kit.numeric import Array, splitmix
from kit.runs.record import ColumnDigest, Fingerprint
from kit.tables.frames import plain_values

T = TypeVar("T")

_CELLS_PER_TASK = 1 << 20
_INTEGER_TYPES = [
    (kind, np.iinfo(kind).min, np.iinfo(kind).max) for kind in ("<u1", "<i1", "<i2", "<i4", "<i8", "<u8")
]


class _Canonical(NamedTuple):
    meaning: bytes  # what the values stand for: nothing for numbers, the sorted levels for text
    values: Array  # in the narrowest integer type that holds them, else float64; 0 where missing
    missing: Array | None

    def ordered(self) -> str:
        missing = b"" if self.missing is None else np.packbits(self.missing)
        return _sha256(self.meaning, self.values.dtype.str.encode(), self.values, missing)

    def order_free(self) -> str:
        missing = 0 if self.missing is None else np.count_nonzero(self.missing)
        in_order = np.sort(self.values, kind="stable" if self.values.itemsize <= 2 else None)  # radix sort
        return _sha256(self.meaning, self.values.dtype.str.encode(), in_order, b"%d" % missing)


def fingerprint(table: pa.Table, *, like: Fingerprint | None = None) -> Fingerprint:
    """`like` only saves time: a column that it holds too is not sorted again."""
    known = {digest.ordered: digest.values for digest in like.columns.values()} if like else {}

    def digested(names: list[str]) -> list[tuple[str, _Canonical, ColumnDigest]]:
        found = []
        for name in names:
            column = _canonical(table[name])
            ordered = column.ordered()
            found.append(
                (
                    name,
                    column,
                    ColumnDigest(values=known.get(ordered) or column.order_free(), ordered=ordered),
                )
            )
        return found

    digests = {}
    rows = _RowHashes(len(table))
    tasks = _chunks(sorted(table.column_names), max(1, _CELLS_PER_TASK // max(1, len(table))))
    for at_once in _chunks(tasks, usable_cores()):
        for name, column, digest in chain.from_iterable(on_all_cores(digested, at_once)):
            digests[name] = digest
            rows.add(column.values)
            if column.missing is not None:
                rows.add(column.missing)
    # The columns' own digests cover the values, so the row hashes need only show which values share a row.
    columns = (f"{digest.values}{name}".encode() for name, digest in digests.items())
    row_set = _sha256(*columns, rows.sorted())
    return Fingerprint(len(table), {name: digests[name] for name in table.column_names}, row_set)


def _chunks(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def ordered_digest(column: pa.Array | pa.ChunkedArray) -> str:
    return _canonical(column).ordered()


def _sha256(*parts: bytes | Array) -> str:
    digest = hashlib.sha256()
    for part in parts:
        view = memoryview(part)  # type: ignore[arg-type, unused-ignore]
        digest.update(b"%d:" % view.nbytes)
        digest.update(view)
    return digest.hexdigest()


class _RowHashes:
    """64 bits per row. Narrow columns are packed into one word, and each word is stirred in."""

    def __init__(self, rows: int) -> None:
        self._hashes = np.zeros(rows, "<u8")
        self._word = np.zeros((rows, 8), np.uint8)
        self._used = 0

    def add(self, values: Array) -> None:
        size = values.itemsize
        if self._used + size > 8:
            self._stir()
        self._word[:, self._used : self._used + size].view(values.dtype)[:, 0] = values
        self._used += size

    def sorted(self) -> Array:
        self._stir()
        return np.sort(self._hashes)

    def _stir(self) -> None:
        self._hashes ^= self._word.view("<u8")[:, 0]
        splitmix(self._hashes)
        self._word.fill(0)
        self._used = 0


def _canonical(column: pa.Array | pa.ChunkedArray) -> _Canonical:
    meaning, numbers = _as_numbers(column)
    if numbers.null_count == len(numbers):
        return _Canonical(b"", np.zeros(len(numbers), np.uint8), np.ones(len(numbers), bool))
    if not numbers.null_count:
        values = to_numpy(numbers)
        if values.dtype.kind != "f" or not np.isnan(values).any():
            return _Canonical(meaning, _narrowest(values), None)
    # Dropping the nulls first keeps large integers from passing through float64.
    present = to_numpy(numbers.drop_null())
    nulls = to_numpy(numbers.is_null())
    values = np.zeros(len(numbers), present.dtype)
    values[~nulls] = present
    missing = nulls | (values != values)
    values[missing] = 0
    return _Canonical(meaning, _narrowest(values), missing)


def _narrowest(values: Array) -> Array:
    is_float = values.dtype.kind == "f"
    start = values[:8]  # mostly enough to find a fraction
    if not is_float or (start == np.trunc(start)).all():
        low, high = values.min().item(), values.max().item()
        dtype = next((kind for kind, least, most in _INTEGER_TYPES if least <= low and high <= most), None)
        if dtype is not None:
            integers = np.ascontiguousarray(values, dtype)
            if not is_float or np.array_equal(integers, values):
                return integers
    return np.add(values, 0.0, dtype="<f8")  # the sum turns -0.0 into 0.0


def _as_numbers(column: pa.Array | pa.ChunkedArray) -> tuple[bytes, pa.Array]:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _levels_as_numbers(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)
    column = plain_values(column)
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    if is_number or column.null_count == len(column):
        return b"", column
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return _ticks(column)
    meaning = b"text"
    if pa.types.is_decimal(kind) or pa.types.is_temporal(kind):
        meaning = re.split(r"\d", str(kind))[0].encode()  # decimal, date or time, of any width
        column = pc.replace_substring_regex(column.cast(pa.large_string()), r"\.0*$|(\.\d*[1-9])0*$", r"\1")
    try:
        encoded = column.cast(pa.large_binary()).dictionary_encode()
    except pa.ArrowException:
        raise KitError(f"a column of {kind} is not a feature: give each value its own column") from None
    order = pc.sort_indices(encoded.dictionary)
    levels = encoded.dictionary.take(order)
    ends = np.cumsum(to_numpy(pc.binary_length(levels)), dtype="<i8")
    content = np.frombuffer(levels.buffers()[2] or b"", np.uint8, ends[-1])
    return meaning + _sha256(ends, content).encode(), pc.sort_indices(order).take(encoded.indices)


def _levels_as_numbers(column: pa.DictionaryArray) -> tuple[bytes, pa.Array]:
    """Each level is converted once, and one that no row has does not count."""
    used = np.full(len(column.dictionary), -1)
    codes = to_numpy(column.indices.drop_null())
    used[codes] = codes
    levels = pa.DictionaryArray.from_arrays(from_numpy(used, negative_is_null=True), column.dictionary)
    meaning, numbers = _as_numbers(plain_values(levels))
    all_missing = numbers.null_count == len(numbers)
    return meaning, pa.nulls(len(column)) if all_missing else numbers.take(column.indices)


def _ticks(column: pa.Array) -> tuple[bytes, pa.Array]:
    """In the coarsest unit that loses nothing, since libraries differ in the unit that they choose."""
    for unit in ("s", "ms", "us", "ns"):
        kind = pa.duration(unit)
        if pa.types.is_timestamp(column.type):
            kind = pa.timestamp(unit, column.type.tz and "UTC")
        with suppress(pa.ArrowInvalid):
            column = column.cast(kind)
            break
    return str(kind).encode(), column.cast(pa.int64())
