"""Tables into H2O's frames and back. What H2O parsed is always checked against what the kit read."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kit import locations
from kit.arrow import to_numpy
from kit.engines.base import Rows
from kit.engines.h2o.clean_csv import as_text, write_csv
from kit.engines.h2o.parsing import Route, new_key, parse
from kit.engines.labels import is_number
from kit.errors import KitError

_TEXT_FILES = (".csv", ".tsv", ".txt")
_ARCHIVES = (".gz", ".zip")
_IMPORT = Route()
_PARSE_ERROR = 1e-13  # relative: H2O scales digits by a power of ten, and so misses the last bits


@dataclass(frozen=True, repr=False)
class Loaded:
    frame: Any  # an H2OFrame of the columns asked for, in the table's order
    held: pa.Table  # the values in it
    chunk_size: int
    misread: str | None = None  # what H2O made of the user's file, where a clean copy took its place

    @property
    def domains(self) -> dict[str, list[str] | None]:
        columns = zip(self.held.column_names, self.held.columns, strict=True)
        return {
            name: None if is_number(held) else held.unique().drop_null().to_pylist() for name, held in columns
        }


def load(rows: Rows, columns: Sequence[str], folder: Path, *, route: Route = _IMPORT) -> Loaded:
    """Parse the user's own file as a script would, if H2O reads it rightly, and else a clean copy."""
    import h2o

    misread = None
    readable = _TEXT_FILES if route.upload else _TEXT_FILES + _ARCHIVES  # an upload is cut at its lines
    if rows.whole_file and not locations.is_url(rows.location) and rows.location.lower().endswith(readable):
        try:
            frame, size = parse(Path(rows.location), folder, route)
        except (KitError, ValueError):  # the message may quote a row
            misread = "it cannot import the file"
        else:
            found = _checked(frame, size, rows.table, columns, folder)
            if isinstance(found, Loaded):
                return found
            misread = found
            h2o.remove(frame)
    found = _checked(*send(rows.table, columns, folder, route), rows.table, columns, folder)
    if isinstance(found, str):
        raise KitError(f"H2O cannot hold the rows of {locations.without_credentials(rows.location)}: {found}")
    return replace(found, misread=misread)


def send(table: pa.Table, used: Collection[str], folder: Path, route: Route) -> tuple[Any, int]:
    """A frame made from a clean CSV file, and its chunk size."""
    file = folder / f"{new_key(folder)}.csv"
    kinds = {name: "numeric" if is_number(table[name]) else "enum" for name in used}
    try:
        types = [kinds.get(name, "numeric") for name in write_csv(table, used, file)]
        try:
            return parse(file, folder, route, header=1, separator=",", column_types=types, na_strings=[""])
        except (KitError, ValueError):  # the message may quote a row
            raise KitError(
                f"H2O cannot import the copy of the rows in {folder}. It refuses hidden folders, repeated "
                "column names and columns of over ten million levels: look at TMPDIR and the columns"
            ) from None
    finally:
        file.unlink(missing_ok=True)


def download(frame: Any, folder: Path) -> pa.Table:
    """Every bit of a frame. H2O's own `as_data_frame` parses its text inexactly."""
    import h2o

    file = folder / f"{new_key(folder)}.csv"
    kinds = {"real": pa.float64(), "enum": pa.string(), "string": pa.string(), "uuid": pa.string()}
    try:
        request = {"frame_id": frame.frame_id, "escape_quotes": True}
        h2o.api("GET /3/DownloadDataset", data=request, save_to=str(file))
        table = pyarrow.csv.read_csv(
            file,
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types={name: kinds[kind] for name, kind in frame.types.items() if kind in kinds},
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:  # its message quotes a row
        raise KitError("H2O's export of a frame is not valid CSV") from None
    finally:
        file.unlink(missing_ok=True)
    empty = [field.with_type(pa.float64()) if field.type == pa.null() else field for field in table.schema]
    return table.cast(pa.schema(empty))


def _checked(frame: Any, size: int, table: pa.Table, columns: Sequence[str], folder: Path) -> Loaded | str:
    """The columns of the frame, or else in what way they are not those of the table."""
    if absent := [name for name in columns if name not in frame.names]:
        return f"it finds no column {absent[0]!r}"
    if frame.nrows != len(table):
        return f"it finds {frame.nrows:,} rows, not {len(table):,}"
    for name in columns:
        expected = ("int", "real") if is_number(table[name]) else ("enum",)
        if frame.types[name] not in expected and as_text(table[name]).null_count < len(table):
            return f"it takes {name!r} for another type ({frame.types[name]})"
    frame = frame[sorted(frame.names.index(name) for name in columns)]
    held = download(frame, folder)
    for name in columns:
        if not _same(held[name], table[name]):
            return f"it reads other values in {name!r}{', which may be infinite' * is_number(table[name])}"
    return Loaded(frame, held, size)


def _same(held: pa.ChunkedArray, read: pa.ChunkedArray) -> bool:
    if pa.types.is_boolean(read.type):  # H2O keeps the file's own spelling
        capitalised = pc.utf8_capitalize(as_text(held))
        return capitalised.equals(as_text(read)) and len(held.unique()) == len(read.unique())
    if not is_number(read):
        return held.cast(pa.string()).equals(as_text(read))
    a, b = (to_numpy(column.cast(pa.float64(), safe=False)) for column in (held, read))
    return bool(np.allclose(a, b, rtol=_PARSE_ERROR, atol=1e-300, equal_nan=True))
