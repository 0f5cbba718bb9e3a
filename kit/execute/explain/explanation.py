"""The result of `kit.explain`."""

from __future__ import annotations

from dataclasses import dataclass, field

from kit.diff.causes import Cause, Confidence
from kit.diff.causes.advice import FIXES
from kit.text import count, printable


@dataclass(repr=False)
class Explanation:
    answered: bool
    finding: str
    causes: list[Cause] = field(default_factory=list)
    cleared: list[str] = field(default_factory=list)  # the other run's result came without changing them
    untested: list[str] = field(default_factory=list)  # neither confirmed nor cleared
    control: str | None = None  # the parameter file to run on the other machine
    trainings: int = 0
    reused: int = 0  # stored runs that stood in for a training

    @classmethod
    def by_chance(cls, finding: str, confidence: Confidence, untested: list[str]) -> Explanation:
        cause = Cause("nondeterministic", confidence, finding, FIXES["nondeterministic"])
        return cls(True, finding, [cause], untested=untested)

    def __repr__(self) -> str:
        lines = [self.finding, ""]
        for cause in self.causes:
            lines.append(f"{cause.cause} ({cause.confidence})")
            lines += [f"  {text}" for text in (cause.evidence, f"Fix: {cause.fix}") if text != self.finding]
        lists = {"Cleared": self.cleared, "Untested": self.untested}
        lines += [f"{title}: {', '.join(names)}" for title, names in lists.items() if names]
        lines.append(f"{count(self.trainings, 'training')}; {count(self.reused, 'stored run')} reused.")
        return printable("\n".join(lines))
