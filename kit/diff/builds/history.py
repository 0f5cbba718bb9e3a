"""When a check began to fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kit.diff.builds.environments import Build, Environment
from kit.diff.builds.reading import FAIL, NOT_RUN, PASS
from kit.diff.builds.results import Results
from kit.numeric import Array

Moment = tuple[str, str | None]  # a day and a commit


@dataclass(frozen=True)
class Onset:
    began: Build  # the first of the failures since the last pass
    last_passed: Build | None

    @cached_property
    def changed(self) -> list[str]:
        """What else changed with it, in an environment that has a name and so outlasts its set-up."""
        before, after = (self.last_passed or self.began).setup, self.began.setup
        return [key for key in before | after if before.get(key) != after.get(key)]

    @cached_property
    def key(self) -> object:
        """Equal for environments with one story."""
        return moment(self.began), self.last_passed and moment(self.last_passed), tuple(self.changed)


class Onsets:
    """One environment's history, read back only as far as its failures reach.

    An earlier run counts as a pass only if it passed a seed that fails now.
    """

    def __init__(self, environment: Environment, results: Results, column: int) -> None:
        self._builds = [environment.latest, *environment.earlier]
        failing = results.outcome[:, column] >= FAIL
        unsettled = np.logical_or.reduceat(failing, results.starts)
        self._onsets: dict[tuple[int, int], Onset] = {}
        self._began, self._passed = np.zeros((2, len(unsettled)), np.int32)
        for age, build in enumerate(environment.earlier, 1):
            if not unsettled.any():
                break
            found = results.verdicts_of(build, failing)
            self._began[unsettled & (found == FAIL)] = age
            self._passed[unsettled & (found == PASS)] = age
            unsettled &= found != PASS

    def of(self, check: int) -> Onset:
        began, passed = ages = self._began.item(check), self._passed.item(check)
        if ages not in self._onsets:
            self._onsets[ages] = Onset(self._builds[began], self._builds[passed] if passed else None)
        return self._onsets[ages]


def moment(build: Build) -> Moment:
    return build.when.date().isoformat(), build.commit


def timeline(
    environments: Sequence[Environment], results: Results, check: int, *, most: int
) -> tuple[list[Moment], Array]:
    """The latest moments, and the check's outcome at each in each environment: -1 where there is no run."""
    lines = [[*each.standing, *each.earlier] for each in environments]
    builds = sorted((b for line in lines for b in line), key=lambda b: (b.when, b.run.record.created))
    moments = list(dict.fromkeys(map(moment, reversed(builds))))[:most][::-1]
    found = np.full((len(lines), len(moments)), -1)
    everything = np.ones(len(results.keys), bool)
    for row, line in enumerate(lines):
        for build in (build for build in line if moment(build) in moments):
            cell = row, moments.index(moment(build))
            if found[cell] in (-1, NOT_RUN):
                found[cell] = results.verdicts_of(build, everything)[check]
    return moments, found
