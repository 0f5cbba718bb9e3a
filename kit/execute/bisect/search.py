"""Where, along a line of candidates, an observation stops being like the first. It knows of no training."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from kit.errors import KitError

Seen = TypeVar("Seen")
Probe = Callable[[str], bool | None]  # whether a candidate is like the first; None if it cannot be tried


@dataclass(frozen=True)
class Break:
    last_same: str
    first_different: str | None  # None where the ends are alike
    untried: list[str] = field(default_factory=list)  # lie between the two, so any of them may be the first


class Line(Protocol):
    first: str
    last: str
    size: int  # with both ends
    blind_spot: str  # how the ends may agree although they should not

    def name(self, candidate: str) -> str:
        """Short enough for a sentence."""

    def subject(self, candidate: str) -> str | None:
        """What its author says of it."""

    def narrow(self, probe: Probe) -> Break:
        """Given ends that differ. A break straight after the first takes floor(log2(size - 1)) probes."""


class Releases:
    blind_spot = ""

    def __init__(self, candidates: Sequence[str]) -> None:
        if not all(map(str.strip, candidates)):
            raise KitError("--packages takes requirements such as xgboost-cpu==3.2.0, and one is empty")
        if len(candidates) < 2 or len(set(candidates)) < len(candidates):
            raise KitError("bisect needs two or more candidates, in order, and each only once")
        self._candidates = list(candidates)
        self.first, self.last, self.size = candidates[0], candidates[-1], len(candidates)

    def name(self, candidate: str) -> str:
        return candidate

    def subject(self, candidate: str) -> None:
        return None

    def narrow(self, probe: Probe) -> Break:
        left = self._candidates.copy()
        while len(left) > 2:
            middle = (len(left) - 1) // 2
            same = probe(left[middle])
            if same is None:
                del left[middle]
            else:
                left = left[middle:] if same else left[: middle + 1]
        start, end = map(self._candidates.index, left)
        return Break(left[0], left[1], self._candidates[start + 1 : end])


class Search(Generic[Seen]):
    """`observe` raises KitError for a candidate that cannot be tried. `run` observes each just once."""

    def __init__(
        self,
        line: Line,
        observe: Callable[[str], Seen],
        alike: Callable[[Seen, Seen], bool],
        *,
        report: Callable[[str], None],
    ) -> None:
        self.line, self._observe, self._alike, self._report = line, observe, alike, report
        self.seen: dict[str, Seen] = {}
        self.skipped: dict[str, str] = {}  # with the reason

    def observe(self, candidate: str) -> Seen:
        self._report(f"Trying {self.line.name(candidate)}")
        return self._observe(candidate)

    def run(self) -> Break:
        line = self.line
        for end in (line.first, line.last):
            try:
                self.seen[end] = self.observe(end)
            except KitError as error:
                raise KitError(
                    f"bisect needs both ends, and {line.name(end)} will not run: {error}"
                ) from None
        return Break(line.last, None) if self._probe(line.last) else line.narrow(self._probe)

    def _probe(self, candidate: str) -> bool | None:
        if candidate not in self.seen and candidate not in self.skipped:
            try:
                self.seen[candidate] = self.observe(candidate)
            except KitError as error:
                self.skipped[candidate] = str(error)
                self._report("    skipped")
        if candidate in self.skipped:
            return None
        same = self._alike(self.seen[self.line.first], self.seen[candidate])
        self._report(f"    {'same as' if same else 'different from'} the first")
        return same
