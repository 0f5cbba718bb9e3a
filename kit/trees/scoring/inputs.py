"""From a table of data to the numbers that a model's splits see."""

from __future__ import annotations

import threading
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kit.arrow import aligned_empty, to_numpy
from kit.errors import KitError
from kit.numeric import Array
from kit.tables.frames import zero_filled
from kit.text import quoted_list
from kit.trees.forest import Forest
from kit.trees.scoring.columns import columns_by_name, feature_columns, grouped, is_bare
from kit.trees.scoring.habits import UNSEEN, habits_of
from kit.trees.scoring.response import check_scorable
from kit.trees.spec import Spec

Rows = slice | Array
_LONG_COLUMN = 8000


def columns_read_as_codes(forest: Forest, table: pa.Table) -> list[str]:
    """Before 3.1, XGBoost kept only the codes of a pandas category, and a file of data holds its values."""
    spec, nodes, names = forest.spec, forest.nodes, table.column_names
    unnamed = [index for index, each in enumerate(spec.features) if each.categorical and each.levels is None]
    if not habits_of(spec).drops_level_names or not unnamed or is_bare(names):
        return []
    positions, owner = feature_columns(spec, names), np.repeat(nodes.feature, nodes.category_count)
    found = []
    for index in unnamed:
        name, codes = names[positions[index]], nodes.categories[owner == index]
        if len(codes) and _is_number(table[name].type):
            values = _numbers(table[name], name)
            values = np.unique(values[~np.isnan(values)])
            if len(values) > 1 and values[0] > codes.max():
                raise KitError(
                    f"The model names no levels for {name!r} and splits on codes up to {codes.max()}, but "
                    f"the data's values start at {values[0]:g}. Give the codes (`.cat.codes`) of training."
                )
            found.append(name)
    return found


def rules(spec: Spec) -> tuple[object, ...]:
    """All that encoding depends on."""
    missing = repr(spec.missing_value)  # so that NaN equals NaN
    return (
        spec.engine,
        spec.arithmetic.inputs,
        spec.positional,
        spec.features,
        missing,
        spec.extras.get("offset"),
    )


class _Source(NamedTuple):
    values: Array
    codes: Array | None = None  # if given, `values` are positions in this
    unseen: bool = False  # some row holds a level that the model never saw


class Encoder:
    """Matches a table's columns and levels to a model's once, then encodes any of its rows."""

    def __init__(self, spec: Spec, table: pa.Table) -> None:
        check_scorable(spec)
        self.spec = spec
        self.rows: int = table.num_rows
        table = table if habits_of(spec).absent_is_missing else zero_filled(table)
        names, bare = table.column_names, is_bare(table.column_names)
        offset = spec.extras.get("offset")
        self._offset = None
        if offset is not None:
            (position,) = columns_by_name([offset], names, "offset column")
            self._offset = _numbers(table.column(position), offset)
        positions = feature_columns(spec, names)
        self._sources = [
            _source(spec, index, table.column(position), names[position], bare)
            for index, position in enumerate(positions)
        ]
        self.with_unseen_levels = [
            names[position]
            for position, source in zip(positions, self._sources, strict=True)
            if source.unseen
        ]
        self._holds_numbers = np.array([[source.codes is None] for source in self._sources])
        self._turn = threading.Lock()
        self._coded = [index for index, feature in enumerate(spec.features) if feature.categorical]

    def matrix(self, rows: Rows) -> Array:
        """Features x rows."""
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        matrix = aligned_empty((len(self._sources), count), self.spec.arithmetic.inputs)
        # Threads that copy short columns spend their time handing the interpreter to each other.
        with np.errstate(over="ignore"), self._turn if count < _LONG_COLUMN else nullcontext():
            for line, (values, codes, _) in zip(matrix, self._sources, strict=True):
                line[:] = values[rows] if codes is None else codes[values[rows]]
        self._apply_rules(matrix)
        return matrix

    def offset(self, rows: Rows) -> Array | None:
        return None if self._offset is None else self._offset[rows].astype(self.spec.arithmetic.sums)

    def _apply_rules(self, matrix: Array) -> None:
        missing, habits = self.spec.missing_value, habits_of(self.spec)
        if missing is not None and not np.isnan(missing):
            # Levels have had their turn, by the codes that the engine would see.
            matrix[self._holds_numbers & (matrix == matrix.dtype.type(missing))] = np.nan
        if habits.zero_up_to:
            matrix[np.abs(matrix) <= habits.zero_up_to] = 0
        if self._coded:
            given = matrix[self._coded]
            codes = np.trunc(given)
            codes[(codes if habits.truncates_codes_first else given) < 0] = UNSEEN
            matrix[self._coded] = codes


def _source(spec: Spec, index: int, column: pa.ChunkedArray, name: str, bare: bool) -> _Source:
    feature = spec.features[index]
    is_dictionary = pa.types.is_dictionary(column.type)
    if feature.levels is None:
        if feature.categorical and is_dictionary:  # the engine would take the frame's own codes
            return _Source(to_numpy(column.combine_chunks().indices))
        advice = "The model holds no names for its levels: give the codes that it was trained on."
        values = _numbers(column, name, advice=advice if feature.categorical else None)
        if column.num_chunks > 1:  # joining the chunks made a copy, which need be no wider than the inputs
            with np.errstate(over="ignore"):
                values = values.astype(spec.arithmetic.inputs, copy=False)
        return _Source(values)
    if _is_number(column.type):
        if spec.positional and bare:  # in an array, the engine too takes numbers as codes
            return _Source(_numbers(column, name))
        nameable = any(_as_number(level) is not None for level in feature.levels)
        if not nameable and not np.isnan(_numbers(column, name)).all():
            raise KitError(
                f"The column {name!r} holds numbers, but the model's levels are "
                f"{quoted_list(feature.levels)}. Give the levels by name."
            )
    if column.null_count == len(column):
        return _Source(_numbers(column, name))
    if pa.types.is_nested(column.type):
        raise KitError(f"The column {name!r} holds {column.type}, but the model needs one level per row.")
    encoded = (column if is_dictionary else column.dictionary_encode()).combine_chunks()
    codes = np.array([*_codes(feature.levels, encoded.dictionary, name), np.nan])
    unseen = codes == UNSEEN
    codes[unseen] = habits_of(spec).unseen_name
    # XGBoost looks for its missing value among a frame's own codes, before it maps them to the model's.
    missing = (np.arange(len(codes)) if is_dictionary else codes) == spec.missing_value
    codes[missing] = np.nan
    places = np.nan_to_num(to_numpy(encoded.indices), nan=len(codes) - 1).astype(np.int32)
    return _Source(places, codes, bool(unseen.any() and unseen[places].any()))


def _codes(levels: tuple[str, ...], values: pa.Array, name: str) -> list[float]:
    """The model's code for each distinct value. Numbers and booleans match a level by what it says."""
    if not _is_number(values.type):
        by_text = {level: code for code, level in enumerate(levels)}
        texts = (
            each.decode(errors="replace") if isinstance(each, bytes) else each for each in values.to_pylist()
        )
        return [np.nan if text is None else by_text.get(str(text), UNSEEN) for text in texts]
    by_number = grouped((_as_number(level), code) for code, level in enumerate(levels))

    def code(value: object) -> float:
        if value is None or value != value:
            return np.nan
        matches = by_number.get(value) or by_number.get(_as_number(str(value)))
        if not matches and pa.types.is_float32(values.type):
            matches = by_number.get(float(str(np.float32(str(value)))))
        if matches and len(matches) > 1:
            raise KitError(
                f"The value {value} in the column {name!r} could be any of the model's levels "
                f"{quoted_list(levels[match] for match in matches)}. Give the column as text, as Parquet can."
            )
        return matches[0] if matches else UNSEEN

    return [code(value) for value in values.to_pylist()]


def _as_number(text: str) -> float | None:
    for parse in (int, float):  # whole numbers stay exact beyond 2**53
        try:
            return parse(text)
        except ValueError:
            continue
    return {"true": 1, "false": 0}.get(text.lower())


@cache
def _is_number(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def _numbers(column: pa.ChunkedArray, name: str, *, advice: str | None = None) -> Array:
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not _is_number(kind):
        held = "text" if pa.types.is_string(kind) or pa.types.is_large_string(kind) else str(kind)
        raise KitError(
            f"The column {name!r} holds {held}, but the model needs numbers there. "
            + (advice or "Convert it as you did for training.")
        )
    if pa.types.is_decimal(kind):  # through text, since Arrow's direct cast can be a step off
        return to_numpy(column.cast(pa.string()).cast(pa.float64()))
    return to_numpy(column if kind == column.type else column.cast(kind))
