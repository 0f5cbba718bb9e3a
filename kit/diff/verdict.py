"""The three verdicts."""

from __future__ import annotations

from typing import Literal, get_args

Verdict = Literal["identical", "close", "different"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=VERDICTS.index)
