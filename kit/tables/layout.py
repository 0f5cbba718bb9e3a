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
from kit.tables.cells import BOOLEAN, MISSING, WHOLE, is_number
from kit.tables.names import positions

SAMPLE_ROWS = 200
SAMPLE_BYTES = 1 << 17
ONE_COLUMN = "\0"  # a delimiter that text never holds


class Row(NamedTuple):
    line: int  # where it starts, from 1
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


def rows(content: bytes, delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    if delimiter == " ":
        reader = csv.reader(lines, delimiter=delimiter, strict=strict)
    else:
        reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells if cell or delimiter != " "])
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
    used = max(
        row.filled for row in sample[len(sample) // 2 :] if len(row.cells) <= width or row is sample[-1]
    )
    titles = list(takewhile(lambda row: _is_title(row, min(used, width)), sample[:-1]))
    first, *body = sample[len(titles) :]
    if _is_header(first, body):
        width = max(_usual_width(body or [first]), first.filled)
        header = (first.cells + [""] * width)[:width]
        return Layout(delimiter, width, header, first.line + 1 + "".join(first.cells).count("\n"), body)
    # With no header below them, only comments are known not to be data.
    comments = list(takewhile(lambda row: row.cells[0].startswith("#"), titles))
    return Layout(delimiter, width, None, comments[-1].line + 1 if comments else 1, sample[len(comments) :])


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
    if not all(len(row.cells) == 1 or number.fullmatch(",".join(row.cells)) for row in body):
        return False
    if number.fullmatch(text := ",".join(first.cells)):
        raise KitError(
            f"line {first.line}: {text!r} may be one number with a decimal comma, or two numbers: "
            "add a header line that names each column"
        )
    return len(first.cells) == 1


def _is_title(row: Row, width: int) -> bool:
    if row.cells[0].startswith("# ") and row.filled == 1:
        return True
    return any(map(_is_word, row.cells)) and (len(row.cells) < width or row.filled == 1 < width)


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell) and not re.fullmatch(BOOLEAN, cell)


def _is_header(first: Row, body: list[Row]) -> bool:
    cells = first.cells[: first.filled]
    below = [
        [row.cells[place] for row in body if place < len(row.cells) and row.cells[place] not in MISSING]
        for place in range(len(cells))
    ]
    columns = list(zip(cells, below, strict=True))
    numbers = [cell for cell in cells if is_number(cell)]
    misfits = [cell for cell, rest in columns if _is_word(cell) and 2 * sum(map(_is_word, rest)) < len(rest)]
    if not numbers:
        words = [(cell, rest) for cell, rest in columns if _is_word(cell)]
        # A name does not come again in its own column, as a category does.
        return bool(misfits) or (bool(words) and not any(cell in rest for cell, rest in words))
    whole = all(re.fullmatch(WHOLE, cell) for cell in numbers)
    # A writer that gave every later value of a column a decimal point would have given this one too.
    unlike = whole and any(
        is_number(cell) and rest and not any(re.fullmatch(WHOLE, value) for value in rest)
        for cell, rest in columns
    )
    if misfits:
        counting = whole and len(numbers) > 1 and all(int(a) + 1 == int(b) for a, b in pairwise(numbers))
        if unlike or counting or numbers == ["0"] or len(misfits) > len(numbers):
            return True
        raise _undecided(
            first, f"it holds the word {misfits[0]!r} above numbers, and the number {numbers[0]}"
        )
    if cells == ["", *positions(len(cells) - 1)]:
        return unlike or (len(below[0]) == len(body) and all(map(str.isdigit, below[0])))
    if cells != positions(len(cells)):
        return False
    if len(cells) == 1 and not unlike:
        return False
    if unlike and (len(cells) > 1 or any(_is_word(value) or value.endswith(".0") for value in below[0])):
        return True
    raise _undecided(first, f"pandas writes {','.join(cells[:5])!r} above unnamed columns")


def _undecided(row: Row, reason: str) -> KitError:
    return KitError(
        f"line {row.line} may be a header or data ({reason}): "
        "replace it with a line of column names, or add such a line above it"
    )
