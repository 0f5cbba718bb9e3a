"""Other libraries' arrays and tables as NumPy arrays in plain containers, without importing the libraries."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def plain(value: Any) -> Any:
    """Anything that is no array or table is left as it is."""
    kind = type(value)
    if kind in (list, tuple, dict):
        return value
    if hasattr(kind, "tocoo"):  # SciPy's and CuPy's sparse matrices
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
        for copy in ("get", "copy_to_host"):  # CuPy's and Numba's
            if hasattr(kind, copy):
                return getattr(value, copy)()
    if hasattr(kind, "__array__") or _is_buffer(value):
        import numpy as np

        return value.tolist() if isinstance(value, np.ndarray | np.generic) else np.asarray(value)
    return value


def _cells(column: Any) -> Any:
    """Of pandas, whose missing values all count as NaN."""
    missing = getattr(column, "nlevels", 1) == 1 and column.hasnans
    return column.astype(object).to_numpy(na_value=math.nan) if missing else column.to_numpy()


def _is_buffer(value: Any) -> bool:
    """As the arrays of ctypes and of many C++ bindings are."""
    with suppress(TypeError), memoryview(value):
        return True
    return False
