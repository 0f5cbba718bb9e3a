"""Send encoded rows through a forest."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

import numpy as np

from kit.arrow import aligned_empty
from kit.numeric import Array
from kit.trees.forest import Forest
from kit.trees.scoring import numpy_loops
from kit.trees.scoring.plan import plan_of

NUMPY_STEPS = 1_500_000  # up to here, NumPy is done before the machine code has loaded
BLOCK_CELLS = 1 << 20  # of trees x rows that are held at once
# Set otherwise, as for debugging or coverage, these keep Numba from making code that runs without it.
_NUMBA_DEFAULTS = {"NUMBA_DISABLE_JIT": "0", "NUMBA_BOUNDSCHECK": "0", "NUMBA_OPT": "3"}


class Walker:
    def __init__(self, forest: Forest, *, compiled: bool = True) -> None:
        self.forest = forest
        self.plan = plan_of(forest)
        self.used = forest.trees.round < forest.spec.rounds_used
        precision = forest.spec.arithmetic.sums
        weights = forest.trees.weight.astype(precision)[forest.tree_of]
        with np.errstate(all="ignore"):
            self.values = np.ascontiguousarray(forest.nodes.leaf.T.astype(precision) * weights)
        compiled &= all(os.environ.get(name, usual) == usual for name, usual in _NUMBA_DEFAULTS.items())
        self._steps, self._numpy_steps = 0, NUMPY_STEPS if compiled else math.inf

    def leaves(self, matrix: Array, trees: Array) -> Array:
        """Trees x rows: the leaf that each row reaches, counted from its tree's root."""
        plan, rows, roots = self.plan, matrix.shape[1], self.forest.root[trees]
        leaves, depths = aligned_empty((len(trees), rows), np.uint32), self.forest.depth[trees]
        self._steps += int(depths.sum()) * rows
        if self._steps > self._numpy_steps:
            room = np.empty(2 * rows + 3 * (depths.max(initial=0) + 1), np.uint32)
            arrays = plan.nodes, plan.bits, matrix, roots, plan.sweepable[trees], leaves, room
            _compiled("find_leaves", *arrays, *leaves.shape)
        else:
            numpy_loops.find_leaves(plan.nodes, plan.bits, matrix, roots, depths, leaves)
        return leaves

    def start(self, rows: int) -> Array:
        """Outputs x rows: the sums before the first tree."""
        spec = self.forest.spec
        sums = np.zeros((spec.outputs, rows), spec.arithmetic.sums)
        if spec.arithmetic.intercept_first:
            sums[:] = np.array(spec.intercept)[:, None]
        return sums

    def add(self, sums: Array, trees: Array, leaves: Array) -> None:
        arrays = sums, self.values, self.forest.root[trees], self.forest.trees.output[trees], leaves
        if self._steps > self._numpy_steps:
            _compiled("add_leaves", *arrays, *self.values.shape, *leaves.shape)
        else:
            numpy_loops.add_leaves(*arrays)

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


def batches(trees: Array, rows: int) -> list[Array]:
    """The trees in order, as many at a time as fit in memory."""
    size = max(1, BLOCK_CELLS // max(1, rows))
    return [trees[start : start + size] for start in range(0, len(trees), size)]


def _compiled(loop: str, *arguments: Array | int) -> None:
    from kit.trees.scoring.machine_code import call

    call(loop, *arguments)
