"""Every differing row or node, as CSV or Parquet."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from kit.diff.pair import Pair
from kit.diff.trees.tree_diff import TreeDiff
from kit.errors import KitError
from kit.locations import Location, without_credentials
from kit.numeric import DEFAULT_TOLERANCE
from kit.report.privacy import Privacy
from kit.report.tables import shown_nodes, shown_rows

if TYPE_CHECKING:
    import pyarrow as pa

_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|[\t\r\n])"
_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def table_format(location: Location) -> str:
    name = without_credentials(location)
    if not name.lower().endswith((".csv", ".parquet")):
        raise KitError(f"cannot tell how to write {name}: end its name with .csv or .parquet")
    return name.lower().rpartition(".")[2]


def compared_trees(pair: Pair) -> TreeDiff:
    if pair.trees is None:
        raise KitError("no trees were compared, so there are no nodes to export: both sides need a model")
    return pair.trees


def differing_rows(pair: Pair, privacy: Privacy) -> pa.Table:
    if pair.rows is None:
        raise KitError("no rows were compared, so there are none to export: give --data to score some")
    return shown_rows(pair.rows, privacy)


def differing_nodes(pair: Pair, privacy: Privacy) -> pa.Table:
    return shown_nodes(compared_trees(pair), privacy)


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
        words += [f"--exclude={name}" for name in pair.given.exclude]
    key = pair.given.key if pair.given else None
    if pair.rows and pair.rows.alignment.by_key and not (pair.a.run and pair.b.run):
        key = key or (pair.rows.b if pair.a.run else pair.rows.a).key_name
    words += ["--key", key] if key else []
    words += ["--tol", repr(pair.tol)] if pair.tol != DEFAULT_TOLERANCE else []
    return shlex.join([*words, *(word for name in parts for word in (f"--export-{name}", f"{name}.parquet"))])


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    text = column.cast(pa.large_string())
    quoted = pc.replace_substring_regex(text, _FORMULA, r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, quoted)
