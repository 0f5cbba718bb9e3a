"""Counting trials as they come. Of a seed that passes, only its noted error is kept."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

from kit.checks.seeds.trial import Trial
from kit.errors import KitError
from kit.execute.sweep.protocol import Batch, Facts
from kit.execute.sweep.result import Failure, Group, Rate, SweepResult
from kit.runs.outcomes import Outcome
from kit.text import OPAQUE, listed

MOST_KINDS = 100  # of reasons and of code paths
_NUMBER = re.compile(r"(?<![A-Za-z\d_])(?:0x[0-9a-fA-F]+|[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_NUMBERS = re.compile(r"\[?\s*#(?:[\s,.\[\]]*#)+\s*\]?")
# Facts that grow as more libraries are loaded.
_GROWING = ("blas.", "openmp.")


def pattern(message: str) -> str:
    """A message's first line, with its numbers masked."""
    return _NUMBERS.sub(" # ", _NUMBER.sub("#", message.partition("\n")[0])).strip()


class Tally:
    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds = seeds
        self.done = self.resumed = 0
        self.failed: list[Trial] = []
        self.environment: dict[str, Any] = {}
        self.sources: dict[str, str] = {}
        self._waiting = bytearray(b"\1") * len(seeds)
        self._mixed: set[str] = set()
        self._reasons: Counter[str] = Counter()
        self._paths: Counter[str] = Counter()
        self._errors = array("d")
        self._results: set[tuple[object, ...]] = set()
        self._observed = 0

    def waiting(self) -> Iterator[int]:
        return compress(self.seeds, bytes(self._waiting))

    def add(self, batch: Batch) -> None:
        for facts in batch.facts:
            self._learn(facts)
        place = self.seeds.index if isinstance(self.seeds, range) else partial(bisect_left, self.seeds)
        self.done += len(batch.trials)
        for trial in batch.trials:
            self._waiting[place(trial.seed)] = 0
            if trial.outcome == "not_run":
                _count(self._reasons, str(trial.message))
                continue
            if trial.outcome != "pass":
                self.failed.append(trial)
            if trial.code_path is not None:
                _count(self._paths, trial.code_path)
            if trial.error is not None:
                self._errors.append(trial.error)
            if len(self._results) < 2:
                seen = trial.digest is not None and not trial.digest.startswith(OPAQUE)
                self._observed += seen or trial.error is not None
                self._results.add((trial.digest, trial.error, trial.code_path, trial.message))

    def result(self, check: str, replay: Callable[[int], str], *, failure_rate: float | None) -> SweepResult:
        from kit.checks.tolerance import (
            DEFAULT_RATES,
            error_spread,
        )  # late, as the trials need not wait for NumPy

        failed = sorted(self.failed, key=lambda trial: trial.seed)
        ran = self.done - self._reasons.total()
        varies = True if len(self._results) > 1 else False if self._observed > 1 else None
        # A seed that failed before it noted an error would fail at any tolerance.
        errors = self._errors + array("d", [float("inf") for trial in failed if trial.error is None])
        rates = DEFAULT_RATES if failure_rate is None else [failure_rate]
        notes = []
        if varies is False:
            notes.append(
                "The result never varies with the seed: unless the check is exact, it ignores its seed."
            )
        if varies is None and ran > 1 and not failed:
            notes.append("The check gives no result to compare, so nothing shows that it uses its seed.")
        if failure_rate is not None and not self._errors:
            notes.append(
                "No tolerance can be given, as no seed noted an error: use kit.checks, or its note_error."
            )
        if self._mixed:
            notes.append(f"The seeds ran with differing {listed(sorted(self._mixed))}, stored as unknown.")
        return SweepResult(
            check=check,
            total=len(self.seeds),
            passed=ran - len(failed),
            not_run=self._reasons.total(),
            failures=[
                Failure(t.seed, t.outcome, str(t.message), replay(t.seed), t.stack, t.code_path)
                for t in failed
            ],
            groups=_groups(failed),
            failure_rate=Rate.of(len(failed), ran) if ran else None,
            not_run_reasons=dict(self._reasons.most_common()),
            varies=varies,
            errors=error_spread(errors, rates=rates) if self._errors else None,
            code_paths=dict(self._paths.most_common()),
            resumed=self.resumed,
            notes=notes,
        )

    def _learn(self, facts: Facts) -> None:
        for file, digest in facts.sources.items():
            if self.sources.setdefault(file, digest) != digest:
                raise KitError(f"{file} changed during the sweep, or differs between workers: start again")
        richer = len(facts.environment) >= len(self.environment)
        for key, value in facts.environment.items():
            known = self.environment.setdefault(key, value)
            if key.startswith(_GROWING):
                self.environment[key] = value if richer else known
            elif known != value:
                self._mixed.add(key)
        self.environment |= dict.fromkeys(self._mixed)


def _count(counter: Counter[str], kind: str) -> None:
    counter[kind if kind in counter or len(counter) < MOST_KINDS else "others"] += 1


def _groups(failed: list[Trial]) -> list[Group]:
    seeds: dict[tuple[Outcome, str], list[int]] = defaultdict(list)
    for trial in failed:
        seeds[trial.outcome, pattern(str(trial.message))].append(trial.seed)
    return sorted((Group(*key, each) for key, each in seeds.items()), key=lambda group: -len(group.seeds))
