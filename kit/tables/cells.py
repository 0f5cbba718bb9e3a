"""What a column of text stands for: numbers, booleans or text, and never a guess between them."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrow import from_numpy

# What pandas takes as missing, and the question mark.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null", "None"}
    | {"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
BOOLEAN = r"(?i:true|false)"
WHOLE = r"[+-]?[0-9]+"
_NUMBER = r"[+-]?(([0-9]+{0}?[0-9]*|{0}[0-9]+)([eE][+-]?[0-9]+)?|(?i:inf|infinity|nan))"
_POINT_NUMBER = _NUMBER.format(r"\.")
_COMMA_NUMBER = _NUMBER.format(",")
_ONE_GROUP = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 or 1.234: a fraction, or more than a thousand
_DIGITS = (
    "([0-9]{1,3}([.,' \u00a0\u202f\u2019][0-9]{2,3})*[.,' \u00a0\u202f\u2019][0-9]{3}|[0-9]+)([.,][0-9]+)?"
)
_UNIT = "[ \u00a0]?[$€£¥%][ \u00a0]?"
_FORMATTED = f"[(+\u2212-]?({_UNIT})?-?{_DIGITS}([eE][+\u2212-]?[0-9]+)?({_UNIT})?[)-]?"
_ADDRESS = r"[0-9]{1,3}(\.[0-9]{1,3}){3}"
_ANY_NUMBER = re.compile(f"{_POINT_NUMBER}|{_COMMA_NUMBER}|{_FORMATTED}")


class BadValueError(Exception):
    """The caller knows the line and the column."""

    def __init__(self, value: str, problem: str) -> None:
        self.value, self.problem = value, problem


def is_number(cell: str) -> bool:
    """In any notation, also one that is refused later."""
    return cell not in MISSING and _ANY_NUMBER.fullmatch(cell) is not None


class TextColumn:
    """Works on the distinct values, which are usually few. Those of a key are not worth looking for."""

    def __init__(self, column: pa.ChunkedArray, *, is_key: bool = False) -> None:
        values = column.cast(pa.large_string()).combine_chunks()
        if is_key:
            self._codes = from_numpy(np.arange(len(values)))
        else:
            encoded = values.dictionary_encode()
            self._codes, values = encoded.indices, encoded.dictionary
        if _any(pc.starts_with(values, " ")):  # a quote after a space is no quote to the parser
            values = pc.replace_substring_regex(values, r'^ +"(.*)" *$', r"\1")
        values = pc.utf8_trim_whitespace(values)
        self._written = _without(values, pc.invert(pc.binary_length(values).cast(pa.bool_())))

    @cached_property
    def _values(self) -> pa.Array:
        return _without(self._written, _matches(self._written, "|".join(map(re.escape, sorted(MISSING)))))

    def spans_lines(self) -> bool:
        return _any(pc.match_substring_regex(self._written, r"[\r\n]"))

    def decimal_mark(self) -> str | None:
        """The mark that this column proves the file to use."""
        for mark, number in ((".", _POINT_NUMBER), (",", _COMMA_NUMBER)):
            if self._all(number) and not _all_match(self._holding(mark), _ONE_GROUP):
                return mark
        return None

    def identifiers(self) -> pa.Array:
        """Integers if they would be written just so again, else the text."""
        integers = _integers(self._written) if _all_match(self._written, "0|-?[1-9][0-9]*") else None
        return self._spread(self._written if integers is None else integers)

    def typed(self, marks: set[str], *, verbatim: bool) -> pa.Array:
        """`marks` are the file's decimal marks. `verbatim` keeps 007, and NA among words, as written."""
        if self._values.null_count == len(self._values):
            return pa.nulls(len(self._codes), pa.float64())
        if self._all(BOOLEAN):
            return self._spread(pc.match_substring(self._values, "true", ignore_case=True))
        if self._all(WHOLE):
            return self._spread(self._whole_numbers(verbatim))
        for mark, number in ((".", _POINT_NUMBER), (",", _COMMA_NUMBER)):
            if self._all(number):
                return self._spread(self._fractions(mark, marks))
        self._refuse_spoilt_numbers()
        return self._spread(self._written if verbatim else self._values)

    def _whole_numbers(self, verbatim: bool) -> pa.Array:
        integers = _integers(pc.utf8_ltrim(self._values, "+"))
        if integers is None:
            return self._values
        padded = _any(_matches(self._values, "[+-]?0[0-9]+"))
        merged = pc.count_distinct(integers).as_py() < pc.count_distinct(self._values).as_py()
        return self._values if padded and (verbatim or merged) else integers

    def _fractions(self, mark: str, marks: set[str]) -> pa.Array:
        marked = self._holding(mark)
        if len(marked) and marks != {mark} and self.decimal_mark() is None:
            value = marked[0].as_py()
            raise BadValueError(
                value,
                f"may be a fraction or the whole number {value.replace(mark, '')}: "
                "save the file with commas between columns, decimal points and no thousands separators",
            )
        for value in self._values.filter(_matches(self._values, "[+-]?[0-9]{16,308}")).to_pylist():
            if float(value) != int(value):
                raise BadValueError(value, "is too large to stay exact among fractions: write it as a float")
        return pc.replace_substring(self._values, ",", ".").cast(pa.float64())

    def _refuse_spoilt_numbers(self) -> None:
        numeric = _matches(self._values, _ANY_NUMBER.pattern)
        numbers, words = self._values.filter(numeric), self._values.filter(pc.invert(numeric))
        if len(words) == 0 and not self._all(_ADDRESS):
            raise BadValueError(
                numbers.filter(pc.invert(_matches(numbers, _POINT_NUMBER)))[0].as_py(),
                "is not a plain number: use decimal points, and no thousands separators, units or brackets",
            )
        by_row = numeric.take(self._codes)
        number_rows, word_rows = by_row.true_count, by_row.false_count
        # Categories such as 1, 2, 3 and "4+" are few, and each of them is common.
        rare = word_rows == 1 or 20 * word_rows <= number_rows
        placeholders = len(words) <= 3 and len(numbers) > 20
        if 0 < word_rows <= number_rows and (rare or placeholders):
            raise BadValueError(
                words[0].as_py(),
                "stands among numbers: correct it, leave it empty if it is missing, "
                "or save the table as Parquet if the column really is text",
            )

    def _holding(self, mark: str) -> pa.Array:
        return self._values.filter(pc.match_substring(self._values, mark))

    def _all(self, pattern: str) -> bool:
        return _all_match(self._values, pattern)

    def _spread(self, values: pa.Array) -> pa.Array:
        column = values.take(self._codes)
        fits = pa.types.is_large_string(column.type) and column.nbytes < 1 << 31
        return column.cast(pa.string()) if fits else column


def _integers(values: pa.Array) -> pa.Array | None:
    for kind in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return values.cast(kind)
    return None


def _matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^({pattern})$")


def _all_match(values: pa.Array, pattern: str) -> bool:
    # The first few values settle most columns.
    return not any(_matches(part, pattern).false_count for part in (values[:8], values))


def _without(values: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, pa.nulls(len(values), values.type), values) if _any(unwanted) else values


def _any(mask: pa.Array) -> bool:
    return mask.true_count > 0
