"""The seeds that a user asks for."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from kit.errors import KitError
from kit.text import shortened

SEED_END = 2**32  # NumPy's global generator takes no more
MOST_SEEDS = 10_000_000
_PART = re.compile(r"\s*([0-9]{1,20})(?::([0-9]{1,20}))?\s*")

Seeds = str | int | Iterable[int]


def parse_seeds(asked: Seeds) -> Sequence[int]:
    """From `0:1000`, `7`, `3,5,10:20` or numbers. In order and each once; a range stays a range."""
    if isinstance(asked, str):
        parts = [_part(text) for text in asked.split(",")]
        asked = parts[0] if len(parts) == 1 else chain(*parts)
    seeds: Sequence[int]
    if isinstance(asked, range) and asked.step > 0:
        seeds = asked[: MOST_SEEDS + 1]
    else:
        try:
            given = islice(asked, MOST_SEEDS + 1) if isinstance(asked, Iterable) else [asked]
            seeds = [operator.index(seed) for seed in given]
        except TypeError:
            raise KitError("seeds are whole numbers, such as range(1000)") from None
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise KitError(f"a sweep takes from 1 to {MOST_SEEDS:,} seeds")
    if isinstance(seeds, list):
        seeds = sorted(set(seeds))
    if seeds[0] < 0 or seeds[-1] >= SEED_END:
        raise KitError(f"seeds go from 0 to {SEED_END - 1}")
    return seeds


def spell_seeds(seeds: Sequence[int]) -> str:
    """What `parse_seeds` reads back."""
    if len(seeds) > 1 and seeds[-1] - seeds[0] + 1 == len(seeds):
        return f"{seeds[0]}:{seeds[-1] + 1}"
    return ",".join(map(str, seeds))


def _part(text: str) -> range:
    found = _PART.fullmatch(text)
    if found is None:
        raise KitError(f"{shortened(text, 40)!r} names no seeds: write 0:1000, 7, or 3,5,10:20")
    seeds = range(int(found[1]), int(found[2] or int(found[1]) + 1))
    if not seeds:
        raise KitError(f"{text} holds no seed, as a range excludes its end")
    return seeds
