"""The differing rows that the page lists: the worst, and a sample of the rest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kit.arrow import from_numpy
from kit.diff.pair import Pair
from kit.diff.rows import RowDiff
from kit.numeric import sample
from kit.report.document import shown_rows
from kit.report.privacy import HIDDEN, Privacy
from kit.report.wording import number

if TYPE_CHECKING:
    from kit.diff.trace import RowTrace, Tracer

_TITLES = {
    **{"row": "Row", "key": "Key", "column": "Column", "a": "A", "b": "B", "abs": "Gap", "ulp": "ULP"},
    **{"label_a": "Label in A", "label_b": "Label in B", "first_tree": "First tree"},
}
_NUMERIC = ("row", "a", "b", "abs", "ulp", "first_tree")


@dataclass(frozen=True)
class ListedRow:
    at: int  # among the rows on both sides
    row: int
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
    rows = shown_rows(diff, picked, privacy, trace=False)
    traces = tracer.trace(diff.at[picked], rank_trees=False) if tracer else [None] * len(rows)
    for row, trace in zip(rows, traces, strict=True):
        row["first_tree"] = trace.first_tree if trace else None
    unneeded = {"column"} if len(diff.numbers) < 2 else set()
    unneeded |= set() if diff.numbers else {"abs", "ulp"}
    names = [
        name
        for name in _TITLES
        if name not in unneeded and any(row.get(name) not in (None, HIDDEN) for row in rows)
    ]
    single = all(values.dtype == np.float32 for pair in diff.numbers.values() for values in pair)

    def cell(name: str, value: Any) -> str:
        if name in ("abs", "ulp"):
            return number(value)
        return "" if value is None else str(np.float32(value) if single and name in ("a", "b") else value)

    listed = [
        ListedRow(
            at,
            row["row"],
            [cell(name, row[name]) for name in names],
            position >= len(worst),
            row["flipped"],
            row["tolerance"],
            trace,
        )
        for position, (at, row, trace) in enumerate(zip(diff.at[picked].tolist(), rows, traces, strict=True))
    ]
    return RowList([(name, _TITLES[name], name in _NUMERIC) for name in names], listed, len(others))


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
