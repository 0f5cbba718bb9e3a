"""Where the table lies in delimited text: its delimiter, its header and its first row."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from kit.errors import KitError
from kit.tables.cells import is_number
from kit.tables.header import is_header, is_word

SAMPLE_ROWS = 200
SAMPLE_BYTES = 1 << 17
ONE_COLUMN = "\0"  # a delimiter that text never holds


class Row(NamedTuple):
    line: int  # where it starts, from 1
    last_line: int  # a later one if a quoted value holds line ends
    cells: list[str]

    @property
    def filled(self) -> int:
        """The width without trailing empty cells."""
        return next((place for place in range(len(self.cells), 0, -1) if self.cells[place - 1]), 0)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    header: list[str] | None  # one name per column, "" where there is none
    first_line: int  # of the data
    sample: list[Row]  # the first rows of data
    may_skip_rows: bool = False  # a title and a header above nothing but words could both be data


def rows(content: bytes, delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, reader.line_num, [cell.strip() for cell in cells if cell or delimiter != " "])
            line = reader.line_num + 1
    except csv.Error as error:
        raise KitError(
            f"line {line} has an unclosed quote or an overlong value ({error}): "
            "close the quote, and double any quote inside a value"
        ) from None


def find_layout(content: bytes) -> Layout:
    head = _head(content)
    delimiter = _delimiter(head)
    sample = _sample(head, delimiter)
    if not sample:
        raise KitError("the file is empty")
    width = _usual_width(sample)
    # Less than the width where rows end in a delimiter.
    used = min(width, max(row.filled for row in sample[len(sample) // 2 :]))
    titles = list(takewhile(lambda row: _is_title(row, used, width), sample[:-1]))
    comments = list(takewhile(lambda row: row.cells[0].startswith("#"), titles))
    first, *body = sample[len(titles) :]
    _refuse_earlier_table(titles[len(comments) :], first)
    # A line of another width may also be a broken header, so it yields only to a certain one.
    ragged = any(len(row.cells) != width for row in titles[len(comments) :])
    below = [row.cells for row in body]
    if is_header(first.cells, below, line=first.line, certain=ragged):
        width = max(_usual_width(body or [first]), first.filled)
        header = (first.cells + [""] * width)[:width]
        sure = titles == comments or is_header(first.cells, below, line=first.line, certain=True)
        return Layout(delimiter, width, header, first.last_line + 1, body, may_skip_rows=not sure)
    # With no header below them, only comments are known not to be data.
    return Layout(
        delimiter, width, None, comments[-1].last_line + 1 if comments else 1, sample[len(comments) :]
    )


def _head(content: bytes) -> bytes:
    """Whole lines from the start: a good many, however wide they are."""
    end = 0
    for count, line_end in enumerate(re.finditer(rb"[\r\n]+|\Z", content)):
        end = line_end.end()
        if count >= SAMPLE_ROWS or (count >= 20 and end > SAMPLE_BYTES):
            break
    return content[:end]


def _sample(head: bytes, delimiter: str) -> list[Row]:
    return list(islice((row for row in rows(head, delimiter) if row.filled), SAMPLE_ROWS))


def _usual_width(sample: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in sample)
    return max(counts, key=lambda width: (counts[width], width))


def _delimiter(head: bytes) -> str:
    """The one that cuts the most lines to the same width. A comma loses ties: it may be a decimal mark."""
    agreeing = {}
    for delimiter in "\t;|,":
        sample = _sample(head, delimiter) if delimiter.encode() in head else []
        if sample and (width := _usual_width(sample)) > 1:
            agreeing[delimiter] = sum(len(row.cells) == width for row in sample)
    if agreeing:
        best = max(agreeing, key=lambda delimiter: agreeing[delimiter])
        return ONE_COLUMN if best == "," and _commas_are_in_numbers(head) else best
    sample = _sample(head, " ")
    if not sample or (width := _usual_width(sample)) == 1:
        return ONE_COLUMN
    # Spaces also stand inside values, so they delimit only a regular table with numbers in it.
    numbers = sum(map(is_number, sample[-1].cells))
    regular = all(len(row.cells) == width for row in sample)
    return " " if numbers >= (1 if regular else 2) else ONE_COLUMN


def _commas_are_in_numbers(head: bytes) -> bool:
    first, *body = _sample(head, ",")
    number = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?")
    if b'",' in head or not all(len(row.cells) == 1 or number.fullmatch(",".join(row.cells)) for row in body):
        return False
    if number.fullmatch(text := ",".join(first.cells)):
        raise KitError(
            f"line {first.line}: {text!r} may be one number with a decimal comma, or two numbers: "
            "add a header line that names each column"
        )
    return len(first.cells) == 1


def _refuse_earlier_table(titles: list[Row], first: Row) -> None:
    """A file that was added to may begin with rows of fewer columns, which must not pass for titles."""
    for above, row in pairwise(titles):
        if above.filled == row.filled > 1 or set(above.cells[: above.filled]) <= set(first.cells):
            raise KitError(
                f"lines {above.line} and {row.line} do not fit the table's width, and look like another "
                "table: complete or delete them"
            )


def _is_title(row: Row, used: int, width: int) -> bool:
    if row.cells[0].startswith("# ") and row.filled == 1:
        return True
    misshapen = len(row.cells) < used or row.filled > width or row.filled == 1 < used
    return misshapen and any(map(is_word, row.cells))
