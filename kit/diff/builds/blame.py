"""What some environments share and the others lack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

CODE_PATH = "code path"
_MOST_PAIRED = 40


@dataclass(frozen=True)
class Factor:
    name: str
    suspects: list[str]  # its values where the check fails, or differs
    others: list[str]


@dataclass(frozen=True)
class Blame:
    """`alone`: one factor separates. `confounded`: each of several does. `together`: it takes them all."""

    how: Literal["alone", "confounded", "together", "nothing"]
    factors: list[Factor]


def blame(table: Mapping[str, Sequence[str | None]], suspects: Sequence[int], others: Sequence[int]) -> Blame:
    known = {name: values for name, values in table.items() if all(values[at] for at in (*suspects, *others))}

    def factor(name: str) -> Factor:
        return Factor(name, *(sorted({str(known[name][at]) for at in side}) for side in (suspects, others)))

    factors = [factor(name) for name in known]
    shared = [each for each in factors if len(each.suspects) == 1]
    apart = [each for each in factors if set(each.suspects).isdisjoint(each.others)]
    # A value of its own for every build, such as a build's name, would separate any two sets.
    telling = [each for each in apart if each in shared or len(each.others) == 1 < len(others)] or [
        each for each in apart if len(each.suspects) < len(suspects)
    ]
    if telling:
        return Blame("confounded" if telling[1:] else "alone", telling)
    varying = [each for each in shared if each.others != each.suspects][:_MOST_PAIRED]
    pairs = [
        pair
        for pair in combinations(varying, 2)
        if not any(all(known[each.name][at] == each.suspects[0] for each in pair) for at in others)
    ]
    needed = [each for each in varying if any(each in pair for pair in pairs)]
    return Blame("together" if needed else "nothing", needed)
