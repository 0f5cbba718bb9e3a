"""The comparison of two things: plain data, from which every view is drawn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from kit.diff.causes import Cause
from kit.diff.causes.ranking import diagnose
from kit.diff.metrics import Metric, first_parting, held_out
from kit.diff.records import Fact, compare_facts
from kit.diff.row_evidence import Evidence, GivenRows, same_rows
from kit.diff.side import Side
from kit.diff.trees.matching import Matching
from kit.diff.trees.tree_diff import TreeDiff, stopped_at
from kit.diff.verdict import Verdict, worst
from kit.errors import KitError
from kit.text import count, listed

if TYPE_CHECKING:
    from kit.diff.tracing.tracer import Tracer

_ONE_SIDED = {"features": "feature names", "input order": "feature names", "category codes": "category names"}


@dataclass(frozen=True)
class MovingSplit:
    tree: int
    path: str
    moved: int  # rows


class Pair:
    def __init__(
        self,
        a: Side,
        b: Side,
        *,
        tol: float,
        given: GivenRows | None = None,
        matching: Matching | None = None,
    ) -> None:
        self.a, self.b, self.tol, self.given = a, b, tol, given
        self.trees = (
            TreeDiff(a.forest, b.forest, tol=tol, matching=matching) if a.forest and b.forest else None
        )
        self.evidence = Evidence(a, b, self.trees, given, tol)
        self.rows = self.evidence.rows
        parts = [part for part in (self.trees, self.rows) if part]
        if not parts:
            raise KitError(f"nothing to compare between {a.name} and {b.name} ({self.evidence.unchecked[0]})")
        self.hidden = list(
            dict.fromkeys(what for side in (a, b) if side.forest for what in side.forest.spec.hidden)
        )
        if self.trees and self.trees.matching.hidden:
            # Only the engine's own predictions can vouch for what it does not show.
            stored = self.evidence.stored
            self.trees.verdict = worst(self.trees.verdict, stored.verdict if stored else "different")
        self.verdict: Verdict = worst(*(part.verdict for part in parts))
        self.partial = bool(a.run and b.run and self.rows is None)

    @property
    def tracer(self) -> Tracer | None:
        """Loads the data on first use. None where there are no trees, or the rows cannot be found."""
        return self.evidence.tracer

    @cached_property
    def first_that_matters(self) -> MovingSplit | None:
        """The earliest differing split that moves any of the rows. Loads the data."""
        if not (self.trees and len(self.trees.split_trees) and self.rows and self.tracer):
            return None
        found = self.tracer.first_split_that_matters(self.trees.split_trees)
        return MovingSplit(*found) if found else None

    @cached_property
    def facts(self) -> list[Fact]:
        """Settings, data and environment side by side; empty unless both sides are runs."""
        return compare_facts([self.a.record, self.b.record]) if self.a.record and self.b.record else []

    @cached_property
    def metrics(self) -> list[Metric]:
        return held_out(self.a.record, self.b.record) if self.a.record and self.b.record else []

    @cached_property
    def metrics_part(self) -> tuple[int, str] | None:
        """The first round after which a per-round metric differs, and that metric."""
        return first_parting(self.a.record, self.b.record) if self.a.record and self.b.record else None

    @cached_property
    def importances(self) -> list[tuple[str, float | None, float | None]]:
        """Each feature's importance on both sides, largest first. They decide no prediction."""
        a, b = (side.importances for side in (self.a, self.b))
        found = [(name, a.get(name), b.get(name)) for name in a | b]
        return sorted(found, key=lambda entry: -max(entry[1] or 0, entry[2] or 0))

    @cached_property
    def causes(self) -> list[Cause]:
        return diagnose(self)

    @cached_property
    def unchecked(self) -> list[str]:
        found = list(dict.fromkeys(self.evidence.unchecked))
        if self.trees is None:
            neither = self.a.forest is self.b.forest
            found.append("trees: neither side holds a model" if neither else "trees: one side holds no model")
        else:
            open_fields = [name for name in self.trees.matching.one_sided if name not in self.trees.model]
            one_sided = dict.fromkeys(_ONE_SIDED.get(name, name) for name in open_fields)
            found += [f"{name}: known on one side only" for name in one_sided]
        return found + [f"not shown by the engine: {what}" for what in self.hidden]

    @cached_property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.evidence.notes, *self._own_notes(), *self._run_notes()]))

    def _own_notes(self) -> Iterator[str]:
        trees, rows = self.trees, self.rows
        if trees and trees.equal:
            differing = list(trees.statistics_differ)
            if self.a.importances and self.b.importances and self.a.importances != self.b.importances:
                differing.append("importances")
            if differing:
                yield f"The {listed(differing)} differ. They decide no prediction."
        for letter, side in (("A", self.a), ("B", self.b)):
            # A run says so itself. Nothing tells how the owner of a bare model calls it.
            if side.forest and not side.run and (rounds := stopped_at(side.forest)):
                yield (
                    f"{letter} was taken to predict with its first {count(rounds, 'round')}, "
                    "as best_iteration has it. Without iteration_range, Booster.predict uses all rounds."
                )
        if rows and rows.labels and rows.labels.inferred and rows.differing:
            yield f"The values look like probabilities, so labels were taken by {rows.labels.inferred}."
        runs = self.a.run and self.b.run
        if runs and rows and rows is self.evidence.stored and not same_rows(self.a.scored, self.b.scored):
            yield "The runs scored other feature values or another row order; rows were matched by id."
        if self.a.run and self.b.run and self.a.run.record.id == self.b.run.record.id:
            yield "Both sides are the same run."

    def _run_notes(self) -> Iterator[str]:
        for letter, side, other in (("A", self.a, self.b), ("B", self.b, self.a)):
            if side.record is None:
                continue
            for note in side.record.notes:
                shared = other.record is not None and note in other.record.notes
                yield note if shared else f"{letter}: {note}"
            if (check := side.record.scorer) and check.mismatches:
                yield (
                    f"The kit's scorer disagrees with {letter}'s engine on {check.mismatches:,} of "
                    f"{count(check.rows, 'sampled row')}, so traces and rows scored by the kit may be wrong."
                )
