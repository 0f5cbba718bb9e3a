"""`reprokit bisect` on a check: the search, with sweeps as what it observes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from kit import locations
from kit.errors import KitError
from kit.execute.bisect.bisection import Bisection
from kit.execute.bisect.commits import commits_of, repository_of
from kit.execute.bisect.imports import importing_from
from kit.execute.bisect.search import Break, Line, Releases, Search
from kit.execute.sweep.request import Request
from kit.execute.sweep.sweeping import run_sweep
from kit.runs.checks import CheckResult, each_result
from kit.runs.record import CHECKS_FILE
from kit.runs.run import Run
from kit.runs.store import default_store
from kit.text import OPAQUE, count

Setup = tuple[Line, Callable[[str], Request]]


@dataclass(frozen=True)
class Swept:
    run: Run
    results: dict[int | None, CheckResult]  # of the seeds that ran

    @property
    def failing(self) -> set[int | None]:
        return {seed for seed, result in self.results.items() if result.outcome != "pass"}

    @property
    def values(self) -> dict[int | None, object]:
        return {seed: (each.outcome, each.digest, repr(each.error)) for seed, each in self.results.items()}


def bisect_check(
    request: Request, *, packages: Sequence[str], span: str | None, report: Callable[[str], None]
) -> Bisection:
    request = replace(request, experiment=f"{request.experiment_name[:92]}-bisect", replays=0)
    with _over_releases(request, packages) if span is None else _over_commits(request, span) as setup:
        sweeper = _Sweeper(*setup, report)
        return replace(sweeper.find(), cost=sweeper.sweeps)


@dataclass
class _Sweeper:
    line: Line
    request_of: Callable[[str], Request]
    report: Callable[[str], None]
    sweeps: int = 0
    _ends: list[Swept] = field(default_factory=list)

    def find(self) -> Bisection:
        line = self.line
        search = Search(line, self._sweep, self._alike, report=self.report)
        found = search.run()
        if found.first_different is None:
            return self._no_break(found, search)
        sides = []
        for candidate in (found.last_same, found.first_different):
            sides.append(again := search.observe(candidate))
            if not self._alike(search.seen[candidate], again):
                return Bisection(
                    finding=f"The check does not repeat: two sweeps of {line.name(candidate)} differ, so no "
                    "break can be placed. `reprokit sweep` shows which seeds fail at random.",
                    skipped=search.skipped,
                    evidence=(search.seen[candidate].run, again.run),
                )
        before, after = sides
        change = "begins to fail" if after.failing & self._telling - before.failing else "ceases to fail"
        finding = (
            f"{f'The check {change}' if self._telling else 'The result changes'} between "
            f"{line.name(found.last_same)} and {line.name(found.first_different)}."
        )
        return Bisection.of(found, search, finding, (before.run, after.run))

    def _no_break(self, found: Break, search: Search[Swept]) -> Bisection:
        line, (first, last) = self.line, self._ends
        ends, evidence = f"{line.name(line.first)} and {line.name(line.last)}", (first.run, last.run)
        if first.failing == first.results.keys():
            finding = f"The check fails every seed at both {ends}, so there is no good end to start from."
        elif any((result.digest or "").startswith(OPAQUE) for result in first.results.values()):
            finding = (
                f"The check returns a value that the kit sees only in part, so {ends} cannot be called the "
                "same. Return numbers, text or arrays."
            )
        else:
            seeds = count(len(first.results), "seed")
            failing = f", and both fail {count(len(first.failing), 'seed')}" if first.failing else ""
            finding = f"{ends} give the same result on {seeds}{failing}: no break to find."
            return Bisection.of(found, search, finding, evidence)
        return Bisection(finding=finding, skipped=search.skipped, evidence=evidence)

    @property
    def _telling(self) -> set[int | None]:
        """The seeds that fail at one end only; those that newly fail, if there are any."""
        first, last = self._ends
        return last.failing - first.failing or first.failing - last.failing

    def _alike(self, a: Swept, b: Swept) -> bool:
        """Where failures tell the ends apart, a harmless change of a returned value is not the break."""
        if telling := self._telling:
            return a.failing & telling == b.failing & telling
        return a.values == b.values

    def _sweep(self, candidate: str) -> Swept:
        request = self.request_of(candidate)
        result = run_sweep(replace(request, tags={**request.tags, "candidate": candidate}))
        self.sweeps += 1
        # The result's path has lost any credentials that the store needs.
        place = str(result.path).split("/")[-2:]
        run = Run.open(locations.join(default_store(request.store), *place))
        rows = list(each_result(run.read(CHECKS_FILE)))
        swept = Swept(run, {row.seed: row for row in rows if row.outcome != "not_run"})
        if not swept.results:
            raise KitError(f"no seed ran: {rows[0].message}")
        if self._ends and (missing := self._ends[0].results.keys() ^ swept.results.keys()):
            raise KitError(f"{count(len(missing), 'seed')} ran only here or only at the first candidate")
        if len(self._ends) < 2:
            self._ends.append(swept)
        return swept


@contextmanager
def _over_releases(request: Request, specs: Sequence[str]) -> Iterator[Setup]:
    yield Releases(specs), lambda spec: replace(request, packages=spec)


@contextmanager
def _over_commits(request: Request, span: str) -> Iterator[Setup]:
    """The repository is that of the check's file or, failing that, of this folder."""
    check = request.check()
    here, file = Path(check.folder).resolve(), Path(check.file).resolve() if request.target else None
    home = (file and repository_of(file.parent)) or here
    with commits_of(home, span) as commits, importing_from(commits):
        # A check is often written after the fault, and then today's must serve for every commit.
        own = file and commits.ends_holding(file) < 2

        def as_of(commit: str) -> Request:
            commits.check_out(commit)
            commits.in_tree(here).mkdir(parents=True, exist_ok=True)
            if file and own:
                commits.copy_in(file)
            return replace(
                request,
                target=f"{commits.in_tree(file)}:{check.function}" if file else None,
                folder=commits.in_tree(here),
                tags={"commit": commit, "date": commits.date(commit)},
            )

        yield commits, as_of
