"""One line of inquiry: from a run that this machine reproduces, to the other run's result."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress

from kit import locations
from kit.diff.causes import Cause, CauseName, Confidence, advice
from kit.diff.causes.factors import Factor, differing_factors
from kit.diff.causes.ranking import ranked_factors
from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.execute.explain.elsewhere import RemoteFinding, control_file, read_controls
from kit.execute.explain.explanation import Explanation
from kit.execute.explain.recipes import NOTHING, Lever, Moved, Recipes, machine_of
from kit.execute.explain.search import smallest_set
from kit.execute.explain.trials import OutOfReach, Trials, TrialStore
from kit.runs.run import Run
from kit.text import listed

_MAY_BE_LACKING = ("device", "version", "build", "packages", "data", "code", "cluster")


class Inquiry:
    def __init__(self, pair: Pair, start: Run, goal: Run, store: TrialStore, names: str) -> None:
        """`names` are what the user calls the start and the goal: AB, or BA."""
        self.pair, self.start, self.goal, self._store = pair, start, goal, store
        self.start_name, self.goal_name = tuple(names)
        self.trials = Trials(Recipes(start, goal), store, pair)
        self._factors = ranked_factors(pair)
        self.levers = sorted(self.trials.recipes.levers, key=self._rank)
        of_machines = machine_of(start).keys() & machine_of(goal).keys()
        self._machine = [factor for factor in self._factors if (factor.cause, factor.name) in of_machines]
        self._fixed: set[str] = set()  # levers that cannot be moved here

    def _rank(self, lever: Lever) -> int:
        """Where the diagnosis ranks the factor that this lever moves."""
        by_name = [rank for rank, factor in enumerate(self._factors) if self._moves(lever, factor)]
        by_cause = [rank for rank, factor in enumerate(self._factors) if factor.cause == lever.cause]
        return (by_name or by_cause or [len(self._factors)])[0]

    def _moves(self, lever: Lever, factor: Factor) -> bool:
        name = self.start.record.engine if lever.key == "version" else lever.key.removeprefix("params.")
        return factor.name == name or factor.cause == lever.cause == "cluster"

    def names(self, *, but: Collection[str] = (), machine: bool = True) -> list[str]:
        levers = [lever.name for lever in self.levers if lever.key not in but]
        return levers + [factor.name for factor in self._machine if machine]

    def pursue(self, again: Run) -> Explanation:
        """`again` is the start, reproduced."""
        trials, rounds = self.trials, self.trials.rounds_to_tell(again)
        with suppress(OutOfReach):
            if trials.same(again, trials.fresh(NOTHING, rounds=rounds), rounds=rounds) is False:
                return self._does_not_repeat(f"{self.start_name}'s training gave two results here")
        needed = self._search()
        if needed is None:
            return self._beyond_this_machine()
        # A training with few outcomes can meet both results by luck. Stored repeats would show that.
        known = trials.by_position()
        if any(trials.show_chance(known[end]) for end in {NOTHING, needed, self._all} & known.keys()):
            return self._does_not_repeat("Stored repeats of one training gave two results")
        return self._confirmed(needed, f"{self.start_name} is reproduced here", self.names(but=needed))

    @property
    def _all(self) -> Moved:
        return frozenset(lever.key for lever in self.levers)

    def _search(self) -> Moved | None:
        while suspects := [lever.key for lever in self.levers if lever.key not in self._fixed]:
            try:
                return smallest_set(suspects, self)
            except OutOfReach as trouble:
                blamed = self._immovable(trouble.keys.intersection(suspects)) or set(suspects)
                self._store.report(f"{listed(sorted(blamed))} cannot be changed here: {trouble}")
                self._fixed |= blamed
        return None

    def reaches(self, moved: Moved) -> bool:
        return self._follows_goal(moved, None)

    def gets_further(self, moved: Moved, than: Moved) -> bool:
        rounds = None
        with suppress(OutOfReach):
            rounds = self.trials.rounds_to_tell(self.trials.find_or_train(than))
        return self._follows_goal(moved, rounds)

    def _follows_goal(self, moved: Moved, rounds: int | None) -> bool:
        try:
            trial = self.trials.find_or_train(moved, rounds=rounds)
        except OutOfReach:
            # A mixture of two sound recipes need not be sound. It is the whole that must be within reach.
            self.trials.find_or_train(self._all - self._fixed, reuse=False)
            return False
        return bool(self.trials.same(trial, self.goal, rounds=rounds))

    def _immovable(self, keys: set[str]) -> set[str]:
        """Of levers that failed together, the first that fails alone. Else all of them."""
        settings_last = sorted(keys, key=lambda key: (key not in _MAY_BE_LACKING, key))
        for key in settings_last if len(keys) > 1 else ():
            try:
                self.trials.find_or_train(frozenset([key]))
            except OutOfReach:
                return {key}
        return keys

    def _beyond_this_machine(self) -> Explanation:
        trials, start, goal = self.trials, self.start_name, self.goal_name
        movable, idle = self._all - self._fixed, NOTHING
        changed_since: list[str] = []
        with suppress(OutOfReach):
            nearest = trials.find_or_train(movable)
            if movable and trials.same(nearest, trials.fresh(movable)) is False:
                return self._does_not_repeat(f"Training with {goal}'s settings gave two results here")
            idle = movable if trials.same(nearest, self.start) else NOTHING
            changed_since = [each.name for each in differing_factors(*map(Side.of_run, (nearest, self.goal)))]
        if self._fixed or self._machine:
            if remote := read_controls(trials):
                return self._from_controls(remote)
            finding = f"{start} is reproduced here, but nothing that can be changed here gives {goal}."
            return self.ask_for_controls(finding, idle=idle)
        if changed_since:
            finding = (
                f"{start} is reproduced here, but {goal}'s recipe no longer gives its "
                f"{listed(changed_since)}: a file that it reads has changed. "
                f"Control run: restore that file, and repeat {goal}."
            )
            return Explanation(False, finding, self.pair.causes, untested=self.names() + changed_since)
        finding = (
            f"{start} repeats here, but {goal}'s own settings on a like machine do not give {goal}: "
            "its training does not always repeat, or something unrecorded changed."
        )
        return Explanation.by_chance(finding, "likely", self.names())

    def _from_controls(self, remote: RemoteFinding) -> Explanation:
        there = f"on {self.goal_name}'s machine"
        if not remote.repeats:
            return self._does_not_repeat(f"One training gave two results {there}")
        cleared = self.names(but=remote.needed, machine=False)
        explanation = self._confirmed(remote.needed, f"The control runs {there} are in", cleared)
        machine = [factor.name for factor in self._machine]
        if remote.needed & self._fixed:
            (explanation.cleared if remote.start_reproduced else explanation.untested).extend(machine)
        else:
            # Every lever that it took there was moved here too, and fell short.
            explanation.finding += " The machine itself matters."
            explanation.causes += self._machine_causes()
            explanation.untested = machine if len(machine) > 1 else []
        return explanation

    def _machine_causes(self) -> list[Cause]:
        """The machine was changed as a whole, so one kind is confirmed only if it is the only kind."""
        evidence = "One recipe gives another result there than here."
        kinds = list(dict.fromkeys(factor.cause for factor in self._machine))
        causes = []
        for kind in kinds:
            factors = [factor for factor in self._machine if factor.cause == kind]
            confidence: Confidence = "likely" if kind == kinds[0] else "possible"
            causes.append(
                Cause(
                    kind,
                    "confirmed" if len(kinds) == 1 else confidence,
                    f"{evidence} The machines differ: {listed(factors)}.",
                    advice.FIXES[kind],
                    tuple(factor.name for factor in factors),
                )
            )
        return causes or [Cause("build", "possible", evidence, advice.FIXES["build"])]

    def _confirmed(self, needed: Moved, opening: str, cleared: list[str]) -> Explanation:
        levers = [lever for lever in self.levers if lever.key in needed]
        change = listed((lever.describe() for lever in levers), most=20) or "nothing else"
        together = ", and each of those is needed" if len(levers) > 1 else ""
        finding = f"{opening}, and changing {change} gives {self.goal_name}'s result exactly{together}."
        by_cause: dict[CauseName, list[Lever]] = {}
        for lever in levers:
            # A setting that leaves the trees as they are can only have changed how rows are scored.
            scoring = lever.cause == "parameters" and self.pair.trees and self.pair.trees.equal
            by_cause.setdefault("scoring" if scoring else lever.cause, []).append(lever)
        causes = [
            Cause(cause, "confirmed", finding, self._fix(cause, found), tuple(lever.name for lever in found))
            for cause, found in by_cause.items()
        ]
        return Explanation(True, finding, causes, cleared)

    def _fix(self, cause: CauseName, levers: Sequence[Lever]) -> str:
        moved = [factor for factor in self._factors if any(self._moves(lever, factor) for lever in levers)]
        return advice.fix(cause, moved, [side.record for side in (self.pair.a, self.pair.b) if side.record])

    def _does_not_repeat(self, finding: str) -> Explanation:
        return Explanation.by_chance(f"{finding}, with nothing changed.", "confirmed", self.names())

    def ask_for_controls(self, finding: str, *, idle: Moved = NOTHING) -> Explanation:
        """`idle` levers change nothing here. They are not cleared, as they may on the other machine."""
        store = self._store
        suspects = sorted((lever.key for lever in self.levers), key=lambda key: key not in self._fixed)
        name = f"control-{self.start.record.id}-{self.goal.record.id}.yaml"
        file = locations.join(store.location, store.experiment, name)
        locations.write_bytes(file, control_file(self.trials.recipes, suspects, store.experiment).encode())
        shown, host = locations.without_credentials(file), self.goal.record.environment.get("host.name")
        if idle:
            names = listed(self.names(but=self._all - idle, machine=False))
            finding += f" Changing {names} makes no difference here, but might there."
        finding += (
            f" Control run: on {self.goal_name}'s machine ({host}), run `reprokit run {shown}` into this "
            "store, then explain again, here or there."
        )
        open_causes = {lever.cause for lever in self.levers if lever.key not in idle}
        open_causes |= {factor.cause for factor in self._machine}
        causes = [cause for cause in self.pair.causes if cause.cause in open_causes or not cause.factors]
        return Explanation(False, finding, causes, untested=self.names(), control=shown)
