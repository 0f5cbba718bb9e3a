"""Predictions from files, frames and arrays, with nothing dropped or rounded."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from kit.arrow import to_numpy
from kit.errors import KitError
from kit.locations import naming, read_bytes
from kit.numeric import Array, are_whole
from kit.tables.archives import unpack
from kit.tables.frames import as_table, library_of, plain_values
from kit.tables.names import find_column, has_names, positions
from kit.tables.predictions import INDEX, LABEL_NAMES, Predictions
from kit.tables.read import PARQUET, index_columns, is_text, parse_table


def read_predictions(source: Any, key: str | None = None) -> Predictions:
    """`source` is a path, a URL, a frame, an array or a list. `key` names the column that rows match by."""
    if not isinstance(source, str | os.PathLike):
        if library_of(source) == "pandas" and hasattr(source, "reset_index") and any(source.index.names):
            source = source.reset_index(allow_duplicates=True)  # a named index says which row is which
        return _from_table(as_table(source), key)
    content = read_bytes(source)
    with naming(source):
        content = unpack(content)
        if content.startswith(PARQUET) and (stored := _stored(content, key)):
            return stored
        table = parse_table(content, identifiers=[] if key is None else [key], verbatim=True)
        return replace(_from_table(table, key), from_text=is_text(content))


def _stored(content: bytes, key: str | None) -> Predictions | None:
    """A run's own file, unless another program has changed its columns or another key is wanted."""
    import pyarrow.parquet as pq

    from kit.tables.stored import METADATA, read_stored

    with suppress(pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        if METADATA in (pq.read_schema(pa.BufferReader(content)).metadata or {}):
            stored = read_stored(content)
            intact = stored.label is None or stored.label in stored.texts or stored.label in stored.numbers
            return stored if intact and key in (None, stored.key_name) else None
    return None


def _from_table(table: pa.Table, key: str | None) -> Predictions:
    key_name = None if key is None else find_column(table, key)
    keys = None if key_name is None else _decoded(table[key_name])
    # Rows matched by key need no row numbers, and numbers that count the rows say nothing.
    counters = [name for name in index_columns(table) if key is not None or _counts_rows(table[name])]
    named, indexed = has_names(table), bool(index_columns(table))
    table = table.drop_columns(list({key_name, *counters} - {None}))
    if table.num_columns == 0:
        raise KitError("there is no column of predictions")
    named = named and has_names(table)
    if len(indexes := index_columns(table)) == 1:
        table = table.rename_columns([INDEX if name in indexes else name for name in table.column_names])
    numbers: dict[str, Array] = {}
    texts: dict[str, pa.Array] = {}
    names = table.column_names if named else positions(table.num_columns)
    for name, chunks in zip(names, table.columns, strict=True):
        column = _decoded(chunks)
        if _fits_numpy(column):
            numbers[name] = to_numpy(column)
        else:
            texts[name] = _as_text(column, name)
    label = _label(numbers, texts)
    return Predictions(
        len(table), numbers, texts, label=label, keys=keys, key_name=key_name, named=named, indexed=indexed
    )


def _counts_rows(column: pa.ChunkedArray) -> bool:
    values = to_numpy(column)
    return any(np.array_equal(values, np.arange(first, first + len(values))) for first in (0, 1))


def _decoded(chunks: pa.ChunkedArray) -> pa.Array:
    column = plain_values(chunks)
    if pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    return pa.nulls(len(column), pa.float64()) if pa.types.is_null(column.type) else column


def _fits_numpy(column: pa.Array) -> bool:
    if pa.types.is_integer(column.type) and column.null_count:
        # NumPy has missing values only among floats, which hold integers up to 2**53.
        present = to_numpy(column.drop_null())
        return max(int(present.max(initial=0)), -int(present.min(initial=0))) <= 2**53
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def _as_text(column: pa.Array, name: str) -> pa.Array:
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:
        raise KitError(
            f"column {name!r} holds {column.type}, which cannot be compared: give each value its own column"
        ) from None
    if not (pa.types.is_boolean(column.type) or pa.types.is_duration(column.type)):
        return text
    import pyarrow.compute as pc

    if pa.types.is_boolean(column.type):
        return pc.utf8_capitalize(text)  # as Python spells a class label
    return pc.replace_substring_regex(text, r"^(.+)$", rf"\1 {column.type.unit}")


def _label(numbers: dict[str, Array], texts: dict[str, pa.Array]) -> str | None:
    for wanted in LABEL_NAMES:
        for name in (name for name in (*texts, *numbers) if name.strip().casefold() == wanted):
            if name in texts or _is_class_number(name, numbers):
                return name
    return next(iter(texts)) if len(texts) == 1 else None


def _is_class_number(name: str, numbers: dict[str, Array]) -> bool:
    """Whole numbers beside probabilities. On their own they may as well be a regression's."""
    if not are_whole(numbers[name]):
        return False
    others = (column for other, column in numbers.items() if other != name)
    return any(column.dtype.kind == "f" and not ((column < 0) | (column > 1)).any() for column in others)
