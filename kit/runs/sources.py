"""Where a run's data comes from, and whether it is still the same."""

from __future__ import annotations

import os
from collections.abc import Sequence

import pyarrow as pa

from kit.errors import KitError
from kit.locations import Location
from kit.runs.record import Fingerprint, Record
from kit.tables.builtin import is_builtin, load_builtin
from kit.tables.names import positions
from kit.tables.read import read_table


def load_data(source: Location, *, identifiers: Sequence[str] = ()) -> pa.Table:
    """A built-in table by its name, or a file. `identifiers` are as for `read_table`."""
    if is_builtin(source):
        return load_builtin(os.fspath(source))
    return read_table(source, identifiers=identifiers)


def scored_rows(record: Record) -> pa.Table | None:
    """The rows that the run scored, or None if its data is gone or has changed."""
    scored = record.data.get("score")
    if scored is None or scored.location is None:
        return None
    try:
        table = load_data(scored.location)
        return table if matches(table, scored.fingerprint) else None
    except KitError:
        return None


def matches(table: pa.Table, fingerprint: Fingerprint) -> bool:
    """Whether the table holds each fingerprinted column, row for row. It may hold others too."""
    from kit.runs.fingerprint import ordered_digest

    wanted = list(fingerprint.columns)
    unnamed = wanted == positions(len(wanted))
    names = table.column_names[: len(wanted)] if unnamed else [n for n in wanted if n in table.column_names]
    if len(table) != fingerprint.rows or not wanted or len(names) != len(wanted):
        return False
    digests = zip(names, fingerprint.columns.values(), strict=True)
    return all(ordered_digest(table[name]) == digest.ordered for name, digest in digests)
