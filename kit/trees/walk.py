"""Send encoded rows through a forest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import TypeVar

import numpy as np

from kit.errors import KitError
from kit.numeric import Array
from kit.trees import kernels
from kit.trees.forest import LEAF, Forest, Missing

S = TypeVar("S")
T = TypeVar("T")

NUMPY_STEPS = 6_000_000  # up to here, NumPy is done well before Numba has loaded
BLOCK_ROWS = 16_000
BLOCK_CELLS = 1 << 20  # of trees x rows that are held at once
MAX_CATEGORY_BITS = 1 << 33


class Walker:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.plan = _plan(forest)
        self.used = forest.trees.round < forest.spec.rounds_used
        precision = forest.spec.arithmetic.sums
        weights = forest.trees.weight.astype(precision)[forest.tree_of]
        with np.errstate(all="ignore"):
            self.values = np.ascontiguousarray(forest.nodes.leaf.T.astype(precision) * weights)
        self._steps = 0

    def leaves(self, matrix: Array, trees: Array) -> Array:
        """Trees x rows: the leaf that each row reaches, counted from its tree's root."""
        leaves = np.empty((len(trees), matrix.shape[1]), np.uint32)
        self._steps += int(self.plan.depth[trees].sum()) * matrix.shape[1]
        find = _compiled().find_leaves if self._steps > NUMPY_STEPS else kernels.find_leaves_in_numpy
        find(self.plan, matrix, trees, leaves)
        return leaves

    def start(self, rows: int) -> Array:
        """Outputs x rows: the sums before the first tree."""
        spec = self.forest.spec
        sums = np.zeros((spec.outputs, rows), spec.arithmetic.sums)
        if spec.arithmetic.intercept_first:
            sums[:] = np.array(spec.intercept)[:, None]
        return sums

    def add(self, sums: Array, trees: Array, leaves: Array) -> None:
        add = (_compiled() if self._steps > NUMPY_STEPS else kernels).add_leaves
        with np.errstate(all="ignore"):
            add(sums, self.values, self.plan.root[trees], self.forest.trees.output[trees], leaves)

    def finish(self, sums: Array, offset: Array | None, *, rounds: int | None = None) -> Array:
        """Rows x outputs: the margins, from the sums of the first `rounds` rounds (by default, all)."""
        spec = self.forest.spec
        if spec.averaged:
            sums = sums / max(1, spec.rounds_used if rounds is None else min(rounds, spec.rounds_used))
        if not spec.arithmetic.intercept_first:
            sums = sums + np.array(spec.intercept, sums.dtype)[:, None]
        return (sums if offset is None else sums + offset).T

    def by_round(self, matrix: Array, offset: Array | None, rounds: int) -> Iterator[Array]:
        """The margins after each of the first `rounds` rounds. Each holds until the next is asked for."""
        sums, done = self.start(matrix.shape[1]), 0
        round_of = self.forest.trees.round
        for trees in batches(np.flatnonzero(self.used), matrix.shape[1]):
            cuts = np.flatnonzero(np.diff(round_of[trees])) + 1
            leaves = self.leaves(matrix, trees)
            for part, found in zip(np.split(trees, cuts), np.split(leaves, cuts), strict=True):
                while done < round_of[part[0]]:
                    done += 1
                    yield self.finish(sums, offset, rounds=done)
                self.add(sums, part, found)
        for later in range(done, rounds):
            yield self.finish(sums, offset, rounds=later + 1)


def in_blocks(rows: int, work: Callable[[slice], T]) -> list[T]:
    """Run `work` on consecutive ranges of rows, on all cores. Zero rows make one empty range."""
    count = max(1, min(-(-rows // (BLOCK_ROWS * _cores())) * _cores(), rows // (8 * kernels.TILE)))
    return on_all_cores(work, [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)])


def on_all_cores(work: Callable[[S], T], items: list[S]) -> list[T]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(_cores()) as pool:
        return list(pool.map(work, items))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batches(trees: Array, rows: int) -> list[Array]:
    """The trees in order, as many at a time as fit in memory."""
    size = max(1, BLOCK_CELLS // max(1, rows))
    return [trees[start : start + size] for start in range(0, len(trees), size)]


def _compiled() -> ModuleType:
    from kit.trees import compiled

    return compiled


def _plan(forest: Forest) -> kernels.Plan:
    nodes = forest.nodes
    split = nodes.feature != LEAF
    threshold = np.where(split & ~nodes.categorical, nodes.threshold, np.nan)
    if forest.spec.arithmetic.ties_go_left:
        with np.errstate(over="ignore"):
            threshold = np.where(threshold == np.inf, np.nan, np.nextafter(threshold, np.inf))
    zero_is_missing = nodes.missing_type == Missing.NAN_AND_ZERO
    plain = np.ones(len(forest.trees), bool)
    plain[forest.tree_of[nodes.categorical | zero_is_missing]] = False
    extra = slice(0 if plain.all() else None)
    return kernels.Plan(
        forest.root.astype(np.uint32),
        depths(forest),
        plain,
        np.maximum(nodes.feature, 0).astype(np.uint32),
        np.where(split, forest.left, np.arange(len(nodes), dtype=np.int32)).astype(np.uint32),
        threshold,
        split & ~nodes.missing_left,
        zero_is_missing[extra],
        nodes.categorical[extra] & ~nodes.unseen_left[extra],
        *_bitsets(nodes.category_count[extra], nodes.categories),
    )


def depths(forest: Forest) -> Array:
    depth = np.zeros(len(forest.trees), np.int64)
    trees = np.arange(len(depth))
    node = forest.root + forest.trees.size - 1  # breadth first, the last node is among the deepest
    while len(trees):
        node = forest.parent[node]
        trees, node = trees[node >= 0], node[node >= 0]
        depth[trees] += 1
    return depth


def _bitsets(counts: Array, codes: Array) -> tuple[Array, Array, Array, Array]:
    """One run of bits per set, from just below its first code to just above its last."""
    sets = np.flatnonzero(counts)
    ends = np.cumsum(counts[sets])
    below, above, bit_of_zero = np.zeros((3, len(counts)), np.int64)
    below[sets] = codes[ends - counts[sets]].astype(np.int64) - 1
    above[sets] = codes[ends - 1].astype(np.int64) + 1
    spans = above[sets] - below[sets] + 1
    if spans.sum() > MAX_CATEGORY_BITS:
        raise KitError(
            "The model's category codes lie so far apart that scoring would need over 1 GiB for them. "
            "Compare stored predictions instead, or train on consecutive codes."
        )
    # The very first bit stays clear, and every node without a set reads that one.
    bit_of_zero[sets] = np.cumsum(spans) - spans - below[sets]
    members = np.repeat(bit_of_zero[sets], counts[sets]) + codes
    bits = np.zeros(spans.sum() // 8 + 1, np.uint8)
    np.bitwise_or.at(bits, members >> 3, (1 << (members & 7)).astype(np.uint8))
    return below.astype(np.float64), above.astype(np.float64), bit_of_zero, bits
