"""The geometry of the tree map and the line charts, of a size that no model can raise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kit.diff.trees.nodes import Kind
from kit.numeric import Array
from kit.report.tree_map import TreeMap

_MOST_POINTS = 200
_LARGEST = 1e300  # beyond it, the arithmetic of an axis overflows
_LOG_FROM = 1e3  # the ratio of the largest to the smallest value

Tick = tuple[float, str]  # how far along its axis, in percent, and its text


@dataclass(frozen=True)
class MapChart:
    """Where the map has more rounds or lanes than fit, a cell stands for the first differing tree in it."""

    lanes: list[str]
    trees: Array  # lanes x columns: the tree in each cell, or -1
    strokes: list[tuple[Kind, str, int]]  # a kind, an SVG path through its cells, and its number of trees
    first: tuple[int, int] | None  # the lane and column of the first divergence
    ticks: list[Tick]
    merged: bool


@dataclass(frozen=True)
class LineChart:
    """In a box of 100 by 100."""

    paths: list[str]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    log: bool
    mark: float | None


def map_chart(found: TreeMap, *, most_lanes: int, most_columns: int) -> MapChart:
    per_lane, per_column = -(-len(found.lanes) // most_lanes), -(-found.rounds // most_columns)
    lane, column = found.lane // per_lane, found.round // per_column
    trees = np.full((lane.max() + 1, column.max() + 1), -1)
    order = np.argsort(found.kind == Kind.SAME, kind="stable")
    cells, earliest = np.unique((lane * trees.shape[1] + column)[order], return_index=True)
    trees.flat[cells] = order[earliest]
    kinds = np.where(trees >= 0, found.kind[trees].astype(int), -1)
    totals = np.bincount(found.kind, minlength=len(Kind)).tolist()
    lanes = [name + (" …" if per_lane > 1 else "") for name in found.lanes[::per_lane]]
    first = None if found.first is None else (int(lane[found.first]), int(column[found.first]))
    ticks = [(100 * (at // per_column + 0.5) / trees.shape[1], f"{at:,}") for at in _steps(found.rounds)]
    strokes = [(kind, _runs(kinds == kind), totals[kind]) for kind in Kind if totals[kind]]
    return MapChart(lanes, trees, strokes, first, ticks, per_lane * per_column > 1)


def _runs(cells: Array) -> str:
    lanes, edges = np.nonzero(np.diff(cells, prepend=False, append=False))
    runs = zip(lanes[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True)
    return "".join(f"M{start} {lane}.5H{stop}" for lane, start, stop in runs)


def _steps(rounds: int) -> range:
    return range(0, rounds, round(_round_step(max(1, rounds / 8))))


def _round_step(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least))
    return next(digit * unit for digit in (1, 2, 5, 10, 20) if digit * unit >= least)


def line_chart(
    lines: Sequence[Sequence[float | None] | Array], *, gaps: bool = False, mark: int | None = None
) -> LineChart | None:
    """Values by round. `gaps` start at zero, or take a logarithmic scale where they span many magnitudes."""
    series = [np.array(line, float) for line in lines]
    series = [np.where(np.abs(values) < _LARGEST, values, np.nan) for values in series]
    known = np.concatenate([values[np.isfinite(values)] for values in series])
    rounds = max(map(len, series))
    if rounds < 2 or not len(known) or (gaps and not known.any()):
        return None
    low, high = float(known[known > 0].min() if gaps else known.min()), float(known.max())
    log = gaps and high > _LOG_FROM * low
    if log:
        low, high = math.floor(math.log10(low)), math.ceil(math.log10(high))
        powers = range(low, high + 1, (high - low) // 4 + 1)
        y_ticks = [(100 * (power - low) / (high - low), f"{float(f'1e{power}'):g}") for power in powers]
        series = [np.log10(np.where(values > 0, values, np.nan)) for values in series]
    else:
        low = 0 if gaps else low
        step = _round_step(max(high - low, abs(high) / 1e4, 1 / _LARGEST) / 3 if low or high else 1)
        marks = range(math.floor(low / step), math.floor(high / step) + 2)
        low, high = marks[0] * step, marks[-1] * step
        y_ticks = [(100 * (at - marks[0]) / (len(marks) - 1), f"{at * step:g}") for at in marks]

    def path(values: Array) -> str:
        at = np.flatnonzero(np.isfinite(values))
        at = at[np.linspace(0, len(at) - 1, min(len(at), _MOST_POINTS)).astype(int)]
        points = zip(100 * at / (rounds - 1), 100 * (high - values[at]) / (high - low), strict=True)
        return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points) + "h0" if len(at) else ""

    x_ticks = [(100 * at / (rounds - 1), f"{at:,}") for at in _steps(rounds)]
    marked = None if mark is None else 100 * mark / (rounds - 1)
    return LineChart([path(values) for values in series], x_ticks, y_ticks, log, marked)
