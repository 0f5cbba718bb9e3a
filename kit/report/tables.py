"""The differing rows and nodes as far as they may be shown, and the rows as cells of text."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kit.diff.rows.row_diff import RowDiff
from kit.diff.trees.tree_diff import TreeDiff
from kit.numeric import Array
from kit.report.privacy import Privacy
from kit.report.wording import number

if TYPE_CHECKING:
    import pyarrow as pa

ROW_TITLES = {
    "row": "Row",
    "key": "Key",
    "column": "Column",
    "a": "A",
    "b": "B",
    "abs": "Gap",
    "ulp": "ULP",
    "tolerance": "Passes at",
    "label_a": "Label in A",
    "label_b": "Label in B",
    "first_tree": "First tree",
}
_GAPS = ("abs", "ulp", "tolerance")
# Beside the gap, a relative gap would give the prediction away.
_PRIVATE_OF_ROWS = ("key", "a", "b", "label_a", "label_b", "rel", "ulp", "tolerance")
_PRIVATE_OF_NODES = tuple(f"{name}_{side}" for name in ("threshold", "categories", "leaf") for side in "ab")

Renaming = dict[str, Callable[[str], str | None]]


def shown_rows(
    rows: RowDiff, privacy: Privacy, *, picked: Array | slice = slice(None), trace: bool = True
) -> pa.Table:
    table = rows.to_table(picked=picked, trace=trace)
    return _redacted(table, _PRIVATE_OF_ROWS, {"column": privacy.column}) if privacy.redact else table


def shown_nodes(trees: TreeDiff, privacy: Privacy) -> pa.Table:
    renamed: Renaming = {
        "class": privacy.label,
        "feature_a": lambda name: privacy.feature(name, trees.a),
        "feature_b": lambda name: privacy.feature(name, trees.b),
    }
    return _redacted(trees.to_table(), _PRIVATE_OF_NODES, renamed) if privacy.redact else trees.to_table()


def row_cells(
    diff: RowDiff, rows: Sequence[dict[str, Any]], *, without: Collection[str] = ()
) -> dict[str, list[str]]:
    """Some of `shown_rows` as text, by column. Columns that would say nothing are left out."""
    idle = {"column"} if len(diff.numbers) == 1 else set() if diff.numbers else set(_GAPS)
    single = all(values.dtype == np.float32 for pair in diff.numbers.values() for values in pair)

    def text(name: str, value: Any) -> str:
        if value is None:
            return ""
        if name in _GAPS:
            return number(value)
        return str(np.float32(value) if single and name in ("a", "b") else value)

    return {
        name: [text(name, row[name]) for row in rows]
        for name in ROW_TITLES
        if name not in {*idle, *without} and any(row.get(name) is not None for row in rows)
    }


def _redacted(table: pa.Table, private: Collection[str], renamed: Renaming) -> pa.Table:
    import pyarrow as pa

    from kit.arrow import strings

    columns = {name: table[name] for name in table.column_names if name not in private}
    for name in (name for name in renamed if name in columns):
        encoded = columns[name].combine_chunks().dictionary_encode()
        words = [str(renamed[name](word)) for word in encoded.dictionary.to_pylist()]
        columns[name] = strings(words).take(encoded.indices)
    return pa.table(columns)
