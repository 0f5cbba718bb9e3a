"""Work on all of this machine's cores. NumPy and the compiled loops let other threads run."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")

BLOCK_ROWS = 16_000  # few enough for the temporaries of a block to stay in the processor's cache
_FEWEST_ROWS = 1000  # that are worth a thread


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[S], T], items: Sequence[S]) -> list[T]:
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, items))


def in_blocks(rows: int, work: Callable[[slice], T]) -> list[T]:
    """Run `work` on consecutive ranges of rows. Zero rows make one empty range."""
    cores = usable_cores()
    count = max(1, min(-(-rows // (BLOCK_ROWS * cores)) * cores, rows // _FEWEST_ROWS))
    starts = [rows * block // count // 16 * 16 for block in range(count)]  # so that lines of 16 values align
    return on_all_cores(work, [slice(*ends) for ends in pairwise([*starts, rows])])
