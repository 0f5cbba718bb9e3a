"""Send the same rows through two forests, doing once what they have in common."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kit.cores import in_blocks
from kit.errors import KitError
from kit.numeric import Array
from kit.trees.forest import Forest
from kit.trees.scoring.inputs import Encoder, Rows, rules
from kit.trees.scoring.response import check_scorable
from kit.trees.scoring.walk import Walker

_KEPT_CELLS = 1 << 25


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows as each model sees them, features x rows. Often one array serves both."""

    a: Array
    b: Array

    def __len__(self) -> int:
        return self.a.shape[1]

    def take(self, rows: Rows) -> Block:
        a = np.ascontiguousarray(self.a[:, rows])
        return Block(a, a if self.b is self.a else np.ascontiguousarray(self.b[:, rows]))


@dataclass(frozen=True, eq=False)
class Values:
    """What some trees add to the margins of some rows: 0 where a tree is absent or not used."""

    output: Array  # per tree; -1 where it adds nothing
    added: Array  # width x trees x rows


class Twins:
    def __init__(self, a: Forest, b: Forest, table_a: pa.Table, table_b: pa.Table, differing: Array) -> None:
        if table_a.num_rows != table_b.num_rows:
            raise KitError(
                f"Tracing needs the same rows twice, but got {table_a.num_rows:,} and {table_b.num_rows:,}."
            )
        self.rows: int = table_a.num_rows
        self.count = max(len(a.trees), len(b.trees))
        self.width = max(a.width, b.width)
        self.walkers = Walker(a), Walker(b)
        check_scorable(b.spec)
        first = Encoder(a.spec, table_a)
        one_will_do = table_a is table_b and rules(a.spec) == rules(b.spec)
        self.encoders = first, first if one_will_do else Encoder(b.spec, table_b)
        self._alike = a.spec.arithmetic == b.spec.arithmetic and (one_will_do or self._encode_alike())
        both = min(len(a.trees), len(b.trees))
        # Trees in which every row is sure to reach the same leaf. Hidden fields leave that open.
        self._same_way = np.zeros(self.count, bool)
        if self._alike and not (a.spec.hidden or b.spec.hidden):
            self._same_way[:both] = ~differing[:both] & (a.trees.size[:both] == b.trees.size[:both])
        self.used = [np.pad(walker.used, (0, self.count - len(walker.used))) for walker in self.walkers]
        same_value = self._same_way & self.used[0] & self.used[1]
        self.suspects = np.flatnonzero((self.used[0] | self.used[1]) & ~same_value)
        self._ranges: dict[tuple[int, int], Block] = {}

    def kept_block(self, rows: slice) -> Block:
        """Where trees differ, tracing will ask for the same rows as scoring did. Small tables are kept."""
        block = self._ranges.get((rows.start, rows.stop)) or self.block(rows)
        if len(self.suspects) and self.rows * len(block.a) <= _KEPT_CELLS:
            self._ranges[rows.start, rows.stop] = block
        return block

    def block(self, rows: Rows) -> Block:
        a = self.encoders[0].matrix(rows)
        return Block(a, a if self._alike else self.encoders[1].matrix(rows))

    def leaves(self, block: Block, trees: Array) -> tuple[Array, Array]:
        """Trees x rows for each model. A tree that is absent has the leaf 0."""
        walker_a, walker_b = self.walkers
        in_a = trees < len(walker_a.used)
        own = (trees < len(walker_b.used)) & ~self._same_way[trees]
        if in_a.all() and own.all():
            return walker_a.leaves(block.a, trees), walker_b.leaves(block.b, trees)
        a = np.zeros((len(trees), len(block)), np.uint32)
        a[in_a] = walker_a.leaves(block.a, trees[in_a])
        b = a * self._same_way[trees, None]
        b[own] = walker_b.leaves(block.b, trees[own])
        return a, b

    def values(self, trees: Array, leaves: tuple[Array, Array]) -> tuple[Values, Values]:
        sides = []
        for walker, used, found in zip(self.walkers, self.used, leaves, strict=True):
            side = Values(np.full(len(trees), -1), np.zeros((self.width, *found.shape), walker.values.dtype))
            adds = used[trees]
            side.output[adds] = walker.forest.trees.output[trees[adds]]
            nodes = found[adds] + walker.forest.root[trees[adds], None]
            side.added[: walker.forest.width, adds] = walker.values.take(nodes, axis=1)
            sides.append(side)
        return sides[0], sides[1]

    def _encode_alike(self) -> bool:
        """Whether both models see the same numbers, and mean the same by them."""
        a, b = (encoder.spec for encoder in self.encoders)
        if len(a.features) != len(b.features):
            return False
        for x, y in zip(a.features, b.features, strict=True):
            if x.categorical != y.categorical or _conflict(x.name, y.name) or _conflict(x.levels, y.levels):
                return False

        def equal(rows: slice) -> bool:
            return np.array_equal(
                self.encoders[0].matrix(rows), self.encoders[1].matrix(rows), equal_nan=True
            )

        return all(in_blocks(self.rows, equal))


def _conflict(a: object, b: object) -> bool:
    return a is not None and b is not None and a != b
