"""Whether the first row of a table holds names or values."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from kit.errors import KitError
from kit.tables.cells import BOOLEAN, MISSING, WHOLE, is_number
from kit.tables.names import positions


class _Column(NamedTuple):
    top: str
    below: list[str]  # without the missing ones

    @property
    def holds_values(self) -> bool:
        """Mostly numbers or booleans, among which a word stands out."""
        return 2 * sum(map(is_word, self.below)) < len(self.below)

    @property
    def lacks_whole_numbers(self) -> bool:
        """A writer that gave each of these a decimal point would have given the top one too."""
        return bool(self.below) and not any(re.fullmatch(WHOLE, value) for value in self.below)


def is_word(cell: str) -> bool:
    numbers = is_number(cell) or all(map(is_number, re.split("[,;\t]", cell)))
    return not (numbers or cell in MISSING or re.fullmatch(BOOLEAN, cell))


def is_header(first: list[str], body: list[list[str]], *, line: int, certain: bool) -> bool:
    """`certain` asks for more than words above words."""
    columns = [
        _Column(top, [row[place] for row in body if place < len(row) and row[place] not in MISSING])
        for place, top in enumerate(first)
    ]
    indexed = first[0] == "" and all(row[0].isdigit() for row in body)  # pandas leaves its index unnamed
    columns = [column for column in columns[indexed:] if column.top or column.below]
    words = [column for column in columns if is_word(column.top)]
    numbers = [column for column in columns if is_number(column.top)]
    misfits = [column.top for column in words if column.holds_values]
    if not misfits and any(column.top in column.below for column in words):
        return False  # a name does not come again in its own column, as a category does
    if not numbers:
        fits = any(column.holds_values for column in columns)
        return bool(misfits) or (bool(words) and not fits and not certain)
    named = _numbers_are_names(numbers, misfits, labelled=indexed or bool(words), indexed=indexed)
    if named is None:
        raise KitError(
            f"line {line} may be a header or data ({','.join(first)[:60]!r}): "
            "give each column a name that is not a number, on this line or on a new one above it"
        )
    return named


def _numbers_are_names(
    numbers: list[_Column], misfits: list[str], *, labelled: bool, indexed: bool
) -> bool | None:
    """Names such as 0, 1, 2 come from pandas, from class labels and from years. None: it cannot be told."""
    tops = [column.top for column in numbers]
    whole = all(re.fullmatch(WHOLE, top) and len(top) < 20 for top in tops) and len(set(tops)) == len(tops)
    from_zero = tops == positions(len(tops))
    counting = whole and len(tops) > 1 and all(int(a) + 1 == int(b) for a, b in pairwise(tops))
    unlike = [whole and column.lacks_whole_numbers for column in numbers]
    if misfits:
        if from_zero or counting or any(unlike) or len(misfits) > len(tops):
            return True
        return None
    if (from_zero and indexed) or (counting and any(unlike) and (from_zero or (labelled and all(unlike)))):
        return True
    if tops == ["0"] and unlike[0]:
        if any(is_word(value) or value.endswith(".0") for value in numbers[0].below):
            return True
        return None
    if len(tops) > 1 and (all(unlike) or (from_zero and not labelled)):
        return None
    return False
