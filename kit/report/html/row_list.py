"""The differing rows that the page lists: the worst, and a sample of the rest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kit.arrow import from_numpy
from kit.diff.pair import Pair
from kit.diff.rows.row_diff import RowDiff
from kit.numeric import sample
from kit.report.privacy import Privacy
from kit.report.tables import ROW_TITLES, row_cells, shown_rows

if TYPE_CHECKING:
    from kit.diff.tracing.tracer import RowTrace, Tracer

_NUMERIC = ("row", "a", "b", "abs", "ulp", "first_tree")


@dataclass(frozen=True)
class ListedRow:
    at: int  # among the rows on both sides
    cells: list[str]
    sampled: bool
    flipped: bool
    needed: float | None  # the smallest tolerance that it passes
    trace: RowTrace | None


@dataclass(frozen=True)
class RowList:
    columns: list[tuple[str, str, bool]]  # name, title, and whether it sorts as a number
    rows: list[ListedRow]
    sampled: int


def row_list(diff: RowDiff, tracer: Tracer | None, privacy: Privacy, *, most: int) -> RowList:
    worst = diff.worst(most if diff.differing <= most else -(-most // 2))
    others = np.delete(np.arange(diff.differing), worst)
    others = others[sample(len(others), most - len(worst))]
    picked = np.concatenate([worst, others[np.argsort(-diff.absolute[others], kind="stable")]])
    rows = shown_rows(diff, privacy, picked=picked, trace=False).to_pylist()
    traces = tracer.trace(diff.at[picked], rank_trees=False) if tracer else [None] * len(rows)
    for row, trace in zip(rows, traces, strict=True):
        row["first_tree"] = trace.first_tree if trace else None
    cells = row_cells(diff, rows, without=("tolerance",))
    listed = [
        ListedRow(
            at=int(diff.at[index]),
            cells=[column[position] for column in cells.values()],
            sampled=position >= len(worst),
            flipped=row["flipped"],
            needed=row.get("tolerance"),
            trace=trace,
        )
        for position, (index, row, trace) in enumerate(zip(picked, rows, traces, strict=True))
    ]
    return RowList([(name, ROW_TITLES[name], name in _NUMERIC) for name in cells], listed, len(others))


def feature_values(pair: Pair, rows: list[ListedRow], *, most: int) -> list[list[tuple[str, str]]]:
    """For each row, `most` of the columns of its data: first those that its paths test."""
    if pair.evidence.tables is None:
        return [[] for _ in rows]
    table = pair.evidence.tables[0].take(from_numpy(np.array([row.at for row in rows])))
    names = table.column_names
    position = {name: index for index, name in enumerate(names)}

    def tested(trace: RowTrace | None) -> list[int]:
        if not (pair.trees and trace and trace.first_tree is not None):
            return []
        found = []
        for forest, path in ((pair.trees.a, trace.path_a), (pair.trees.b, trace.path_b)):
            node = forest.find(trace.first_tree, path) if path else -1
            while node >= 0 and (node := forest.parent[node]) >= 0:
                feature = int(forest.nodes.feature[node])
                name = forest.spec.features[feature].name
                found.append(feature if name is None else position.get(name, 0))
        return found[::-1]

    return [
        [
            (names[column], str(table.column(column)[index].as_py()))
            for column in list(dict.fromkeys([*tested(row.trace), *range(min(most, len(names)))]))[:most]
        ]
        for index, row in enumerate(rows)
    ]
