"""One line of inquiry: from a run that this machine reproduces, to the other run's result."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kit import locations
from kit.diff.causes import Cause, CauseName, Confidence
from kit.diff.causes.advice import FIXES
from kit.diff.causes.factors import Factor, differing_factors
from kit.diff.causes.ranking import ranked_factors
from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.execute.explain.elsewhere import RemoteFinding, control_file, read_controls
from kit.execute.explain.recipes import Lever, Moved, Recipes, machine_of
from kit.execute.explain.search import smallest_set
from kit.execute.explain.trials import Bench, OutOfReach, Trials, only_order_differs
from kit.runs.run import Run
from kit.text import count, listed, printable

NOTHING: Moved = frozenset()
_MAY_BE_LACKING = ("device", "version", "build", "packages", "data", "code", "cluster")


@dataclass(repr=False)
class Explanation:
    answered: bool
    finding: str
    causes: list[Cause] = field(default_factory=list)
    cleared: list[str] = field(default_factory=list)  # factors shown not to matter
    untested: list[str] = field(default_factory=list)
    control: str | None = None  # the parameter file to run on the other machine
    trainings: int = 0
    reused: int = 0  # stored runs that stood in for a training

    def __repr__(self) -> str:
        lines = [self.finding, ""]
        for cause in self.causes:
            lines.append(f"{cause.cause} ({cause.confidence})")
            lines += [f"  {text}" for text in (cause.evidence, f"Fix: {cause.fix}") if text != self.finding]
        lists = {"Cleared": self.cleared, "Untested": self.untested}
        lines += [f"{title}: {', '.join(names)}" for title, names in lists.items() if names]
        lines.append(f"{count(self.trainings, 'training')}; {count(self.reused, 'stored run')} reused.")
        return printable("\n".join(lines))


class Inquiry:
    def __init__(self, pair: Pair, start: Run, goal: Run, bench: Bench, letters: str) -> None:
        """`letters` are what the user calls the start and the goal: AB, or BA."""
        self.pair, self.start, self.goal, self.bench, self.letters = pair, start, goal, bench, letters
        self.trials = trials = Trials(Recipes(start, goal), bench, order_counts=only_order_differs(pair))
        factors = ranked_factors(pair)
        self.levers = sorted(trials.recipes.levers, key=lambda lever: _rank(lever, factors))
        of_start, of_goal = machine_of(self.start), machine_of(self.goal)
        self.machine = [
            factor for factor in factors if {(factor.cause, factor.name)} <= of_start.keys() & of_goal.keys()
        ]
        self.fixed: set[str] = set()  # levers that cannot be moved here

    def names(self, *, but: Iterable[str] = ()) -> list[str]:
        levers = [lever.name for lever in self.levers if lever.key not in but]
        return levers + [factor.name for factor in self.machine]

    def reaches(self, moved: Moved) -> bool:
        return self._agrees_with_goal(moved, None)

    def gets_further(self, moved: Moved, than: Moved) -> bool:
        rounds = None
        with suppress(OutOfReach):
            rounds = self.trials.rounds_to_tell(self.trials.any(than))
        return self._agrees_with_goal(moved, rounds)

    def _agrees_with_goal(self, moved: Moved, rounds: int | None) -> bool:
        try:
            return self.trials.agree(self.trials.any(moved, rounds=rounds), self.goal, rounds=rounds)
        except OutOfReach:
            # A mixture of two sound recipes need not be sound. It is the whole that must be within reach.
            self.trials.any(self._movable, reuse=False)
            return False

    @property
    def _movable(self) -> Moved:
        return frozenset(lever.key for lever in self.levers) - self.fixed

    def pursue(self, again: Run) -> Explanation:
        """`again` is the start, reproduced."""
        rounds = self.trials.rounds_to_tell(again)
        with suppress(OutOfReach):
            if not self.trials.agree(again, self.trials.fresh(NOTHING, rounds=rounds), rounds=rounds):
                return self._does_not_repeat(f"{self.letters[0]}'s training", "here")
        needed = self._search()
        if needed is not None:
            found = f"gives {self.letters[1]}'s result exactly"
            return self._confirmed(
                needed, f"{self.letters[0]} is reproduced here", found, self.names(but=needed)
            )
        return self._beyond_this_machine()

    def _search(self) -> Moved | None:
        while suspects := [lever.key for lever in self.levers if lever.key not in self.fixed]:
            try:
                return smallest_set(suspects, self)
            except OutOfReach as trouble:
                blamed = self._immovable(trouble, suspects)
                self.bench.report(f"{listed(sorted(blamed))} cannot be changed here: {trouble}")
                self.fixed |= blamed
        return None

    def _immovable(self, trouble: OutOfReach, suspects: Sequence[str]) -> set[str]:
        keys = trouble.keys.intersection(suspects)
        settings_last = sorted(keys, key=lambda key: key not in _MAY_BE_LACKING)
        for key in settings_last if len(keys) > 1 else ():
            try:
                self.trials.any(frozenset([key]))
            except OutOfReach:
                return {key}
        return keys or set(suspects)

    def _beyond_this_machine(self) -> Explanation:
        movable, (start, goal) = self._movable, tuple(self.letters)
        harmless: Moved = NOTHING
        unrepeated: list[Factor] = []
        with suppress(OutOfReach):
            nearest = self.trials.any(movable)
            if movable and not self.trials.agree(nearest, self.trials.fresh(movable)):
                return self._does_not_repeat(f"Training with {goal}'s settings", "here")
            harmless = movable if self.trials.agree(nearest, self.start) else harmless
            unrepeated = differing_factors(Side.of_run(nearest), Side.of_run(self.goal))
        if not (self.fixed or self.machine) and unrepeated:
            names = [factor.name for factor in unrepeated]
            finding = (
                f"{start} is reproduced here, but {goal}'s recipe no longer gives its {listed(names)}: "
                f"a file that it reads has changed. Control run: restore that file, and repeat {goal}."
            )
            return Explanation(False, finding, self.pair.causes, untested=self.names() + names)
        if not (self.fixed or self.machine):
            finding = (
                f"{start} repeats here, but {goal}'s own settings on a like machine do not give "
                f"{goal}: its training does not always repeat, or something unrecorded changed."
            )
            cause = Cause("nondeterministic", "likely", finding, FIXES["nondeterministic"])
            return Explanation(True, finding, [cause], untested=self.names())
        if remote := read_controls(self.trials, [*self.bench.stored, *self.bench.trained]):
            return self._from_controls(remote)
        finding = f"{start} is reproduced here, but nothing that can be changed here gives {goal}."
        return self.unresolved(finding, harmless=harmless)

    def _from_controls(self, remote: RemoteFinding) -> Explanation:
        there = f"on {self.letters[1]}'s machine"
        if not remote.repeats:
            return self._does_not_repeat("One training", there)
        levers = [lever.name for lever in self.levers if lever.key not in remote.needed]
        found = f"gives {self.letters[1]}'s result exactly"
        machine = [factor.name for factor in self.machine]
        explanation = self._confirmed(remote.needed, f"The control runs {there} are in", found, levers)
        if remote.needed & self.fixed:
            (explanation.cleared if remote.start_reproduced else explanation.untested).extend(machine)
            return explanation
        # These levers were tried here and fell short, so the machine itself is needed.
        kinds = list(dict.fromkeys(factor.cause for factor in self.machine))
        for kind in kinds:
            factors = [factor for factor in self.machine if factor.cause == kind]
            evidence = (
                f"One recipe gives another result there than here. The machines differ: {listed(factors)}."
            )
            confidence: Confidence = "likely" if kind == kinds[0] else "possible"
            confidence = "confirmed" if len(kinds) == 1 else confidence
            explanation.causes.append(
                Cause(kind, confidence, evidence, FIXES[kind], tuple(f.name for f in factors))
            )
        explanation.finding += " The machine itself matters."
        explanation.untested = machine if len(machine) > 1 else []
        return explanation

    def _confirmed(self, needed: Moved, opening: str, outcome: str, cleared: list[str]) -> Explanation:
        levers = [lever for lever in self.levers if lever.key in needed]
        change = listed((lever.describe() for lever in levers), most=20) or "nothing else"
        together = ", and no part of that does" if len(levers) > 1 else ""
        finding = f"{opening}, and changing {change} {outcome}{together}."
        by_cause: dict[CauseName, list[Lever]] = {}
        for lever in levers:
            # A setting that leaves the trees as they are can only have changed how rows are scored.
            scoring = lever.cause == "parameters" and self.pair.trees and self.pair.trees.equal
            by_cause.setdefault("scoring" if scoring else lever.cause, []).append(lever)
        fixes = {cause.cause: cause.fix for cause in self.pair.causes if len(cause.factors) == 1}
        causes = [
            Cause(
                cause,
                "confirmed",
                finding,
                fixes.get(cause, FIXES[cause]),
                tuple(lever.name for lever in found),
            )
            for cause, found in by_cause.items()
        ]
        return Explanation(True, finding, causes, cleared)

    def _does_not_repeat(self, what: str, where: str) -> Explanation:
        finding = f"{what} gave two results {where}, with nothing changed."
        cause = Cause("nondeterministic", "confirmed", finding, FIXES["nondeterministic"])
        return Explanation(True, finding, [cause], untested=self.names())

    def unresolved(self, finding: str, *, harmless: Moved = NOTHING) -> Explanation:
        suspects = sorted((lever.key for lever in self.levers), key=lambda key: key not in self.fixed)
        name = f"control-{self.start.record.id}-{self.goal.record.id}.yaml"
        file = locations.join(self.bench.store, self.bench.experiment, name)
        locations.write_bytes(
            file, control_file(self.trials.recipes, suspects, self.bench.experiment).encode()
        )
        shown, host = locations.without_credentials(file), self.goal.record.environment.get("host.name")
        finding += f" Control run: on {self.letters[1]}'s machine ({host}), run `reprokit run {shown}` "
        finding += "into this store, then explain again, here or there."
        cleared = [lever for lever in self.levers if lever.key in harmless]
        open_causes = {lever.cause for lever in self.levers if lever.key not in harmless} | {
            f.cause for f in self.machine
        }
        causes = [cause for cause in self.pair.causes if cause.cause in open_causes or not cause.factors]
        return Explanation(
            False, finding, causes, [lever.name for lever in cleared], self.names(but=harmless), shown
        )


def _rank(lever: Lever, factors: Sequence[Factor]) -> int:
    """Where the diagnosis ranks the factor that this lever moves."""
    name = lever.key.removeprefix("params.")
    by_name = [rank for rank, factor in enumerate(factors) if factor.name == name]
    by_cause = [rank for rank, factor in enumerate(factors) if factor.cause == lever.cause]
    return (by_name or by_cause or [len(factors)])[0]
