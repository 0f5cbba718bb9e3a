"""`reprokit bisect`: the search, with trainings as what it observes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from kit import locations
from kit.diff.pair import Pair
from kit.diff.side import Side
from kit.engines.parameters import Parameters
from kit.execute.bisect.bisection import Bisection
from kit.execute.bisect.search import Line, Search
from kit.execute.bisect.setups import over_commits, over_releases
from kit.execute.evidence_runs import finished_runs
from kit.execute.matrix import Cell
from kit.execute.parameter_file import read_overrides
from kit.runs.run import Run


def bisect_training(
    file: locations.Location,
    *,
    packages: Sequence[str],
    span: str | None,
    until_stable: bool,
    overrides: Mapping[str, Any],
    store: locations.Location | None,
    report: Callable[[str], None],
) -> Bisection:
    given = read_overrides(overrides)
    setup = over_releases(file, given, packages) if span is None else over_commits(file, given, span)
    with setup as (line, parameters_of):
        trainer = _Trainer(line, parameters_of, store, report)
        found = _where_repeats_change(trainer) if until_stable else _where_result_changes(trainer)
    return replace(found, cost=trainer.trainings)


@dataclass
class _Trainer:
    line: Line
    parameters_of: Callable[[str], Parameters]
    store: locations.Location | None
    report: Callable[[str], None]
    trainings: int = 0

    def once(self, candidate: str) -> Run:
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
        return Bisection.of(found, search, finding, (runs[line.first], runs[line.last]))

    finding = f"The result changes between {line.name(same)} and {line.name(different)}."
    if _compared(runs[same], runs[different]).verdict == "identical":
        finding += " The trees do not change, but the scored rows do, so the predictions cannot be compared."
    for candidate in (same, different):
        # A result that two candidates gave has been repeated already. The search leaves a training over for
        # the one case in which the first result has not; the other side is checked if one is still left.
        spare = trainer.trainings < math.ceil(math.log2(line.size)) + 2
        shared = any(_agree(runs[candidate], runs[other]) for other in runs if other != candidate)
        if shared or not (spare or candidate == same):
            continue
        if _agree(runs[candidate], again := search.observe(candidate)):
            continue
        if candidate == same or _agree(runs[same], again):
            finding = (
                f"The training does not repeat: two runs of {line.name(candidate)} differ, so no break can "
                "be placed. Make it repeat, or find where repeats begin or cease to agree: --until stable."
            )
            return Bisection(finding=finding, skipped=search.skipped, evidence=(runs[candidate], again))
        finding += " Two runs of the latter differ from each other, too."
    return Bisection.of(found, search, finding, (runs[same], runs[different]))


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
        return Bisection.of(found, search, finding, repeats[line.last])
    finding = (
        f"Repeats {'cease' if stable else 'begin'} to agree between {line.name(found.last_same)} and "
        f"{line.name(found.first_different)}."
    )
    return Bisection.of(found, search, finding, repeats[found.first_different if stable else found.last_same])


def _compared(a: Run, b: Run) -> Pair:
    return Pair(Side.of_run(a), Side.of_run(b), tol=0)


def _agree(a: Run, b: Run) -> bool:
    """As `reprokit compare` exits: runs whose rows cannot be compared do not agree."""
    pair = _compared(a, b)
    return pair.verdict == "identical" and not pair.partial
