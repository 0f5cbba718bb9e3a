"""Every differing row or node, as CSV or Parquet."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

from kit.diff.pair import Pair
from kit.diff.rows import RowDiff
from kit.diff.trees import TreeDiff
from kit.errors import KitError
from kit.locations import Location, without_credentials
from kit.numeric import DEFAULT_TOLERANCE
from kit.report.privacy import Privacy

if TYPE_CHECKING:
    import pyarrow as pa

# Beside the gap, a relative gap would give the prediction away.
_PRIVATE_OF_ROWS = ("key", "a", "b", "label_a", "label_b", "rel", "ulp", "tolerance")
_PRIVATE_OF_NODES = tuple(f"{name}_{side}" for name in ("threshold", "categories", "leaf") for side in "ab")
_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|[\t\r\n])"
_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def table_format(location: Location) -> str:
    name = without_credentials(location)
    if not name.lower().endswith((".csv", ".parquet")):
        raise KitError(f"cannot tell how to write {name}: end its name with .csv or .parquet")
    return name.lower().rpartition(".")[2]


def compared_rows(pair: Pair) -> RowDiff:
    if pair.rows is None:
        raise KitError("no rows were compared, so there are none to export: give --data to score some")
    return pair.rows


def compared_trees(pair: Pair) -> TreeDiff:
    if pair.trees is None:
        raise KitError("no trees were compared, so there are no nodes to export: both sides need a model")
    return pair.trees


def differing_rows(pair: Pair, privacy: Privacy) -> pa.Table:
    table = compared_rows(pair).to_table()
    return _redacted(table, _PRIVATE_OF_ROWS, {"column": privacy.column}) if privacy.redact else table


def differing_nodes(pair: Pair, privacy: Privacy) -> pa.Table:
    trees = compared_trees(pair)
    renamed: dict[str, Callable[[str], str | None]] = {
        "class": privacy.label,
        "feature_a": lambda name: privacy.feature(name, trees.a),
        "feature_b": lambda name: privacy.feature(name, trees.b),
    }
    return _redacted(trees.to_table(), _PRIVATE_OF_NODES, renamed) if privacy.redact else trees.to_table()


def encode_table(table: pa.Table, format_: str) -> bytes:
    import pyarrow as pa
    from pyarrow import csv, parquet

    sink = pa.BufferOutputStream()
    if format_ == "csv":
        csv.write_csv(pa.table([_inert(column) for column in table.columns], names=table.column_names), sink)
    else:
        parquet.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def export_command(pair: Pair, privacy: Privacy) -> str:
    """What to type for all of a pair's differing rows and nodes."""
    parts = [name for name, part in (("rows", pair.rows), ("nodes", pair.trees)) if part]
    if pair.a.live or pair.b.live or (pair.given and pair.given.location is None):
        redact = ", redact=True" if privacy.redact else ""
        return "; ".join(f'comparison.export_{name}("{name}.parquet"{redact})' for name in parts)
    paths = [f"./{side.name}" if side.name.startswith("-") else side.name for side in (pair.a, pair.b)]
    words = ["reprokit", "compare", *(["A", "B", "--redact"] if privacy.redact else paths)]
    if pair.given:
        words += ["--data", "DATA" if privacy.redact else str(pair.given.location)]
    key = pair.given.key if pair.given else None
    if pair.rows and pair.rows.alignment.by_key and not (pair.a.run and pair.b.run):
        key = key or (pair.rows.b if pair.a.run else pair.rows.a).key_name
    words += ["--key", key] if key else []
    words += ["--tol", repr(pair.tol)] if pair.tol != DEFAULT_TOLERANCE else []
    return shlex.join([*words, *(word for name in parts for word in (f"--export-{name}", f"{name}.parquet"))])


def _redacted(
    table: pa.Table, private: tuple[str, ...], renamed: dict[str, Callable[[str], str | None]]
) -> pa.Table:
    import pyarrow as pa

    columns = {name: table[name] for name in table.column_names if name not in private}
    for name in (name for name in renamed if name in columns):
        encoded = columns[name].combine_chunks().dictionary_encode()
        words = [renamed[name](word) for word in encoded.dictionary.to_pylist()]
        columns[name] = pa.array(words, pa.string()).take(encoded.indices)
    return pa.table(columns)


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    text = column.cast(pa.large_string())
    quoted = pc.replace_substring_regex(text, _FORMULA, r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, quoted)
