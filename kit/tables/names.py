"""Column names: real or made up, and found as users type them."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from kit.errors import KitError
from kit.text import listed

MADE_UP = {b"reprokit.names": b"made up"}  # schema metadata, so that it survives a selection of columns
UNNAMED = "Unnamed: {}"  # what pandas calls a column whose header cell is empty


def positions(count: int) -> list[str]:
    return [str(position) for position in range(count)]


def has_names(table: pa.Table) -> bool:
    """False for an array's columns (0, 1...) and for those of a file with no header (C1, C2...)."""
    made_up = MADE_UP.items() <= (table.schema.metadata or {}).items()
    return not made_up and table.column_names != positions(table.num_columns)


def spellings(names: Sequence[str], name: str) -> list[str]:
    """The name itself if it is there, else those that differ from it only in case or surrounding spaces."""
    return [name] if name in names else [other for other in names if _plain(other) == _plain(name)]


def find_column(table: pa.Table, name: str) -> str:
    """The table's own spelling of the name."""
    names = table.column_names
    found = spellings(names, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise KitError(f"the column {name!r} could be {_either(found)}: spell it as the data does")
    by_plain = {_plain(other): other for other in names}
    close = [by_plain[match] for match in difflib.get_close_matches(_plain(name), by_plain)]
    if not has_names(table) and names:
        hint = f"the data has no header, so its columns are called {names[0]} to {names[-1]}"
    elif close:
        hint = f"did you mean {_either(close)}?"
    else:
        hint = f"the columns are {listed(map(repr, names), most=12)}"
    raise KitError(f"there is no column {name!r}: {hint}")


def require_distinct(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise KitError(f"{count} columns are named {name!r}: give each its own name")


def _plain(name: str) -> str:
    return name.strip().casefold()


def _either(names: Sequence[str]) -> str:
    return " or ".join(map(repr, names))
