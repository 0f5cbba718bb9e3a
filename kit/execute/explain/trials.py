"""Trainings here, each in a fresh kernel, and never one that the store already holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.errors import KitError
from kit.execute.experiment import run_cells
from kit.execute.explain.recipes import Moved, Recipes, by_own_code, same_machine
from kit.execute.matrix import expand
from kit.runs.run import Run


class OutOfReach(Exception):
    """A recipe that this machine cannot follow."""

    def __init__(self, keys: set[str], reason: str) -> None:
        super().__init__(reason)
        self.keys = keys


@dataclass
class Bench:
    """Where trials are trained and kept, and how many it took."""

    store: str
    experiment: str
    stored: list[Run]
    report: Callable[[str], None]
    trained: list[Run] = field(default_factory=list)
    reused: set[str] = field(default_factory=set)


class Trials:
    def __init__(self, recipes: Recipes, bench: Bench, *, order_counts: bool) -> None:
        self.recipes, self._bench, self._order_counts = recipes, bench, order_counts
        self._failed: dict[Moved, OutOfReach] = {}

    def fresh(self, moved: Moved, *, rounds: int | None = None) -> Run:
        bench, recipes = self._bench, self.recipes
        changes = ", ".join(lever.describe() for lever in recipes.levers if lever.key in moved)
        cut = f", as far as round {rounds}" if rounds else ""
        bench.report(f"Training {len(bench.trained) + 1}: {changes or 'nothing changed'}{cut}")
        asked = (
            recipes.parameters(moved)
            | {"experiment": bench.experiment}
            | ({"rounds": rounds} if rounds else {})
        )
        try:
            (run,) = run_cells(expand(asked, {}, {}), store=bench.store)
        except KitError as error:
            raise OutOfReach(set(moved), str(error)) from None
        bench.trained.append(run)
        if run.record.status != "ok":
            raise OutOfReach(set(moved), run.record.reason)
        if strays := recipes.strays(run.record, moved, rounds=rounds):
            raise OutOfReach(strays, f"here, {', '.join(sorted(strays))} comes out otherwise than in the run")
        return run

    def any(self, moved: Moved, *, rounds: int | None = None, reuse: bool = True) -> Run:
        """A run of this recipe on this machine. The goal itself never counts: it is what is to be shown."""
        bench = self._bench
        # The user's own code may have read other files since.
        reuse = reuse and not by_own_code(self.recipes.goal.record)
        for run in (*bench.trained, *(bench.stored if reuse else ())):
            usable = run.record.status == "ok" and run.record.id != self.recipes.goal.record.id
            fits = (
                usable
                and run.record.engine == self.recipes.goal.record.engine
                and any(not self.recipes.strays(run.record, moved, rounds=n) for n in (None, rounds))
            )
            if fits and same_machine(run, bench.trained[0]):
                if run not in bench.trained:
                    bench.reused.add(run.path)
                return run
        if moved not in self._failed:
            try:
                return self.fresh(moved, rounds=rounds)
            except OutOfReach as trouble:
                self._failed[moved] = trouble
        raise self._failed[moved]

    def agree(self, a: Run, b: Run, *, rounds: int | None = None) -> bool:
        """Whether two runs have one result, or one start of so many rounds."""
        pair = compared(a, b)
        if pair.trees is None:
            return pair.verdict == "identical"
        if rounds:
            first = pair.trees.first
            return "intercept" not in pair.trees.model and (first is None or first.round >= rounds)
        return pair.verdict == "identical" or (not self._order_counts and only_order_differs(pair))

    def rounds_to_tell(self, run: Run) -> int | None:
        """How far a trial must go to show whether it parts from the goal where this run does."""
        recipes = self.recipes
        trees = compared(run, recipes.goal).trees
        asked = [side.record.parameters for side in (recipes.start, recipes.goal)]
        if trees is None or any("notebook" in each or "rounds" not in each for each in asked):
            return None
        # DART rescales early trees later on, and stopping early looks ahead.
        reweighted = any(
            np.any(side.trees.weight != 1) or "dart" in str(asked) for side in (trees.a, trees.b)
        )
        if reweighted or any(side.record.training.early_stopping for side in (recipes.start, recipes.goal)):
            return None
        rounds = 1 if "intercept" in trees.model else trees.first.round + 1 if trees.first else None
        return rounds if rounds and rounds < min(each["rounds"] for each in asked) else None


def compared(a: Run, b: Run) -> Pair:
    return Pair(Side.of_run(a), Side.of_run(b), tol=0)


def only_order_differs(pair: Pair) -> bool:
    """Columns in another order make another input order, even where they change nothing that is learnt."""
    trees = pair.trees
    if trees is None or trees.model != ["input order"] or trees.kind_by_tree.any():
        return False
    return pair.rows is None or pair.rows.verdict == "identical"
