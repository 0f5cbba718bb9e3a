"""Small pieces of wording that every layer needs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

OPAQUE = "?"  # starts the digest of a value that could be seen into only in part

# Control characters but for newline, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that would drive a terminal."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], *, most: int = 5) -> str:
    """`a, b and c`, or `a, b and 3 more`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted_list(names: Iterable[str]) -> str:
    return listed(map(repr, names), most=6)


def shortened(text: str, most: int) -> str:
    """Cut from the middle, as paths and versions differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines with their cells lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
