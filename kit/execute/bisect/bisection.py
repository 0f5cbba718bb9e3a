"""`reprokit bisect`: the search, with trainings as what it observes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from kit import locations
from kit.diff.gate import Gate
from kit.diff.side import Side
from kit.diff.study import Study
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.execute.bisect.search import Break, Line, Search
from kit.execute.bisect.setups import over_commits, over_releases
from kit.execute.evidence_runs import finished_runs
from kit.execute.matrix import Cell
from kit.execute.parameter_file import read_overrides
from kit.runs.run import Run
from kit.text import listed


@dataclass(frozen=True, kw_only=True)
class Bisection:
    answered: bool = True
    finding: str
    last_same: str | None = None
    first_different: str | None = None
    untried: list[str] = field(default_factory=list)  # any of these may be the first to differ, instead
    skipped: dict[str, str] = field(default_factory=dict)  # with the reason
    trainings: int = 0
    evidence: tuple[Run, Run]  # the runs whose comparison shows the finding


def bisect(
    file: locations.Location,
    *,
    packages: Sequence[str] = (),
    git: str | None = None,
    until_stable: bool = False,
    overrides: Mapping[str, Any] | None = None,
    store: locations.Location | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Bisection:
    if bool(packages) == (git is not None):
        raise KitError("bisect needs either --packages SPEC... or --git GOOD..BAD")
    given = read_overrides(overrides or {})
    setup = over_releases(file, given, packages) if git is None else over_commits(file, given, git)
    with setup as (line, parameters_of):
        trainer = _Trainer(line, parameters_of, store, report)
        found = _where_repeats_change(trainer) if until_stable else _where_result_changes(trainer)
    return replace(found, trainings=trainer.trainings)


@dataclass
class _Trainer:
    line: Line
    parameters_of: Callable[[str], Parameters]
    store: locations.Location | None
    report: Callable[[str], None]
    trainings: int = 0

    def once(self, candidate: str) -> Run:
        self.report(f"Trying {self.line.name(candidate)}")
        asked = self.parameters_of(candidate)
        asked = msgspec.structs.replace(asked, repeats=1, tags=asked.tags | {"candidate": candidate})
        (run,) = finished_runs([Cell({}, asked)], purpose="bisect", store=self.store, started=self._count)
        return run

    def repeated(self, candidate: str) -> tuple[Run, Run]:
        """The first run, and the first that disagrees with it or else the last."""
        first = self.once(candidate)
        for _ in range(max(self.parameters_of(candidate).repeats, 2) - 1):
            if not _agree(first, again := self.once(candidate)):
                break
        return first, again

    def _count(self, label: str) -> None:
        self.trainings += 1


def _where_result_changes(trainer: _Trainer) -> Bisection:
    line = trainer.line
    search = Search(line, trainer.once, _agree, report=trainer.report)
    found, runs = search.run(), search.seen
    same, different = found.last_same, found.first_different
    if different is None:
        finding = (
            f"{line.name(line.first)} and {line.name(line.last)} give the same result: no break to find."
        )
        return answer(found, search, line, finding, (runs[line.first], runs[line.last]))

    finding = f"The result changes between {line.name(same)} and {line.name(different)}."
    for candidate in (same, different):
        # A result that two candidates gave has been repeated already. The search leaves a training over for
        # the one case in which the first result has not; the other side is checked if one is still left.
        spare = trainer.trainings < math.ceil(math.log2(line.size)) + 2
        shared = any(_agree(runs[candidate], runs[other]) for other in runs if other != candidate)
        if shared or not (spare or candidate == same):
            continue
        if _agree(runs[candidate], again := trainer.once(candidate)):
            continue
        if candidate == same or _agree(runs[same], again):
            finding = (
                f"The training does not repeat: two runs of {line.name(candidate)} differ, so no break can "
                "be placed. Make it repeat, or find where repeats begin or cease to agree: --until stable."
            )
            return Bisection(
                answered=False, finding=finding, skipped=search.skipped, evidence=(runs[candidate], again)
            )
        finding += " Two runs of the latter differ from each other, too."
    return answer(found, search, line, finding, (runs[same], runs[different]))


def _where_repeats_change(trainer: _Trainer) -> Bisection:
    line = trainer.line
    search = Search(line, trainer.repeated, lambda a, b: _agree(*a) == _agree(*b), report=trainer.report)
    found, repeats = search.run(), search.seen
    stable = _agree(*repeats[line.first])
    if found.first_different is None:
        finding = (
            f"Repeats {'agree' if stable else 'disagree'} at both {line.name(line.first)} and "
            f"{line.name(line.last)}: no break to find."
        )
        return answer(found, search, line, finding, repeats[line.last])
    finding = (
        f"Repeats {'cease' if stable else 'begin'} to agree between {line.name(found.last_same)} and "
        f"{line.name(found.first_different)}."
    )
    return answer(found, search, line, finding, repeats[found.first_different if stable else found.last_same])


def answer(
    found: Break, search: Search[Any], line: Line, finding: str, evidence: tuple[Run, Run]
) -> Bisection:
    if found.untried:
        names = listed(map(line.name, found.untried))
        finding += f" The break is ambiguous: it may also be at {names}, which could not be tried."
    return Bisection(
        finding=finding,
        last_same=found.last_same,
        first_different=found.first_different,
        untried=found.untried,
        skipped=search.skipped,
        evidence=evidence,
    )


def _agree(a: Run, b: Run) -> bool:
    """As `reprokit compare` exits: runs whose rows cannot be compared do not agree."""
    return Gate().objection(Study([Side.of_run(a), Side.of_run(b)], tol=0)) is None
