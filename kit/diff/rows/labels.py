"""Which class each side gives each row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.rows.alignment import as_text
from kit.numeric import Array, unequal
from kit.tables.predictions import Predictions

if TYPE_CHECKING:
    import pyarrow as pa

_SUM_SLACK = 1e-3  # probabilities are often saved with few digits


@dataclass(frozen=True, eq=False)
class Labels:
    """Two columns as codes into one list of names. A missing entry has the code -1."""

    names: list[str]
    a: Array
    b: Array
    inferred: str | None = None  # the rule by which they were taken from probabilities

    def name(self, code: int) -> str | None:
        return self.names[code] if code >= 0 else None


def shared_codes(
    a: pa.Array | Array, b: pa.Array | Array, index_a: Array | slice, index_b: Array | slice
) -> Labels:
    names: dict[str, int] = {}
    return Labels(a=_codes(a, names)[index_a], b=_codes(b, names)[index_b], names=list(names))


def _codes(column: pa.Array | Array, names: dict[str, int]) -> Array:
    import pyarrow as pa

    from kit.arrow import from_numpy, to_numpy

    if isinstance(column, np.ndarray):
        column = from_numpy(column + 0.0 if column.dtype.kind == "f" else column)  # -0.0 becomes 0.0
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    words = encoded.dictionary
    words = (words if pa.types.is_string(words.type) else as_text(words)).to_pylist()
    shared = np.array([-1 if word is None else names.setdefault(word, len(names)) for word in [*words, None]])
    indices = to_numpy(encoded.indices)
    if encoded.null_count:
        indices = np.nan_to_num(indices, nan=-1).astype(np.intp)
    return shared.astype(np.int32)[indices]


def is_regression(predictions: Predictions) -> bool:
    """The kit and H2O both call a regression's numbers `predict`."""
    return predictions.label is None and not {"predict", "predict_0"}.isdisjoint(predictions.numbers)


def has_floats(a: Array, b: Array) -> bool:
    return "f" in (a.dtype.kind, b.dtype.kind)


def are_whole(values: Array) -> bool:
    return np.array_equal(values, np.round(values), equal_nan=True)


def probability_columns(numbers: dict[str, tuple[Array, Array]], at: Array) -> list[str]:
    """The columns that labels follow from: those that sum to 1, or the one that differs."""
    floats = {name: pair for name, pair in numbers.items() if has_floats(*pair)}
    for side in (0, 1):
        # A spread of rows is enough to tell.
        samples = {name: pair[side][:: max(len(pair[side]) // 1000, 1)] for name, pair in floats.items()}
        shares = [name for name, values in samples.items() if not ((values < 0) | (values > 1)).any()]
        if len(shares) > 1 and not (np.abs(sum(samples[name] for name in shares) - 1) > _SUM_SLACK).any():
            return shares
        moved = [name for name, (a, b) in floats.items() if len(floats) == 1 or unequal(a[at], b[at]).any()]
        if len(moved) == 1 and moved[0] in shares:
            return moved
    return []


def likeliest(columns: list[Array]) -> Array:
    """The index of each row's largest probability, the first on a tie; for one column, whether over 0.5."""
    if len(columns) == 1:
        return (columns[0] > 0.5).astype(np.int32)
    best, index = columns[0], np.zeros(len(columns[0]), np.int32)
    for position, column in enumerate(columns[1:], 1):
        index = np.maximum(index, (column > best) * np.int32(position))
        best = np.maximum(best, column)
    return index
