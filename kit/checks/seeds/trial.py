"""What comes of one check under one seed."""

from __future__ import annotations

from msgspec import Struct

from kit.locations import without_credentials
from kit.runs.outcomes import Outcome
from kit.text import shortened

LONGEST_MESSAGE = 2000
LONGEST_STACK = 6000


class Trial(Struct, array_like=True, gc=False):
    seed: int
    outcome: Outcome
    message: str | None = None
    digest: str | None = None  # of what it returned or printed
    error: float | None = None
    code_path: str | None = None
    stack: str | None = None


def cleaned(text: str, *, most: int = LONGEST_MESSAGE) -> str:
    """A check's own words, fit to be stored."""
    return shortened(without_credentials(text.encode(errors="backslashreplace").decode()), most)
