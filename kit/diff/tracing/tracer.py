"""From a row to the tree and the node that moved it, and from a split to the rows that it moves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from kit.cores import in_blocks, on_all_cores
from kit.diff.tracing.partings import Moved, Partings
from kit.diff.tracing.twins import Block, Twins, Values
from kit.numeric import Array, absolute_gap, unequal
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.scoring.response import respond
from kit.trees.scoring.walk import batches

TOP_TREES = 5
_FIRST_BATCH = 4  # trees; diverged models explain most rows at once
_ROWS_WORTH_THREADS = 50_000  # on one tree

# The pairs of leaves that rows reach in one tree, how many rows reach each, and whether its values differ.
_LeafPairs = tuple[tuple[Array, Array], Array, Array]


@dataclass(frozen=True)
class RowTrace:
    """All but `row` and `top` are None where no tree gives the row another value."""

    row: int
    first_tree: int | None = None
    path_a: str | None = None  # to the row's leaf in that tree; None where the tree is absent
    path_b: str | None = None
    # Where the paths part, else the first split on them that differs, else the leaf.
    parted_at: str | None = None
    value_a: float | None = None  # what the tree adds to the output on which the two differ most
    value_b: float | None = None
    top: list[tuple[int, float]] = field(default_factory=list)  # (tree, b - a), the largest gap first


class Tracer:
    """Row i of both tables is the same row. `differing` marks the tree positions that are not equal."""

    def __init__(self, a: Forest, b: Forest, table_a: pa.Table, table_b: pa.Table, differing: Array) -> None:
        self.a, self.b = a, b
        self._inputs = table_a, table_b, np.asarray(differing, bool)
        self._last_chosen: tuple[Array, list[Block]] | None = None  # views ask about one sample often
        self._pairs_of_all_rows: dict[int, _LeafPairs] = {}

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self.a, self.b, *self._inputs)

    @property
    def columns_with_unseen_levels(self) -> list[str]:
        return list(dict.fromkeys(name for side in self._twins.encoders for name in side.with_unseen_levels))

    def predictions(self) -> tuple[Predictions, Predictions]:
        twins = self._twins

        def score(rows: slice) -> list[Array]:
            block = twins.kept_block(rows)
            sums = [walker.start(len(block)) for walker in twins.walkers]
            for trees in batches(np.flatnonzero(twins.used[0] | twins.used[1]), len(block)):
                for side, leaves in enumerate(twins.leaves(block, trees)):
                    used = twins.used[side][trees]
                    twins.walkers[side].add(sums[side], trees[used], leaves if used.all() else leaves[used])
            return [twins.walkers[i].finish(sums[i], twins.encoders[i].offset(rows)) for i in (0, 1)]

        a, b = map(np.concatenate, zip(*in_blocks(twins.rows, score), strict=True))
        return respond(self.a.spec, a), respond(self.b.spec, b)

    def first_trees(self, rows: Array) -> Array:
        """For each of the rows, the first tree that gives it another value, or -1."""
        twins, rows = self._twins, np.asarray(rows, np.intp)
        first = np.full(len(rows), -1, np.int32)

        def explain(part: slice) -> None:
            block, waiting, done = twins.block(rows[part]), np.arange(part.start, part.stop), 0
            while len(waiting) and done < len(twins.suspects):
                trees = batches(twins.suspects[done : 2 * done + _FIRST_BATCH], len(waiting) * twins.width)[0]
                done += len(trees)
                differs = _differs(*twins.values(trees, twins.leaves(block, trees)))
                explained = np.any(differs, axis=0)
                if explained.any():
                    first[waiting[explained]] = trees[differs[:, explained].argmax(axis=0)]
                    waiting, block = waiting[~explained], block.take(~explained)

        if len(twins.suspects):
            in_blocks(len(rows), explain)
        return first

    def trace(self, rows: Array, *, rank_trees: bool = True) -> list[RowTrace]:
        """Without `rank_trees`, `top` stays empty, which spares a walk through every differing tree."""
        twins, rows = self._twins, np.asarray(rows, np.intp)
        block = twins.block(rows)
        top_trees, top_gaps = np.zeros((0, len(rows)), np.intp), np.zeros((0, len(rows)))
        for trees in batches(twins.suspects, len(rows) * twins.width) if rank_trees else ():
            a, b = _widest(*twins.values(trees, twins.leaves(block, trees)))
            gaps = np.concatenate([top_gaps, np.where(b < a, -1, 1) * absolute_gap(a, b)])
            owners = np.concatenate([top_trees, np.broadcast_to(trees[:, None], a.shape)])
            best = np.argsort(-np.abs(gaps), axis=0, kind="stable")[:TOP_TREES]
            top_trees, top_gaps = np.take_along_axis(owners, best, 0), np.take_along_axis(gaps, best, 0)
        traces, first = list(map(RowTrace, rows.tolist())), self.first_trees(rows)
        for tree in set(first.tolist()) - {-1}:
            places = np.flatnonzero(first == tree)
            for at, way in zip(places, self._follow(block.take(places), tree), strict=True):
                top = [
                    (int(t), float(g)) for t, g in zip(top_trees[:, at], top_gaps[:, at], strict=True) if g
                ]
                traces[at] = RowTrace(traces[at].row, tree, *way, top)
        return traces

    def moved(self, tree: int, *, rows: Array | None = None) -> dict[str, Moved]:
        """For each path that both trees have: shallowest first, then left before right."""
        if not 0 <= tree < min(len(self.a.trees), len(self.b.trees)):
            return {}
        return self._partings.by_path(tree, *self._leaf_pairs(tree, rows))

    def first_split_that_matters(
        self, trees: Array, *, rows: Array | None = None
    ) -> tuple[int, str, int] | None:
        """The earliest (tree, path, rows moved) at which a row goes another way and gets another value."""
        trees = self._twins.suspects[np.isin(self._twins.suspects, trees, kind="table")]
        trees = trees[trees < min(len(self.a.trees), len(self.b.trees))]
        for tree in trees.tolist():
            leaves, counts, changed = self._leaf_pairs(tree, rows)
            if changed.any():
                for path, found in self._partings.by_path(tree, leaves, counts, changed).items():
                    if found.changed:
                        return tree, path, found.moved
        return None

    def gap_by_round(self, rows: Array) -> tuple[Array, Array]:
        """After each round, the mean and the largest of the rows' gaps, each row's at its worst output."""
        twins, rows = self._twins, np.asarray(rows, np.intp)
        rounds = max(int(forest.trees.round.max(initial=-1)) for forest in (self.a, self.b)) + 1
        outputs = max(self.a.spec.outputs, self.b.spec.outputs)

        def running(side: int, matrix: Array, chosen: Array) -> Iterator[Array]:
            for margins in twins.walkers[side].by_round(matrix, twins.encoders[side].offset(chosen), rounds):
                absent = outputs - margins.shape[1]
                yield np.pad(margins, ((0, 0), (0, absent))) if absent else margins

        def measure(part: slice) -> Array:
            block = twins.block(rows[part])
            sides = running(0, block.a, rows[part]), running(1, block.b, rows[part])
            gaps = (absolute_gap(a, b).max(axis=1) for a, b in zip(*sides, strict=True))
            return np.array([(gap.sum(), gap.max(initial=0)) for gap in gaps]).reshape(rounds, 2)

        parts = np.array(in_blocks(len(rows), measure))
        return parts[..., 0].sum(axis=0) / max(1, len(rows)), parts[..., 1].max(axis=0)

    def _follow(
        self, block: Block, tree: int
    ) -> Iterator[tuple[str | None, str | None, str | None, float, float]]:
        """For each row: its two paths, where they part, and its two values."""
        trees = np.array([tree])
        leaves = self._twins.leaves(block, trees)
        values = (side[0].tolist() for side in _widest(*self._twins.values(trees, leaves)))
        for leaf_a, leaf_b, value_a, value_b in zip(leaves[0][0], leaves[1][0], *values, strict=True):
            a, b = (
                forest.path(int(forest.root[tree] + leaf)) if tree < len(forest.trees) else None
                for forest, leaf in ((self.a, leaf_a), (self.b, leaf_b))
            )
            yield (
                a,
                b,
                None if a is None or b is None else self._partings.on_paths(tree, a, b),
                value_a,
                value_b,
            )

    def _leaf_pairs(self, tree: int, rows: Array | None) -> _LeafPairs:
        def count(block: Block) -> tuple[Array, Array]:
            a, b = self._twins.leaves(block, np.array([tree]))
            return np.unique(a * np.int64(self.b.trees.size[tree]) + b, return_counts=True)

        if rows is not None:
            return self._merged(tree, _each(count, self._blocks(rows)))
        if not self._pairs_of_all_rows:  # often the only tree asked about, so the rows need not be held
            counted = in_blocks(self._twins.rows, lambda part: count(self._twins.kept_block(part)))
            self._pairs_of_all_rows[tree] = self._merged(tree, counted)
        elif tree not in self._pairs_of_all_rows:
            self._pairs_of_all_rows[tree] = self._merged(tree, _each(count, self._all_blocks))
        return self._pairs_of_all_rows[tree]

    def _merged(self, tree: int, counted: list[tuple[Array, Array]]) -> _LeafPairs:
        twins, trees, size = self._twins, np.array([tree]), self.b.trees.size[tree]
        found, counts = map(np.concatenate, zip(*counted, strict=True))
        pairs, pair_of = np.unique(found, return_inverse=True)
        a, b = np.divmod(pairs, size)
        changed = _differs(*twins.values(trees, (a[None], b[None])))[0]
        return (a, b), np.bincount(pair_of, counts).astype(np.int64), changed

    def _blocks(self, rows: Array) -> list[Block]:
        twins, chosen = self._twins, np.asarray(rows, np.intp)
        if self._last_chosen is None or not np.array_equal(chosen, self._last_chosen[0]):
            self._last_chosen = chosen.copy(), in_blocks(len(chosen), lambda part: twins.block(chosen[part]))
        return self._last_chosen[1]

    @cached_property
    def _all_blocks(self) -> list[Block]:
        return in_blocks(self._twins.rows, self._twins.kept_block)

    @cached_property
    def _partings(self) -> Partings:
        return Partings(self.a, self.b)


def _each(count: Callable[[Block], tuple[Array, Array]], blocks: list[Block]) -> list[tuple[Array, Array]]:
    return (
        on_all_cores(count, blocks)
        if sum(map(len, blocks)) > _ROWS_WORTH_THREADS
        else list(map(count, blocks))
    )


def _differs(a: Values, b: Values) -> Array:
    """Trees x rows: whether the two sides add anything else to the margins."""
    differs = unequal(a.added, b.added)
    apart = a.output != b.output
    differs[:, apart] |= a.added[:, apart] != 0
    return np.any(differs, axis=0)


def _widest(a: Values, b: Values) -> tuple[Array, Array]:
    """Trees x rows for each side: what it adds to the output on which the two are furthest apart."""
    # Trees that add to different outputs each face a zero.
    apart = (a.output != b.output)[:, None]
    left = np.concatenate([a.added, np.zeros_like(a.added)])
    right = np.concatenate([np.where(apart, 0, b.added), np.where(apart, b.added, 0)])
    widest = absolute_gap(left, right).argmax(axis=0)[None]
    return np.take_along_axis(left, widest, 0)[0], np.take_along_axis(right, widest, 0)[0]
