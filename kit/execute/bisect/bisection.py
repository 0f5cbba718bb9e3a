"""The result of `reprokit bisect`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from kit.execute.bisect.search import Break, Search
from kit.runs.run import Run
from kit.text import listed


@dataclass(frozen=True, kw_only=True)
class Bisection:
    finding: str
    evidence: tuple[Run, Run]  # the runs whose comparison shows the finding
    skipped: dict[str, str]  # with the reason
    last_same: str | None = None  # None where there is no answer
    first_different: str | None = None
    untried: list[str] = field(default_factory=list)  # any of these may be the first to differ, instead
    subjects: list[str] = field(default_factory=list)  # of the commits on both sides of the break
    cost: int = 0  # in trainings or sweeps

    @property
    def answered(self) -> bool:
        return self.last_same is not None

    @classmethod
    def of(cls, found: Break, search: Search[Any], finding: str, evidence: tuple[Run, Run]) -> Bisection:
        line = search.line
        if found.untried:
            names = listed(map(line.name, found.untried))
            finding += f" The break is ambiguous: it may also be at {names}, which could not be tried."
        sides = (found.last_same, found.first_different) if found.first_different else ()
        return cls(
            finding=finding if sides else f"{finding} {line.blind_spot}".strip(),
            evidence=evidence,
            skipped=search.skipped,
            last_same=found.last_same,
            first_different=found.first_different,
            untried=found.untried,
            subjects=[f"{line.name(side)} {subject}" for side in sides if (subject := line.subject(side))],
        )
