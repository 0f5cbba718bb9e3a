"""A table as the CSV file that one would save by hand.

H2O cuts a file into chunks by its bytes, and a model's last digits follow the chunks. So the cells are spelt
as Python spells them, and quoted only where they must be.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kit.engines.labels import is_number
from kit.errors import KitError

_NEEDS_QUOTES = r"""[",\r\n]|^[\s#@%']|\s$"""  # a first line that starts with # @ % is a comment to H2O
_ROWS_AT_ONCE = 50_000


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as levels. An empty one is missing, as it is to H2O."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    text = column.cast(pa.string())
    return pc.if_else(pc.equal(text, ""), None, text)


def conformed(table: pa.Table, domains: Mapping[str, Sequence[str] | None]) -> pa.Table:
    """Give each column the kind that a model was trained on: numbers, or levels in their spelling."""
    for place, name in enumerate(table.column_names):
        if name in domains:
            try:
                table = table.set_column(place, name, _conformed(table[name], domains[name]))
            except pa.ArrowException:  # its message quotes a cell
                raise KitError(f"the model takes numbers in {name!r}, and the rows have text there") from None
    return table


def _conformed(column: pa.ChunkedArray, levels: Sequence[str] | None) -> pa.ChunkedArray:
    if levels is None:
        if pa.types.is_temporal(column.type):
            return column.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        return column if is_number(column) else column.cast(pa.float64())
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    # To H2O, true, True and TRUE are three levels.
    spelt = {level.lower(): level for level in levels}
    if pa.types.is_boolean(column.type) or (is_number(column) and spelt.keys() == {"true", "false"}):
        return pc.if_else(column.cast(pa.bool_()), spelt.get("true", "1"), spelt.get("false", "0"))
    return as_text(column)


def write_csv(table: pa.Table, used: Collection[str], file: Path) -> list[str]:
    """Returns the names written. Columns that are not used keep their width, and nothing else."""
    table = table.select([i for i, field in enumerate(table.schema) if _has_text(field.type)])
    with file.open("w", encoding="utf-8", newline="\n") as out:
        print(*_quoted(pa.array(table.column_names)).to_pylist(), sep=",", file=out)
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.slice(start, _ROWS_AT_ONCE)
            cells = [
                _cells(column) if name in used else pc.binary_repeat("0", pc.binary_length(_cells(column)))
                for name, column in zip(part.column_names, part.columns, strict=True)
            ]
            lines = pc.binary_join_element_wise(*cells, ",").to_pylist()
            out.writelines((line or '""') + "\n" for line in lines)  # H2O would skip an empty line
    return table.column_names


def _has_text(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or "binary" in str(kind))


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
        text = pc.if_else(pc.is_nan(column), None, column.cast(pa.string()))
        return pc.replace_substring_regex(text, r"^(-?\d+)$", r"\1.0").fill_null("")
    return (as_text(column) if is_number(column) else _quoted(as_text(column))).fill_null("")


def _quoted(text: pa.ChunkedArray) -> pa.ChunkedArray:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), quoted, text)
