"""The curves that show how two models drift apart."""

from __future__ import annotations

from dataclasses import dataclass

from kit.diff.pair import Pair
from kit.numeric import Array, sample
from kit.text import count

_WALKS = 150_000  # rows x trees: enough for a curve, and quick

History = list[float | None]


@dataclass(frozen=True)
class Gap:
    """Between the two sides' margins, after each round."""

    mean: Array
    largest: Array
    over: str  # the rows that it is measured on


def margin_gap(pair: Pair) -> Gap | None:
    """Loads the data. None where no tree or no row differs, or the rows cannot be traced."""
    trees, rows = pair.trees, pair.rows
    if not (trees and trees.kind_by_tree.any() and rows and rows.differing and pair.tracer):
        return None
    chosen = rows.at[sample(rows.differing, min(1000, max(20, _WALKS // len(trees.kind_by_tree))))]
    which = "all" if len(chosen) == rows.differing else "a random sample of"
    return Gap(*pair.tracer.gap_by_round(chosen), f"{which} {count(len(chosen), 'differing row')}")


def histories(pair: Pair) -> dict[str, tuple[History, History]]:
    """The per-round metrics that both runs have: the first to part, then those on held-out rows."""
    a, b = (side.record.history if side.record else {} for side in (pair.a, pair.b))
    parted = pair.metrics_part and pair.metrics_part[1]
    names = sorted(a.keys() & b.keys(), key=lambda name: (name != parted, name.startswith("train"), name))
    return {name: (a[name], b[name]) for name in names}
