"""The comparison of any number of things: which are identical to each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations, product

import numpy as np

from kit.diff.causes import Cause
from kit.diff.causes.groups import Separation, factor_table, separate
from kit.diff.causes.ranking import diagnose
from kit.diff.matching import Matching
from kit.diff.metrics import Spread, seed_spread
from kit.diff.pair import Pair
from kit.diff.row_evidence import GivenRows, same_rows
from kit.diff.side import Side
from kit.diff.verdict import Verdict
from kit.errors import KitError
from kit.numeric import Array
from kit.runs.record import Record
from kit.runs.store import find_runs

_KEPT_IN_MEMORY = 6


class Study:
    """Sides are grouped by a cheap signature, and a full comparison with the group confirms each member."""

    def __init__(self, sides: Sequence[Side], *, tol: float, given: GivenRows | None = None) -> None:
        self.sides, self.tol, self._given = list(sides), tol, given
        self._recent: list[Side] = []
        self._verdicts: dict[tuple[int, int], Verdict] = {}
        self._structures: dict[int, object] = {}
        self.pair = lru_cache(maxsize=_KEPT_IN_MEMORY // 2)(self._compare)
        self._unchecked: dict[str, None] = {}
        self._siblings: dict[str, list[Record]] = {}
        self.partial = False
        if len(sides) == 2:
            self._matching = None
            self.groups = [[0, 1]] if self.pair(0, 1).verdict == "identical" else [[0], [1]]
        else:
            specs = [forest.spec for side in sides if (forest := self._using(side).forest)]
            self._matching = Matching(specs) if specs else None
            self._all_have_trees = len(specs) == len(sides)
            self.groups = self._group()
        self.verdict = self._judge()

    def _using(self, side: Side) -> Side:
        self._recent = [*(other for other in self._recent if other is not side), side]
        if len(self._recent) > _KEPT_IN_MEMORY:
            self._recent.pop(0).release()
        return side

    def _compare(self, first: int, second: int) -> Pair:
        a, b = self._using(self.sides[first]), self._using(self.sides[second])
        pair = Pair(a, b, tol=self.tol, given=self._given, matching=self._matching)
        self._verdicts[min(first, second), max(first, second)] = pair.verdict
        self._unchecked |= dict.fromkeys(pair.unchecked)
        self.partial |= pair.partial
        return pair

    def _group(self) -> list[list[int]]:
        groups: list[list[int]] = []
        # For each signature, its groups, each with the members that a newcomer has to equal.
        candidates: dict[object, list[tuple[list[int], list[int]]]] = {}
        for index in range(len(self.sides)):
            alike = candidates.setdefault(self._signature(index), [])
            for members, witnesses in alike:
                if all(self.pair(witness, index).verdict == "identical" for witness in witnesses):
                    members.append(index)
                    if not any(self._vouches_for(witness, index) for witness in witnesses):
                        witnesses.append(index)
                    break
            else:
                groups.append([index])
                alike.append((groups[-1], [index]))
        return groups

    def _vouches_for(self, witness: int, index: int) -> bool:
        """Whether all that a side holds has been compared, so that equalling the witness is equalling it."""
        pair = self.pair(witness, index)
        trees_seen = pair.trees is not None or pair.b.forest is None
        if not trees_seen or pair.b.predictions is None:
            return trees_seen
        # Text can equal both a float32 and a float64 that differ from each other.
        return pair.evidence.stored is not None and _storage(pair.a) == _storage(pair.b)

    def _signature(self, index: int) -> object:
        """Equal for identical sides, however their features, levels, rows and columns are ordered."""
        side = self._using(self.sides[index])
        forest, predictions = side.forest, side.predictions  # loading them verifies their checksums
        signature: list[object] = []
        if forest and self._matching and self._all_have_trees:
            nodes = self._matching.canonical(forest).nodes
            self._structures[index] = len(nodes), _bit_sum(nodes.threshold), _bit_sum(nodes.feature)
            signature += [self._structures[index], _bit_sum(nodes.leaf)]
        if predictions and self._rows_all_comparable:
            scores = [values for name, values in predictions.numbers.items() if name != predictions.label]
            # A file may hold a float32 as its shortest text.
            with np.errstate(over="ignore"):
                scores = scores if self._all_runs else [values.astype(np.float32) for values in scores]
            signature.append(sum(map(_bit_sum, scores)) % 2**64)
        return tuple(signature)

    @cached_property
    def _all_runs(self) -> bool:
        return all(side.run for side in self.sides)

    @cached_property
    def _rows_all_comparable(self) -> bool:
        if self._all_runs:
            return all(same_rows(self.sides[0].scored, side.scored) for side in self.sides)
        return self._matching is None

    def between(self, first: int, second: int) -> Verdict:
        """The verdict between two groups."""
        a, b = sorted((self.groups[first][0], self.groups[second][0]))
        if a == b:
            return "identical"
        if (a, b) not in self._verdicts and self._structures.get(a) != self._structures.get(b):
            return "different"
        return self._verdicts.get((a, b)) or self.pair(a, b).verdict

    def _judge(self) -> Verdict:
        if len(self.groups) == 1:
            return "identical"
        if len(set(self._structures.values())) > 1:
            return "different"
        # Being close is not transitive, so only a `different` ends the search early. Nor is being identical
        # where a pair could be compared in part only, so whatever kept two groups apart counts too.
        for first, second in combinations(range(len(self.groups)), 2):
            if self.between(first, second) == "different":
                return "different"
        return "different" if "different" in self._verdicts.values() else "close"

    def across_groups(self) -> Iterator[Pair]:
        """One pair for every two groups."""
        for first, second in combinations(self.groups, 2):
            yield self.pair(first[0], second[0])

    @cached_property
    def lead(self) -> tuple[int, int]:
        """The two sides that best show the verdict."""
        for first, second in combinations(range(len(self.groups)), 2):
            if self.between(first, second) == self.verdict:
                return self.nearest(first, second)
        return (0, 1) if len(self.groups) == 1 else self.nearest(0, 1)

    def nearest(self, first: int, second: int) -> tuple[int, int]:
        """A member of each of two groups, with as few factors between them as can be."""

        def distance(members: tuple[int, int]) -> int:
            return sum(values[members[0]] != values[members[1]] for values in self._factors)

        return min(product(self.groups[first], self.groups[second]), key=distance)

    @cached_property
    def _factors(self) -> list[list[str | None]]:
        return list(factor_table(self.sides).values())

    @cached_property
    def lead_pair(self) -> Pair:
        return self.pair(*self.lead)

    @property
    def unchecked(self) -> list[str]:
        return list(dict.fromkeys([*self.lead_pair.unchecked, *self._unchecked]))

    def seed_spread(self, pair: Pair) -> dict[str, Spread]:
        """How far the held-out metrics move between seeds, where A's experiment has such runs."""
        if pair.a.run is None or not pair.metrics:
            return {}
        folder = pair.a.run.location.rpartition("/")[0]
        if folder not in self._siblings:
            in_store = folder.rpartition("/")[2] == pair.a.run.record.experiment
            self._siblings[folder] = []
            # The spread is a courtesy: a damaged neighbour must not cost the verdict.
            with suppress(KitError):
                self._siblings[folder] = [run.record for run in find_runs(folder)] if in_store else []
        records = [side.record for side in self.sides if side.record]
        return seed_spread(pair.a.run.record, [*self._siblings[folder], *records])

    @cached_property
    def separation(self) -> Separation:
        return separate(self.sides, self.groups)

    @cached_property
    def causes(self) -> list[Cause]:
        return diagnose(self.lead_pair, among=self.separation if len(self.sides) > 2 else None)


def _storage(side: Side) -> object:
    table = side.predictions
    return table and (
        table.from_text,
        table.keys is None,
        [values.dtype for values in table.numbers.values()],
    )


def _bit_sum(values: Array) -> int:
    """A digest that ignores order, the sign of zero and the payload of NaN."""
    wide = np.add(values, 0.0, dtype=np.float64)
    wide[np.isnan(wide)] = np.nan
    return int(wide.view(np.uint64).sum())
