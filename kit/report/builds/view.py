"""A build matrix as plain data, fit to be shown. The JSON is this data, and every other view reads it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from kit.diff.builds.environments import NAME_TAG, Build
from kit.diff.builds.history import timeline
from kit.diff.builds.matrix import STATES, BuildMatrix, Split
from kit.diff.builds.reading import FAIL, NOT_RUN, PASS
from kit.numeric import Array
from kit.report.builds import wording
from kit.report.builds.privacy import BuildPrivacy
from kit.runs.outcomes import OUTCOMES
from kit.text import shortened

SCHEMA = 1
MOST_SEEDS = 20
_MOST_MESSAGES = 3
_LABEL_FACTS = 3
_TIMELINE_ROWS, _TIMELINE_MOMENTS = 24, 12


class View:
    """Environments are numbered from 1, those that fail the most pressing check first."""

    def __init__(self, matrix: BuildMatrix, *, redact: bool) -> None:
        self.matrix, self.privacy = matrix, BuildPrivacy(matrix, redact=redact)
        self._results, self._builds = matrix.results, [each.latest for each in matrix.environments]
        lead = matrix.split(matrix.order[0])
        blamed = [factor.name for factor in lead.blame.factors] if lead else []
        tags = {key for build in self._builds for key in build.run.record.tags} - {"commit"}
        named = [key for key in matrix.factors if key in blamed or key in tags]
        facts = [key for key in matrix.factors if key not in (*named, "commit", "source")]
        named += facts[: max(_LABEL_FACTS - len(named), 0)]
        self.factors = sorted(named, key=lambda key: key not in blamed)
        suspects = set(lead.suspects if lead else ())
        self.columns = sorted(
            range(len(self._builds)),
            key=lambda at: (at not in suspects, [matrix.factors[key][at] or "" for key in self.factors]),
        )
        self._numbers = {column: number for number, column in enumerate(self.columns, 1)}

    @cached_property
    def sentence(self) -> str:
        hosts = dict.fromkeys(filter(None, map(self.privacy.machine, self._builds)))
        return wording.sentence(self.matrix, list(hosts))

    @cached_property
    def notes(self) -> list[str]:
        return list(wording.notes(self.matrix))

    @cached_property
    def environments(self) -> list[dict[str, Any]]:
        text = self.privacy.text
        found: list[dict[str, Any]] = []
        for number, column in enumerate(self.columns, 1):
            build = self._builds[column]
            values = {
                text(key): each[column] and text(str(each[column]))
                for key, each in self.matrix.factors.items()
            }
            pairs = [f"{key}={shortened(values[key] or '?', 30)}" for key in map(text, self.factors[:6])]
            label = text(build.run.record.tags.get(NAME_TAG, "")) or " ".join(pairs)
            found.append(
                {"number": number, "label": label, "host": self.privacy.machine(build), "factors": values}
                | self._point(build)
            )
        for key in ("host", "run"):  # as far as it takes to tell them apart
            repeated = Counter(each["label"] for each in found)
            for each in (each for each in found if repeated[each["label"]] > 1 or not each["label"]):
                each["label"] = f"{each['label']} {(each[key] or '').rpartition('/')[2]}".strip()
        return found

    def name(self, check: int) -> str:
        return self.privacy.check(self._results.names[check], check)

    def cells(self, check: int) -> list[str]:
        """The worst outcome in each environment, or `differs` where it passes with a rarer result."""
        cells = [OUTCOMES[outcome] for outcome in self.matrix.cells[check].tolist()]
        for at in self.matrix.odd(check) if self.matrix.has["differs"][check] else ():
            cells[at] = "differs" if cells[at] == "pass" else cells[at]
        return [cells[at] for at in self.columns]

    def check(self, check: int) -> dict[str, Any]:
        matrix, split = self.matrix, self.matrix.split(check)
        outcomes = self._results.outcome[self._results.rows(check)]
        partial, differing = (matrix.rows(check, rows) for rows in (matrix.fails_on_some, matrix.differs))
        failing = np.flatnonzero(matrix.cells[check] >= FAIL).tolist()
        unseeded = (
            self._results.seeds(self._results.starts[check : check + 1]) == [None] and len(outcomes) == 1
        )
        return {
            "check": self.name(check),
            "state": STATES[matrix.states[check]],
            "cells": self.cells(check),
            "seeds": 0 if unseeded else len(outcomes),
            "failures": (outcomes >= FAIL).sum(axis=0)[self.columns].tolist(),
            "failing": self._numbered(failing),
            "passing": self._numbered(np.flatnonzero(matrix.cells[check] == PASS)),
            "not_run": self._numbered(np.flatnonzero((outcomes == NOT_RUN).any(axis=0))),
            "opaque": bool(matrix.has["opaque"][check]),
            "seeds_failing_on_some": self._seeds(partial, self._sides),
            "seeds_differing": self._seeds(differing, self._results_of),
            "separation": split and self._separation(split, failing=bool(len(partial))),
            "onsets": self._onsets(check, failing),
            "messages": self._messages(check),
        }

    def document(self) -> dict[str, Any]:
        matrix = self.matrix
        return {
            "schema": SCHEMA,
            "kind": "check",
            "verdict": matrix.verdict,
            "passed": matrix.objection() is None,
            "sentence": self.sentence,
            "groups": self.groups,
            "counts": matrix.counts,
            "environments": self.environments,
            "checks": [self.check(check) for check in matrix.troubled],
            "notes": self.notes,
        }

    @property
    def groups(self) -> list[list[str]]:
        standing = [each.standing for each in self.matrix.environments]
        return [[self.privacy.run(b) for at in group for b in standing[at]] for group in self.matrix.groups]

    def timeline(self, check: int) -> dict[str, Any] | None:
        """Run by run, for the first and last environments: those that fail, and those that pass."""
        columns, half = self.columns, _TIMELINE_ROWS // 2
        columns = columns[:half] + columns[-half:] if len(columns) > _TIMELINE_ROWS else columns
        environments = [self.matrix.environments[column] for column in columns]
        if not any(each.earlier for each in environments):
            return None
        moments, found = timeline(environments, self._results, check, most=_TIMELINE_MOMENTS)
        return {
            "moments": [
                (day, commit and self.privacy.text(wording.commit(commit))) for day, commit in moments
            ],
            "rows": [
                (
                    self.environments[self._numbers[column] - 1],
                    [OUTCOMES[at] if at >= 0 else None for at in row],
                )
                for column, row in zip(columns, found.tolist(), strict=True)
            ],
        }

    def _numbered(self, columns: Iterable[int]) -> list[int]:
        return sorted(self._numbers[column] for column in columns)

    def _point(self, build: Build) -> dict[str, Any]:
        commit = build.commit and self.privacy.text(build.commit)
        return {
            "date": build.when.isoformat(timespec="seconds"),
            "commit": commit,
            "run": self.privacy.run(build),
        }

    def _seeds(self, rows: Array, describe: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
        first = rows[:MOST_SEEDS]
        seeds = self._results.seeds(first) if len(first) else []
        listed = [{"seed": seed} | describe(row) for row, seed in zip(first, seeds, strict=True)]
        return {"total": len(rows), "first": listed}

    def _sides(self, row: int) -> dict[str, Any]:
        sides = {"failing": self.matrix.failing, "passing": self.matrix.passing}
        return {name: self._numbered(np.flatnonzero(marks[row])) for name, marks in sides.items()}

    def _results_of(self, row: int) -> dict[str, Any]:
        def result(group: list[int]) -> dict[str, Any]:
            digest, error = (self._results.detail(name, row, group[0]) for name in ("digest", "error"))
            return {
                "outcome": OUTCOMES[self._results.outcome[row, group[0]]],
                "digest": digest,
                "error": error if error is None or math.isfinite(error) else str(error),
                "environments": self._numbered(group),
            }

        return {"results": [result(group) for group in self.matrix.alike(row)]}

    def _separation(self, split: Split, *, failing: bool) -> dict[str, Any]:
        text = self.privacy.text
        found = {
            "how": split.blame.how,
            "suspects": self._numbered(split.suspects),
            "others": self._numbered(split.others),
            "factors": [
                {
                    "name": text(each.name),
                    "suspects": [*map(text, each.suspects)],
                    "others": [*map(text, each.others)],
                }
                for each in split.blame.factors
            ],
            "code_paths": [(path := split.code_paths[at]) and text(path) for at in self.columns],
        }
        return found | {"finding": wording.blame(found, failing=failing)}

    def _onsets(self, check: int, failing: list[int]) -> list[dict[str, Any]]:
        """Environments that began to fail on one day and commit share an entry."""
        shared: dict[object, dict[str, Any]] = {}
        for column in sorted(failing, key=self._numbers.__getitem__):
            onset = self.matrix.onset(check, column)
            if (key := onset.key) not in shared:
                found = {
                    "began": self._point(onset.began),
                    "last_passed": onset.last_passed and self._point(onset.last_passed),
                    "changed": [self.privacy.text(name) for name in onset.changed],
                }
                shared[key] = found | {"finding": wording.onset(found), "environments": []}
            shared[key]["environments"].append(self._numbers[column])
        return sorted(shared.values(), key=lambda found: found["began"]["date"])

    def _messages(self, check: int) -> list[dict[str, Any]]:
        """The commonest, of the failures or else of the skips."""
        if self.privacy.redact:
            return []
        rows = self._results.rows(check)
        failing = self.matrix.failing[rows]
        numbers = self._results.details["message"][rows] * (
            failing if failing.any() else ~self.matrix.passing[rows]
        )
        return [
            {
                "message": self._results.word("message", number),
                "environments": self._numbered(np.flatnonzero((numbers == number).any(axis=0))),
            }
            for number, _ in Counter(numbers[numbers > 0].tolist()).most_common(_MOST_MESSAGES)
        ]
