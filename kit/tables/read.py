"""Tables of data from files, frames and arrays. A file's content decides its format, never its name."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from kit.arrow import from_numpy
from kit.errors import KitError
from kit.locations import Location, naming, read_bytes
from kit.tables.archives import unpack
from kit.tables.frames import as_table
from kit.tables.names import find_column, has_names, spellings
from kit.tables.predictions import INDEX

__all__ = ["as_table", "find_column", "has_names", "read_table"]

PARQUET = b"PAR1"
NPY = b"\x93NUMPY"
INDEX_NAMES = (INDEX, "__index_level_0__")  # of a pandas index in CSV and in Parquet

_REFUSED = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never loaded",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"\xfd7zXZ|BZh91AY|\x28\xb5\x2f\xfd|\x1f\x8b|PK\x03\x04": "not packed by gzip or zip alone",
    rb"\{|\[[{\[\n]": "JSON",
}


def read_table(location: Location, *, identifiers: Sequence[str] = ()) -> pa.Table:
    """`identifiers` name columns, such as an id, that text must give as written: 007 stays "007"."""
    content = read_bytes(location)
    with naming(location):
        table = parse_table(unpack(content), identifiers=identifiers)
    indexes = [name for name in index_columns(table) if name not in identifiers]
    return table.drop_columns(indexes)


def index_columns(table: pa.Table) -> list[str]:
    """The row numbers that pandas and R save beside the data."""
    found = [name for name in INDEX_NAMES if name in table.column_names and table.num_columns > 1]
    return [name for name in found if pa.types.is_integer(table[name].type)]


def is_text(content: bytes) -> bool:
    return not content.startswith(NPY) and not (content.startswith(PARQUET) and b"\0" in content)


def parse_table(content: bytes, *, identifiers: Sequence[str] = (), verbatim: bool = False) -> pa.Table:
    if not is_text(content):
        if content.startswith(NPY):
            return _parse_npy(content)
        return _with_range_index(_parse_parquet(content), identifiers, always=verbatim)
    for start, what in _REFUSED.items():
        if re.match(start, content):
            raise KitError(f"this is {what}: save the table as CSV, Parquet or .npy")
    from kit.tables.delimited import parse_delimited

    return parse_delimited(content, identifiers=identifiers, verbatim=verbatim)


def _parse_parquet(content: bytes) -> pa.Table:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
        table.validate(full=True)
        return as_table(table)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise KitError(f"the Parquet file is damaged ({error}): copy or save it again") from None


def _with_range_index(table: pa.Table, identifiers: Sequence[str], *, always: bool) -> pa.Table:
    """pandas saves an index of evenly spaced ids as no column, but as its first, last and step."""
    with suppress(KeyError, TypeError, ValueError):  # no pandas, or another kind of index
        (index,) = table.schema.pandas_metadata["index_columns"]
        name, ids = index["name"], range(index["start"], index["stop"], index["step"])
        name = INDEX_NAMES[1] if name is None else str(name)
        wanted = always or any(spellings([name], each) for each in identifiers)
        if wanted and name not in table.column_names and len(ids) == len(table):
            return table.add_column(0, name, from_numpy(np.arange(ids.start, ids.stop, ids.step)))
    return table


def _parse_npy(content: bytes) -> pa.Table:
    # The array is a view of the bytes at hand, so a false shape allocates nothing.
    stream, npy = io.BytesIO(content), np.lib.format
    try:
        first_version = npy.read_magic(stream) == (1, 0)
        shape, fortran, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
            stream
        )
        if dtype.hasobject:
            raise KitError("the array holds pickled objects, which are never loaded: save numbers or strings")
        values = np.frombuffer(content, dtype, offset=stream.tell())
        if len(values) != math.prod(shape) or len(values) == 0:
            raise KitError(f"the array of shape {shape} holds {len(values):,} values: save it again")
        return as_table(values.reshape(shape, order="F" if fortran else "C"))
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise KitError(f"the .npy file is damaged ({error}): copy or save it again") from None
