"""Frames and arrays in memory, as Arrow tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from kit.arrow import from_numpy
from kit.errors import KitError
from kit.numeric import Array, unequal
from kit.tables.names import positions, require_distinct

MAX_SPARSE_CELLS = 500_000_000
_SPARSE = b"reprokit.sparse"


def library_of(rows: Any) -> str | None:
    """Asked of the type, so that none of these libraries is imported to find out."""
    homes = (kind.__module__.partition(".")[0] for kind in type(rows).__mro__)
    return next((home for home in homes if home in ("pandas", "polars", "scipy", "pyarrow")), None)


def as_table(rows: Any) -> pa.Table:
    """Columns with no names are called 0, 1... An index is dropped, and categories keep their order."""
    library = library_of(rows)
    if library == "polars" and hasattr(rows, "to_arrow"):
        rows = (
            rows.to_arrow()
            if hasattr(rows, "columns")
            else rows.rename(rows.name or "0").to_frame().to_arrow()
        )
    if isinstance(rows, pa.Table | pa.RecordBatch):
        require_distinct(rows.column_names)
        return rows if isinstance(rows, pa.Table) else pa.Table.from_batches([rows])
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        return pa.table({"0": rows})
    if library == "pandas" and hasattr(rows, "shape"):
        return _from_pandas(rows)
    if library == "scipy":
        return _from_sparse(rows)
    if isinstance(rows, list | tuple):
        return _from_array(_from_list(rows))
    if isinstance(rows, np.ndarray):
        return _from_array(rows)
    raise KitError(f"a {type(rows).__name__} is not a table: pass a data frame, an array or a file's path")


def plain_values(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece, with a dictionary's values in place of its codes."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if not pa.types.is_dictionary(column.type):
        return column
    views = pa.types.is_string_view(column.type.value_type)  # pyarrow cannot take from these
    return (column.dictionary.cast(pa.large_string()) if views else column.dictionary).take(column.indices)


def _from_pandas(rows: Any) -> pa.Table:
    import pandas as pd

    frame = pd.DataFrame(rows)
    names = [str(name) for name in frame.columns]
    require_distinct(names)
    ranges = (pd.IntervalDtype, pd.PeriodDtype)  # as from pandas.cut; Arrow would hold only their bounds
    columns = {}
    for name, (_, series) in zip(names, frame.items(), strict=True):
        if isinstance(series.dtype, pd.SparseDtype):
            series = series.sparse.to_dense()
        categorical = isinstance(series.dtype, pd.CategoricalDtype)
        if isinstance(series.dtype.categories.dtype if categorical else series.dtype, ranges):
            series = series.astype("category").cat.rename_categories(str)
        plain = isinstance(series.dtype, np.dtype)
        columns[name] = _column(series.to_numpy(), name) if plain else _converted(series, name)
    return pa.table(columns)


def _from_sparse(matrix: Any) -> pa.Table:
    if matrix.ndim != 2:
        raise KitError("a sparse array needs two dimensions: reshape it to rows and columns")
    height, width = matrix.shape
    if height * width > MAX_SPARSE_CELLS:
        raise KitError(
            f"a sparse matrix of {height:,} x {width:,} is past the limit of {MAX_SPARSE_CELLS:,} cells, "
            "absent ones included: pass fewer rows"
        )
    by_column = matrix.tocsc(copy=True)
    by_column.sum_duplicates()
    columns = {}
    for place, name in enumerate(positions(width)):
        entries = slice(by_column.indptr[place], by_column.indptr[place + 1])
        values, present = np.zeros(height, by_column.dtype), np.zeros(height, bool)
        values[by_column.indices[entries]] = by_column.data[entries]
        present[by_column.indices[entries]] = True
        columns[name] = _only(_column(values, name), present)
    return pa.table(columns, metadata={_SPARSE: b""})


def zero_filled(table: pa.Table) -> pa.Table:
    """What a sparse matrix holds, rather than what it stores: its absent entries as zeros."""
    if _SPARSE not in (table.schema.metadata or {}):
        return table
    columns = [column.fill_null(pa.scalar(0).cast(column.type)) for column in table.columns]
    return pa.table(columns, names=table.column_names)


def _from_list(rows: list[Any] | tuple[Any, ...]) -> Array:
    if rows and all(isinstance(row, np.ndarray | np.floating) for row in rows):
        return np.array(rows, None if len({row.shape for row in rows}) == 1 else object)
    # Left to choose a type, NumPy would turn [1, "a"] into text and round large integers among floats.
    return np.array(rows, object)


def _from_array(array: Array) -> pa.Table:
    if array.dtype.names and array.ndim == 1:
        return pa.table({name: _column(array[name], name) for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise KitError(f"an array of shape {array.shape} is not a table: reshape it to rows and columns")
    grid = array if np.ma.isMaskedArray(array) else np.asarray(array)
    grid = grid[:, None] if grid.ndim == 1 else grid
    return pa.table({name: _column(grid[:, int(name)], name) for name in positions(grid.shape[1])})


def _column(values: Array, name: str) -> pa.Array:
    if np.ma.isMaskedArray(values):
        return _only(_column(np.ma.getdata(values), name), ~np.ma.getmaskarray(values))
    if values.dtype.kind == "f" and values.dtype.itemsize > 8:
        with np.errstate(over="ignore"):
            narrowed = values.astype(np.float64)
        if unequal(values, narrowed).any():
            raise KitError(f"column {name!r} is more precise than float64: convert it to float64 yourself")
        values = narrowed
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind in "biuf" and values.ndim == 1:
        return from_numpy(values)
    return _converted(values, name)


def _converted(values: Any, name: str) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise KitError(
            f"column {name!r} cannot be held exactly ({error}): make it all real numbers or all text"
        ) from None


def _only(column: pa.Array, present: Array) -> pa.Array:
    import pyarrow.compute as pc

    return pc.if_else(from_numpy(present), column, pa.nulls(len(column), column.type))
