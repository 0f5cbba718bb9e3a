"""Differing rows as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kit.arrow import from_numpy, names_at
from kit.numeric import Array, absolute_gap

if TYPE_CHECKING:
    from kit.diff.rows.row_diff import RowDiff


def row_table(diff: RowDiff, picked: Array | slice, trace: bool) -> pa.Table:
    at, index_a = diff.at[picked], diff.alignment.index_a
    rows = at if isinstance(index_a, slice) else index_a[at]
    columns = {"row": from_numpy(rows)}
    if diff.a.keys is not None:
        columns["key"] = diff.a.keys.take(columns["row"])
    first = diff.first_trees(at) if trace and len(at) else None
    columns["first_tree"] = from_numpy(
        np.full(len(at), -1, np.int32) if first is None else first, negative_is_null=True
    )
    if diff.numbers:
        columns |= _most_differing_cell(diff, at)
    if diff.labels:
        for side, codes in (("a", diff.labels.a), ("b", diff.labels.b)):
            columns[f"label_{side}"] = names_at(diff.labels.names, codes[picked])
    measures = {"abs": diff.absolute, "rel": diff.relative, "ulp": diff.ulps, "tolerance": diff.needed}
    measures["flipped"] = diff.flipped
    return pa.table(columns | {name: from_numpy(values[picked]) for name, values in measures.items()})


def _most_differing_cell(diff: RowDiff, at: Array) -> dict[str, pa.Array]:
    dtype = np.result_type(*(values.dtype for pair in diff.numbers.values() for values in pair))
    largest, column = np.full(len(at), -1.0), np.zeros(len(at), np.int32)
    value_a, value_b = np.zeros((2, len(at)), dtype)
    for index, (a, b) in enumerate(diff.numbers.values()):
        a, b = a[at], b[at]
        gap = absolute_gap(a, b)
        wider = np.flatnonzero(gap > largest)
        largest[wider], column[wider], value_a[wider], value_b[wider] = gap[wider], index, a[wider], b[wider]
    return {
        "column": names_at(list(diff.numbers), column),
        "a": from_numpy(value_a),
        "b": from_numpy(value_b),
    }
