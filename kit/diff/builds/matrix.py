"""Checks by environments: what fails, what differs and what did not run."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, get_args

import numpy as np

from kit.diff.builds.blame import CODE_PATH, Blame, blame
from kit.diff.builds.environments import environments_of, factor_table
from kit.diff.builds.history import Onset, Onsets
from kit.diff.builds.reading import FAIL, NOT_RUN, PASS, Reader
from kit.diff.builds.results import Results
from kit.diff.side import Side
from kit.diff.verdict import Verdict
from kit.errors import KitError
from kit.numeric import Array

# From the most pressing. A check is in the first state that applies.
State = Literal["fails_on_some", "differs", "fails_everywhere", "not_run", "opaque", "passes"]
STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True)
class Split:
    """The environments in which a check fails or gives a rarer result, against the others."""

    suspects: list[int]
    others: list[int]
    code_paths: list[str | None]  # for each environment, on the seeds in question
    blame: Blame


class BuildMatrix:
    def __init__(self, sides: Sequence[Side], *, each_run: bool) -> None:
        self.sides = list(sides)
        for side in sides:
            if side.record is None or side.record.kind != "check":
                raise KitError(f"{side.name} is no run of checks, and others are: compare each kind apart")
        reader = Reader()
        found = environments_of([side.run for side in sides if side.run], reader, each_run=each_run)
        self.environments, self.factors = found, factor_table(found)
        self.results = results = Results(found, reader)
        self._onsets = cache(lambda column: Onsets(found[column], results, column))
        self._blame = cache(self._blamed)

        self.passing, self.failing = results.outcome == PASS, results.outcome >= FAIL
        details, opaque = results.details, results.opaque()
        self._values: list[Array] = [results.outcome, details["digest"], details["error"], results.reasons()]
        # By row:
        self.fails_on_some = self.failing.any(axis=1) & self.passing.any(axis=1)
        self.differs = np.logical_or.reduce(
            [self._varies(values, among) for values in self._values for among in (self.passing, self.failing)]
        )
        # By check:
        self.cells = np.maximum.reduceat(results.outcome, results.starts)
        not_run = results.outcome == NOT_RUN
        marks = {  # in the order of STATES
            "fails_on_some": self.fails_on_some,
            "differs": self.differs,
            "fails": self.failing.any(axis=1),
            "not_run": not_run.any(axis=1),
            "opaque": opaque.any(axis=1),
        }
        self.has = {name: np.logical_or.reduceat(rows, results.starts) for name, rows in marks.items()}
        self.states = np.select(list(self.has.values()), range(len(marks)), len(marks))
        self.counts = dict(zip(STATES, np.bincount(self.states, minlength=len(STATES)).tolist(), strict=True))
        self.groups = self._group(partial=((not_run & results.listed) | opaque).any(axis=0))
        self.verdict: Verdict = "different" if self.groups[1:] else "identical"

    @staticmethod
    def _varies(numbers: Array, among: Array) -> Array:
        highest = numbers.max(axis=1, where=among, initial=0)
        return (among & (numbers != highest[:, None])).any(axis=1)

    def _group(self, *, partial: Array) -> list[list[int]]:
        """An environment of which not all is known is identical to no other."""
        groups: dict[object, list[int]] = {}
        for column in range(len(self.environments)):
            signature = hashlib.sha256(b"".join(each[:, column].tobytes() for each in self._values)).digest()
            groups.setdefault(column if partial[column] else signature, []).append(column)
        return list(groups.values())

    def objection(self, *, accept_partial: bool = False) -> str | None:
        """Why the matrix does not pass, or None if it does."""
        if self.failing.any():
            return "checks fail"
        if self.differs.any():
            return "results differ"
        if not (self.passing.sum(axis=1) > 1).any():
            return "no check ran in two environments"
        if self.has["not_run"].any() and not accept_partial:
            return "some checks did not run everywhere (--accept partial lets that pass)"
        if self.has["opaque"].any() and not accept_partial:
            return "some returned values could be compared only in part (--accept partial lets that pass)"
        return None

    @cached_property
    def order(self) -> list[int]:
        """The checks, the most pressing first."""
        return np.lexsort((-(self.cells >= FAIL).sum(axis=1), self.states)).tolist()

    @cached_property
    def troubled(self) -> list[int]:
        return self.order[: len(self.order) - self.counts["passes"]]

    def rows(self, check: int, marked: Array) -> Array:
        own = self.results.rows(check)
        return own.start + np.flatnonzero(marked[own])

    def onset(self, check: int, column: int) -> Onset:
        return self._onsets(column).of(check)

    def alike(self, row: int) -> list[list[int]]:
        """The environments that ran a row, grouped by its result, the largest group first."""
        results = self.results
        groups: dict[object, list[int]] = {}
        for column in np.flatnonzero(results.outcome[row] != NOT_RUN).tolist():
            groups.setdefault(tuple(each[row, column] for each in self._values), []).append(column)
        return sorted(groups.values(), key=len, reverse=True)

    def odd(self, check: int) -> list[int]:
        """The environments that pass some seed with another result than a member of the largest group."""
        rows = self.rows(check, self.differs)
        usual = self.alike(rows[0])[0][:1]
        values = [each[rows] for each in self._values]
        unlike = np.logical_or.reduce([each != each[:, usual] for each in values])
        return np.flatnonzero(
            (unlike & self.passing[rows] & self.passing[rows][:, usual]).any(axis=0)
        ).tolist()

    def split(self, check: int) -> Split | None:
        state = STATES[self.states[check]]
        if state == "fails_on_some":
            rows = self.rows(check, self.fails_on_some)
            failing, passing = self.failing[rows], self.passing[rows]
            if not (passing.any(axis=0) & ~failing.any(axis=0)).any():
                # Every environment fails some seed: take the seeds that share the commonest pattern.
                patterns = [row.tobytes() for row in failing]
                commonest = Counter(patterns).most_common(1)[0][0]
                rows = rows[[pattern == commonest for pattern in patterns]]
                failing, passing = self.failing[rows], self.passing[rows]
            suspects = np.flatnonzero(failing.any(axis=0)).tolist()
            others = np.flatnonzero(passing.any(axis=0) & ~failing.any(axis=0)).tolist()
        elif state == "differs":
            rows = self.rows(check, self.differs)[:1]
            others, *rarer = self.alike(rows[0])
            suspects = sorted(column for group in rarer for column in group)
        else:
            return None
        paths = self._code_paths(rows)
        return Split(suspects, others, paths, self._blame(tuple(suspects), tuple(others), tuple(paths)))

    def _code_paths(self, rows: Array) -> list[str | None]:
        """Where an environment fails some of the rows, the paths of those."""
        numbers = self.results.details["code_path"][rows]
        if not numbers.any():
            return [None] * len(self.environments)
        failing = self.failing[rows]
        numbers = numbers * (failing | ~failing.any(axis=0))
        return [
            ", ".join(sorted(self.results.word("code_path", each) for each in set(own.tolist()) - {0}))
            or None
            for own in numbers.T
        ]

    def _blamed(self, suspects: Sequence[int], others: Sequence[int], paths: Sequence[str | None]) -> Blame:
        # Where a check names its path in one environment, one that names none did not take that path.
        taken = {CODE_PATH: [path or "(none noted)" for path in paths]} if any(paths) else {}
        return blame(self.factors | taken, suspects, others)
