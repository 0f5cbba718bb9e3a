"""Trainings here, each in a fresh kernel, and how their results are judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from kit.diff.causes.factors import differing_factors
from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.diff.trees.tree_diff import TreeDiff
from kit.errors import KitError
from kit.execute.experiment import run_cells
from kit.execute.explain.recipes import Moved, Recipes, same_machine
from kit.execute.matrix import expand
from kit.runs.run import Run


class OutOfReach(Exception):
    """A recipe that this machine cannot follow."""

    def __init__(self, keys: set[str], reason: str) -> None:
        super().__init__(reason)
        self.keys = keys


@dataclass
class TrialStore:
    """Where trials are kept, the runs that were there before, and how many trials it took."""

    location: str
    experiment: str
    stored: list[Run]
    report: Callable[[str], None]
    trained: list[Run] = field(default_factory=list)
    reused: set[str] = field(default_factory=set)


class Trials:
    def __init__(self, recipes: Recipes, store: TrialStore, pair: Pair) -> None:
        """`pair` is the difference to be explained. A trial is judged by what that lies in."""
        self.recipes, self._store = recipes, store
        self._failed: dict[Moved, OutOfReach] = {}
        learnt_alike = pair.trees is None or _learnt_alike(pair.trees)
        self._rows_decide = learnt_alike and pair.rows is not None and pair.rows.verdict != "identical"
        self._order_decides = learnt_alike and not self._rows_decide
        # The user's notebook may import or read what no record shows, and that may have changed since.
        self._own_notebook = any("notebook" in run.record.parameters for run in (recipes.start, recipes.goal))

    def fresh(self, moved: Moved, *, rounds: int | None = None) -> Run:
        store, recipes = self._store, self.recipes
        changes = ", ".join(lever.describe() for lever in recipes.levers if lever.key in moved)
        cut = f", as far as round {rounds}" if rounds else ""
        store.report(f"Training {len(store.trained) + 1}: {changes or 'nothing changed'}{cut}")
        asked = recipes.parameters(moved) | {"experiment": store.experiment}
        try:
            (run,) = run_cells(expand(asked, {}, {"rounds": rounds} if rounds else {}), store=store.location)
        except KitError as error:
            raise OutOfReach(set(moved), str(error)) from None
        store.trained.append(run)
        if run.record.status != "ok":
            raise OutOfReach(set(moved), run.record.reason)
        if strays := recipes.strays(run.record, moved, rounds=rounds):
            raise OutOfReach(strays, f"here, {', '.join(sorted(strays))} comes out otherwise than in the run")
        return run

    def find_or_train(self, moved: Moved, *, rounds: int | None = None, reuse: bool = True) -> Run:
        """A run of this recipe on this machine. The goal itself never counts: it is what is to be shown."""
        store, goal = self._store, self.recipes.goal.record
        reuse = reuse and not (self._own_notebook or self._rows_decide)
        for run in (*store.trained, *(store.stored if reuse else ())):
            record = run.record
            if (
                record.status == "ok"
                and record.id != goal.id
                and record.engine == goal.engine
                and any(not self.recipes.strays(record, moved, rounds=cut) for cut in (None, rounds))
                and same_machine(run, store.trained[0])
            ):
                if run not in store.trained:
                    store.reused.add(run.path)
                return run
        if moved not in self._failed:
            try:
                return self.fresh(moved, rounds=rounds)
            except OutOfReach as trouble:
                self._failed[moved] = trouble
        raise self._failed[moved]

    def by_position(self) -> dict[Moved, list[Run]]:
        """The finished runs that lie between the start and the goal, from any machine, oldest first."""
        found: dict[Moved, list[Run]] = {}
        for run in sorted([*self._store.stored, *self._store.trained], key=lambda run: run.record.created):
            usable = run.record.status == "ok" and run.record.engine == self.recipes.goal.record.engine
            if usable and (moved := self.recipes.position(run.record)) is not None:
                found.setdefault(moved, []).append(run)
        return found

    def same(self, a: Run, b: Run, *, rounds: int | None = None) -> bool | None:
        """Whether two runs have one result, or one start of so many rounds.

        None where only the rows could tell, and the runs scored other rows.
        """
        pair = compared(a, b)
        trees = pair.trees
        if trees and rounds:
            return "intercept" not in trees.model and (trees.first is None or trees.first.round >= rounds)
        if trees and not (trees.equal if self._order_decides else _learnt_alike(trees)):
            return False
        if pair.rows and rows_were_compared(pair):
            return pair.rows.verdict == "identical"
        return None if self._rows_decide or pair.hidden else True

    def show_chance(self, runs: Sequence[Run]) -> bool:
        """Whether two of these runs of one recipe differ, although nothing can have changed between them."""
        return any(
            (not self._own_notebook or a.record.batch == b.record.batch)
            and not differing_factors(Side.of_run(a), Side.of_run(b))
            and self.same(a, b) is False
            for a, b in pairwise(runs)
        )

    def rounds_to_tell(self, run: Run) -> int | None:
        """How far a trial must go to show whether it parts from the goal where this run does."""
        trees = compared(run, self.recipes.goal).trees
        records = self.recipes.start.record, self.recipes.goal.record
        asked = [record.parameters for record in records]
        if trees is None or self._own_notebook or any("rounds" not in each for each in asked):
            return None
        # DART rescales early trees later on, and stopping early looks ahead.
        reweighted = "dart" in str(asked) or any(
            np.any(side.trees.weight != 1) for side in (trees.a, trees.b)
        )
        if reweighted or any(record.training.early_stopping for record in records):
            return None
        rounds = 1 if "intercept" in trees.model else trees.first.round + 1 if trees.first else None
        return rounds if rounds and rounds < min(each["rounds"] for each in asked) else None


def compared(a: Run, b: Run) -> Pair:
    return Pair(Side.of_run(a), Side.of_run(b), tol=0)


def rows_were_compared(pair: Pair) -> bool:
    return pair.rows is not None and not pair.evidence.scored_other_values


def _learnt_alike(trees: TreeDiff) -> bool:
    """Columns in another order make another input order, even where they change nothing that is learnt."""
    return set(trees.model) <= {"input order"} and not trees.kind_by_tree.any()
