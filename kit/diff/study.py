"""The comparison of any number of things: which are identical to each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import combinations, product

import numpy as np

from kit.diff.causes import Cause
from kit.diff.causes.groups import FactorTable, Separation, factor_table, separate
from kit.diff.causes.ranking import diagnose
from kit.diff.metrics import Spread, seed_spread
from kit.diff.pair import Pair
from kit.diff.row_evidence import GivenRows, same_rows
from kit.diff.side import Side
from kit.diff.trees.matching import Matching
from kit.diff.verdict import VERDICTS, Verdict
from kit.numeric import Array
from kit.runs.neighbours import experiment_folder
from kit.runs.run import Run

_KEPT_PAIRS = 3
_KEPT_BYTES = 128 << 20  # as stored: small runs stay loaded, and large ones are read again

# Members of a group that hold the same things in the same form, so that the first speaks for them all.
# A group may have several: a bare model is identical to two runs whose predictions differ.
Copies = list[int]


class Study:
    """A cheap digest proposes each side's group, and a full comparison confirms it."""

    def __init__(
        self,
        sides: Sequence[Side],
        *,
        tol: float,
        given: GivenRows | None = None,
        runs_in: Callable[[str], Sequence[Run]] = lambda folder: (),
    ) -> None:
        """`runs_in` reads an experiment's folder, for the spread between seeds."""
        self.sides, self.tol, self._given, self._runs_in = list(sides), tol, given, cache(runs_in)
        self.pair = lru_cache(maxsize=_KEPT_PAIRS)(self._compare)
        self._verdict_of = cache(lambda first, second: self.pair(first, second).verdict)
        self.partial = False
        self._unchecked: dict[str, None] = {}
        self._recent: dict[Side, None] = {}  # in the order of their last use
        self._kept = max(2 * _KEPT_PAIRS, _KEPT_BYTES // max(map(_stored_bytes, sides)))
        self._structures: dict[int, object] = {}
        self._specs = {
            index: forest.spec for index in range(len(sides)) if (forest := self._using(index).forest)
        }
        self._copies = self._group()
        self.groups = [sorted(index for copies in group for index in copies) for group in self._copies]
        self.verdict = self._judge()

    def _using(self, index: int) -> Side:
        side = self.sides[index]
        self._recent[side] = self._recent.pop(side, None)
        if len(self._recent) > self._kept:
            oldest = next(iter(self._recent))
            del self._recent[oldest]
            oldest.release()
        return side

    @cached_property
    def _matching(self) -> Matching:
        return Matching(list(self._specs.values()))

    @cached_property
    def _matching_of_whole(self) -> Matching:
        """What an engine hides of a third model must not blind the comparison of two that show it."""
        return Matching([spec for spec in self._specs.values() if not spec.hidden])

    def _compare(self, first: int, second: int) -> Pair:
        matching = None
        if first in self._specs and second in self._specs:
            hidden = self._specs[first].hidden or self._specs[second].hidden
            matching = self._matching if hidden else self._matching_of_whole
        pair = Pair(
            self._using(first), self._using(second), tol=self.tol, given=self._given, matching=matching
        )
        self._unchecked |= dict.fromkeys(pair.unchecked)
        self.partial |= pair.partial
        return pair

    def _group(self) -> list[list[Copies]]:
        if len(self.sides) == 2:
            return [[[0], [1]]] if self._verdict_of(0, 1) == "identical" else [[[0]], [[1]]]
        by_digest: dict[object, list[list[Copies]]] = {}
        # Runs go first, as only a run links a bare model to bare predictions.
        for index in sorted(range(len(self.sides)), key=lambda index: self.sides[index].run is None):
            candidates = by_digest.setdefault(self._digest(index), [])
            if not any(self._joins(group, index) for group in candidates):
                candidates.append([[index]])
        return sorted((group for groups in by_digest.values() for group in groups), key=min)

    def _joins(self, group: list[Copies], index: int) -> bool:
        """Add a side to the group, if it is identical to every member."""
        home = None
        for copies, _ in self._meetings(group, [[index]]):
            if self._verdict_of(copies[0], index) != "identical":
                return False
            if _are_copies(self.pair(copies[0], index), order_counts=self._order_counts):
                home = copies
        if home:
            home.append(index)
        else:
            group.append([index])
        return True

    def _meetings(self, ours: list[Copies], theirs: list[Copies]) -> list[tuple[Copies, Copies]]:
        """What to compare between two groups: a bare model and bare predictions only as a last resort."""

        def comparable(meeting: tuple[Copies, Copies]) -> bool:
            (a, *_), (b, *_) = meeting
            has_run = self.sides[a].run or self.sides[b].run
            return bool(has_run or self._given or (a in self._specs) == (b in self._specs))

        meetings = list(product(ours, theirs))
        return list(filter(comparable, meetings)) or meetings

    def _digest(self, index: int) -> object:
        """Equal for identical sides, however their features, levels, rows and columns are ordered."""
        side = self._using(index)
        forest, predictions = side.forest, side.predictions  # loading them verifies their checksums
        digest: list[object] = []
        if forest and len(self._specs) == len(self.sides):
            nodes = self._matching.canonical(forest).nodes
            self._structures[index] = len(nodes), _bit_sum(nodes.threshold), _bit_sum(nodes.feature)
            digest += [self._structures[index], _bit_sum(nodes.leaf)]
        if predictions and self._rows_in_one_form:
            scores = [values for name, values in predictions.numbers.items() if name != predictions.label]
            digest.append(sum(map(_bit_sum, scores)) % 2**64)
        return tuple(digest)

    @cached_property
    def _rows_in_one_form(self) -> bool:
        if all(side.run for side in self.sides):
            return all(same_rows(self.sides[0].scored, side.scored) for side in self.sides)
        return not self._specs and len({_form(self._using(index)) for index in range(len(self.sides))}) == 1

    @cached_property
    def _order_counts(self) -> bool:
        """Whether some file has no ids, and so meets the others' rows by position."""
        files = (self._using(index) for index, side in enumerate(self.sides) if side.run is None)
        return any(file.predictions and file.predictions.keys is None for file in files)

    def _judge(self) -> Verdict:
        if len(self.groups) == 1:
            return "identical"
        if len(set(self._structures.values())) > 1:
            return "different"
        # Being close is not transitive, so only a `different` ends the search early.
        verdicts = (self.between(*groups) for groups in combinations(range(len(self.groups)), 2))
        return "different" if "different" in verdicts else "close"

    def _furthest(self, first: int, second: int) -> tuple[Verdict, Copies, Copies]:
        """The worst verdict between members of two groups, and the members that it holds for."""
        meetings = self._meetings(self._copies[first], self._copies[second])
        if self._structures.get(self.groups[first][0]) != self._structures.get(self.groups[second][0]):
            return "different", *meetings[0]
        judged = ((self._verdict_of(ours[0], theirs[0]), ours, theirs) for ours, theirs in meetings)
        return max(judged, key=lambda found: VERDICTS.index(found[0]))

    def between(self, first: int, second: int) -> Verdict:
        """The verdict between two groups."""
        return "identical" if first == second else self._furthest(*sorted((first, second)))[0]

    def nearest(self, first: int, second: int) -> tuple[int, int]:
        """A member of each of two groups that show their verdict, with as few factors between as can be."""

        def distance(members: tuple[int, int]) -> int:
            return sum(values[members[0]] != values[members[1]] for values in self._factors.values())

        _, ours, theirs = self._furthest(first, second)
        return min(product(ours, theirs), key=distance)

    def across_groups(self) -> Iterator[Pair]:
        """Pairs that between them show every difference between groups."""
        for groups in combinations(self._copies, 2):
            for ours, theirs in self._meetings(*groups):
                yield self.pair(ours[0], theirs[0])

    @cached_property
    def lead(self) -> tuple[int, int]:
        """The two sides that best show the verdict."""
        for first, second in combinations(range(len(self.groups)), 2):
            if self.between(first, second) == self.verdict:
                return self.nearest(first, second)
        members = [index for copies in self._copies[0] for index in copies]
        return members[0], members[1]

    @cached_property
    def lead_pair(self) -> Pair:
        return self.pair(*self.lead)

    @property
    def unchecked(self) -> list[str]:
        lacking = (text for side in self.sides for text in side.lacking)
        return list(dict.fromkeys([*lacking, *self.lead_pair.unchecked, *self._unchecked]))

    def seed_spread(self, pair: Pair) -> dict[str, Spread]:
        """How far the held-out metrics move between seeds, where A's experiment has such runs."""
        if pair.a.run is None or not pair.metrics:
            return {}
        folder = experiment_folder(pair.a.run)
        runs = [*(self._runs_in(folder) if folder else ()), *(side.run for side in self.sides if side.run)]
        return seed_spread(pair.a.run.record, [run.record for run in runs])

    @cached_property
    def _factors(self) -> FactorTable:
        return factor_table([side.record for side in self.sides])

    @cached_property
    def separation(self) -> Separation:
        return separate([side.record for side in self.sides], self._factors, self.groups)

    @cached_property
    def causes(self) -> list[Cause]:
        return diagnose(self.lead_pair, among=self.separation if len(self.sides) > 2 else None)


def _stored_bytes(side: Side) -> int:
    """A file of unknown size counts as large."""
    return 1 + sum(file.size for file in side.record.files.values()) if side.record else _KEPT_BYTES


def _are_copies(pair: Pair, *, order_counts: bool) -> bool:
    """Of two identical sides: whether all that they hold was compared, and is held in one form."""
    stored = pair.evidence.stored
    if order_counts and stored and not isinstance(stored.alignment.index_b, slice):
        return False
    return _form(pair.a) == _form(pair.b) and (pair.a.predictions is None or stored is not None)


def _form(side: Side) -> object:
    """Unnamed columns can equal two named tables that differ, and text both a float32 and a float64."""
    table = side.predictions
    types = table and tuple(values.dtype for values in table.numbers.values())
    columns = table and (table.named, *table.columns, table.label, table.key_name, table.from_text, types)
    return side.forest and side.forest.spec.hidden, columns, table and table.indexed


def _bit_sum(values: Array) -> int:
    """A digest that ignores order, the sign of zero and the payload of NaN."""
    wide = np.add(values, 0.0, dtype=np.float64)
    wide[np.isnan(wide)] = np.nan
    return int(wide.view(np.uint64).sum())
