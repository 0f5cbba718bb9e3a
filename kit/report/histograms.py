"""The differing rows, binned by the size of their gap and counted against tolerances."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kit.diff.rows.row_diff import RowDiff
from kit.numeric import Array

_MOST_BINS = 14
_ROUND_TOLERANCES = [float(f"{digit}e{power}") for power in range(-17, 1) for digit in (1, 2, 5)]


@dataclass(frozen=True)
class Bin:
    label: str  # its lower edge; it reaches up to the next bin's
    rows: int


def absolute_histogram(rows: RowDiff) -> list[Bin]:
    return _histogram(rows.absolute, lambda power: float(f"1e{power}"), math.log10, lambda edge: f"{edge:g}")


def ulp_histogram(rows: RowDiff) -> list[Bin]:
    def label(edge: float) -> str:
        return f"{edge:g}" if edge < 1024 else f"2^{math.log2(edge):.0f}"

    return _histogram(rows.ulps, lambda power: 2.0**power, math.log2, label)


def _histogram(
    gaps: Array, edge_at: Callable[[int], float], log: Callable[[float], float], label: Callable[[float], str]
) -> list[Bin]:
    ordered = np.sort(gaps)
    zeros, finite = int(np.searchsorted(ordered, 0, "right")), int(np.searchsorted(ordered, np.inf))
    bins = [Bin("0", zeros)] if zeros else []
    if finite > zeros:
        # A logarithm can round across an edge, so the first edge lies one lower and is dropped if unused.
        low, high = math.floor(log(ordered[zeros])) - 1, math.floor(log(ordered[finite - 1]))
        low += edge_at(low + 1) <= ordered[zeros]
        edges = [edge_at(power) for power in range(low, high + 1, (high - low) // _MOST_BINS + 1)]
        starts = np.maximum(np.searchsorted(ordered, edges), zeros)
        bins += map(Bin, map(label, edges), np.diff(starts, append=finite).tolist())
    return bins + ([Bin("NaN or ∞", len(gaps) - finite)] if finite < len(gaps) else [])


def tolerance_steps(rows: RowDiff) -> list[float]:
    """Zero, the tolerance in force, the smallest that passes, and round values where the count can change."""
    needed = rows.needed[np.isfinite(rows.needed) & (rows.needed > 0)]
    low, high = (needed.min() / 2.5, needed.max() * 2.5) if len(needed) else (0, 0)
    round_values = [value for value in _ROUND_TOLERANCES if low <= value <= high]
    return sorted({0.0, rows.tol, rows.passing_tolerance or 0.0, *round_values})


def beyond(rows: RowDiff, tolerances: Sequence[float]) -> list[int]:
    """For each tolerance, exactly how many rows have a cell beyond it."""
    return (rows.differing - np.searchsorted(np.sort(rows.needed), tolerances, "right")).tolist()
