"""Delimited text. pyarrow parses it all; columns that it could misread get a second look as text."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kit.errors import KitError
from kit.tables.cells import MISSING, BadValueError, TextColumn, is_number
from kit.tables.layout import Layout, Row, find_layout, rows
from kit.tables.names import MADE_UP, UNNAMED, require_distinct, spellings
from kit.tables.predictions import LABEL_NAMES


def parse_delimited(content: bytes, *, identifiers: Sequence[str] = (), verbatim: bool = False) -> pa.Table:
    """`identifiers` name columns to keep as written. `verbatim` keeps 007, NA among words, and empty rows."""
    if b"\0" in content:
        raise KitError(
            "this is not UTF-8 text, Parquet or .npy: save it as one of these (UTF-16 is not read)"
        )
    # A byte that is not UTF-8 becomes its escape, such as \xe4, so different values stay different.
    content = content.decode("utf-8-sig", "backslashreplace").encode()
    layout = find_layout(content)
    expected = (spellings(layout.header or [], name) for name in (*identifiers, *LABEL_NAMES))
    if verbatim and layout.may_skip_rows and not any(expected):
        raise KitError(
            "the first line may be a title or a row: delete it, or give the file a header that has `predict`"
        )
    if layout.delimiter == " ":
        content = _single_spaced(content)
    keeps_empty_rows = layout.width == 1 or (verbatim and not identifiers)
    if keeps_empty_rows:
        _refuse_blank_ending(content, layout)
    table = _typed(content, layout, identifiers, verbatim)
    if layout.header and not keeps_empty_rows and not _has_full_column(table):
        # A row of bare delimiters is a spreadsheet's blank row, unless any value at all may be missing.
        bare = rb"(?m)^[ %s]+(?=\r?$)" % re.escape(layout.delimiter.encode())
        tidy, count = re.subn(bare, b"", content)
        if count and _has_full_column(without := _typed(tidy, layout, identifiers, verbatim)):
            table = without
    return table if layout.header else table.replace_schema_metadata(MADE_UP)


def _single_spaced(content: bytes) -> bytes:
    padding = (b"  ", b"\n ", b" \n", b" \r")
    if content.startswith(b" ") or content.endswith(b" ") or any(pair in content for pair in padding):
        return re.sub(rb'(?m)("[^"]*")|^ +| +(?=\r?$)|( ) +', rb"\1\2", content)
    return content


def _refuse_blank_ending(content: bytes, layout: Layout) -> None:
    last = content[-4096 - layout.width :].splitlines()
    if layout.width > 1:
        last = [line for line in last if line.strip()]  # a wider table's missing values need delimiters
    blank = b" \t" + layout.delimiter.encode()
    if last and not last[-1].strip(blank):
        line = len(content.rstrip(blank + b"\r\n").splitlines()) + 1
        raise KitError(
            f"line {line} is blank, and may hold missing values or nothing: "
            "write NaN there, or delete the blank rows at the end"
        )


def _has_full_column(table: pa.Table) -> bool:
    return any(column.null_count == 0 for column in table.columns)


def _typed(content: bytes, layout: Layout, identifiers: Sequence[str], verbatim: bool) -> pa.Table:
    header = layout.header or [f"C{place + 1}" for place in range(layout.width)]
    names = [name or UNNAMED.format(place) for place, name in enumerate(header)]
    require_distinct(names)
    kept = {found for name in identifiers for found in spellings(names, name)}
    wordy = {
        name
        for row in layout.sample[:5]
        for name, cell in zip(names, row.cells, strict=False)
        if cell not in MISSING and ("," in cell or not is_number(cell))
    }
    parsed = _parse(content, layout, names, kept | wordy)
    columns = dict(zip(names, parsed.columns, strict=True))
    texts = {
        name: TextColumn(columns[name], is_key=name in kept)
        for name in names
        if pa.types.is_string(columns[name].type)
    }
    european = layout.delimiter == ";" or "," in _decimal_marks(texts, kept)
    padded = any(map(pa.types.is_integer, parsed.schema.types)) and _has_padded_number(content, layout)
    if doubtful := [name for name in names if _is_doubtful(columns[name], padded, european)]:
        again = _parse(content, layout, names, doubtful, only=doubtful)
        texts |= {name: TextColumn(again[name]) for name in doubtful}
    if b'"' in content and any(text.spans_lines() for text in texts.values()):
        deque(rows(content, layout.delimiter, strict=True), maxlen=0)  # pyarrow lets a quote stay open
    marks = _decimal_marks(texts, kept) if european else {"."}
    for name, text in texts.items():
        try:
            columns[name] = text.identifiers() if name in kept else text.typed(marks, verbatim=verbatim)
        except BadValueError as bad:
            place = names.index(name)
            lines = (row.line for row in _data_rows(content, layout) if bad.value in row.cells[place:][:1])
            where = f"line {next(lines, '?')}, column {name!r}"
            raise KitError(f"{where}: {bad.value[:80]!r} {bad.problem}") from None
    for place in range(layout.width - 1, 0, -1):
        nameless = (
            not layout.header[place] if layout.header else all(r.filled <= place for r in layout.sample)
        )
        if not nameless or columns[names[place]].null_count < len(parsed):
            break
        del columns[names[place]]  # a trailing delimiter
    return pa.table(columns)


def _decimal_marks(texts: dict[str, TextColumn], kept: Collection[str]) -> set[str]:
    return {mark for name, text in texts.items() if name not in kept and (mark := text.decimal_mark())}


def _is_doubtful(column: pa.ChunkedArray, padded: bool, european: bool) -> bool:
    if pa.types.is_integer(column.type):
        return padded
    if pa.types.is_floating(column.type):
        extremes = pc.min_max(column).as_py().values()
        return european or any(abs(extreme or 0) >= 2**53 for extreme in extremes)
    return not pa.types.is_string(column.type)


def _has_padded_number(content: bytes, layout: Layout) -> bool:
    """Whether any value starts like 007 or 0x7, both of which pyarrow reads as 7."""
    if re.match(rb"0[0-9xX]", content):
        return True
    everything, step = np.frombuffer(content, np.uint8), 1 << 17
    for start in range(0, len(everything), step):
        block = everything[start : start + step + 2]
        before, after = block[:-2], block[2:]
        opens = (before <= ord('"')) | (before == ord(layout.delimiter))
        goes_on = (after - ord("0") < 10) | (after | 32 == ord("x"))
        if (opens & goes_on & (block[1:-1] == ord("0"))).any():
            return True
    return False


def _parse(
    content: bytes, layout: Layout, names: list[str], as_text: Collection[str], *, only: Sequence[str] = ()
) -> pa.Table:
    line_ends = re.finditer(rb"\r\n?|\n|\Z", content)
    start = max(
        (end.end() for _, end in zip(range(1, layout.first_line), line_ends, strict=False)), default=0
    )
    if start == len(content):
        raise KitError("the file has a header and no rows")
    delimiter = layout.delimiter.replace("\0", "\x1f")
    try:
        return csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            csv.ReadOptions(column_names=names, block_size=max(1 << 20, layout.width << 12)),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=layout.width > 1,
                invalid_row_handler=lambda row: "error" if row.text.strip(f" \t{delimiter}") else "skip",
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(as_text, pa.string()),
                include_columns=only,
                null_values=sorted(MISSING),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        for row in _data_rows(content, layout):
            if row.filled and len(row.cells) != layout.width:
                shown = layout.delimiter.join(row.cells)[:80]
                raise KitError(
                    f"line {row.line} ({shown!r}) does not fit the table's width: {len(row.cells)} against "
                    f"{layout.width}. Complete or delete it, and quote values that hold the delimiter"
                ) from None
        raise KitError(f"this is no regular table ({str(error)[:200]}): save it again as CSV") from None


def _data_rows(content: bytes, layout: Layout) -> Iterator[Row]:
    return (row for row in rows(content, layout.delimiter) if row.line >= layout.first_line)
