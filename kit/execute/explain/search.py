"""The smallest set of levers that gives the goal's result."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Protocol

from kit.execute.explain.recipes import NOTHING, Moved


class Oracle(Protocol):
    def reaches(self, moved: Moved) -> bool:
        """Whether the whole training gives the goal's result."""

    def gets_further(self, moved: Moved, than: Moved) -> bool:
        """Whether it follows the goal past the point where `than` leaves it. Cheaper than `reaches`."""


def smallest_set(suspects: Sequence[str], oracle: Oracle) -> Moved | None:
    """`suspects` come likeliest first, and moving none is known to fall short. None if moving all does too.

    Each turn finds one lever that is needed: the last of the shortest run of suspects that gets further.
    """
    found = NOTHING
    while rest := [key for key in suspects if key not in found]:

        def helps(size: int, found: Moved = found, rest: list[str] = rest) -> bool:
            return oracle.gets_further(found.union(rest[:size]), found)

        # All of them together are taken on trust at first, which saves a training where one lever is enough.
        size = 1 if len(rest) == 1 or helps(1) else bisect_left(range(len(rest)), True, lo=2, key=helps)
        found |= {rest[size - 1]}
        if oracle.reaches(found):
            return _pruned(found, suspects, oracle)
        if not oracle.reaches(frozenset(suspects)):
            return None
    return None


def _pruned(found: Moved, suspects: Sequence[str], oracle: Oracle) -> Moved:
    for key in reversed(suspects):
        if key in found and len(found) > 1 and oracle.reaches(found - {key}):
            return _pruned(found - {key}, suspects, oracle)
    return found
