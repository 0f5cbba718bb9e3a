"""The environments' results side by side: a row for each check and seed, a column for each environment."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrow import from_numpy, strings, to_numpy
from kit.diff.builds.environments import Build, Environment
from kit.diff.builds.reading import DETAILS, FAIL, NOT_RUN, PASS, SEED_BITS, Reader, Vocabulary, among, merged
from kit.numeric import Array
from kit.runs.outcomes import OUTCOMES
from kit.text import OPAQUE

# What differs between messages of one failure: the stack, paths, addresses and durations.
_INCIDENTAL = r'(?s)\n  File ".*|\S*[/\\]\S*|0x[0-9a-fA-F]+|[\d.]+ ?(ms|s|sec|seconds)\b'


class Results:
    """Each check's rows lie together, from `starts[check]` on."""

    def __init__(self, environments: Sequence[Environment], reader: Reader) -> None:
        self._reader = reader
        parts = [[reader.read(build.run, DETAILS) for build in each.standing] for each in environments]
        self.keys = reduce(merged, (part.keys for own in parts for part in own))
        vanished = [self._vanished(each) for each in environments]
        self.any_vanished = any(map(len, vanished))
        self.keys = reduce(merged, vanished, self.keys)
        shape = len(self.keys), len(environments)
        self.outcome = np.full(shape, NOT_RUN, np.int8, order="F")
        self.listed = np.zeros(shape, bool, order="F")  # false where a run does not even name the row
        self.details = {name: np.zeros(shape, np.int32, order="F") for name in DETAILS}
        for column, own in enumerate(parts):
            self.listed[np.searchsorted(self.keys, vanished[column]), column] = True
            while own:  # each part is freed once it is placed
                part = own.pop()
                rows = np.searchsorted(self.keys, part.keys)
                self.outcome[rows, column], self.listed[rows, column] = part.outcomes, True
                for name in DETAILS:
                    self.details[name][rows, column] = part.details[name]
        self._checks, self.starts = np.unique(self.keys >> SEED_BITS, return_index=True)
        self.names: list[str] = self._words("check", self._checks).to_pylist()

    def _vanished(self, environment: Environment) -> Array:
        """Checks, and seeds that failed, which have just gone from every environment. That mends nothing."""
        found, run_since, present = self.keys[:0], self.keys, self.keys >> SEED_BITS
        for build in environment.previous:
            before = self._reader.outcomes(build.run)
            failed = before.keys[(before.outcomes >= FAIL) & ~among(before.keys, run_since)]
            gone = before.checks[~among(before.checks, present) & ~among(before.checks, failed >> SEED_BITS)]
            found = merged(merged(found, failed), np.unique(gone) << SEED_BITS)
            run_since = merged(run_since, before.keys[before.outcomes != NOT_RUN])
        return found

    def opaque(self) -> Array:
        """The cells whose returned value could be seen into only in part."""
        marked = to_numpy(pc.starts_with(self._reader.vocabulary["digest"].words.slice(1), OPAQUE))
        return np.append(False, marked)[self.details["digest"]]

    def reasons(self) -> Array:
        """The same number for failures whose messages say the same."""
        said = pc.replace_substring_regex(self._reader.vocabulary["message"].words, _INCIDENTAL, "")
        return Vocabulary(pa.string()).numbers(said)[self.details["message"]] * (self.outcome >= FAIL)

    def rows(self, check: int) -> slice:
        return slice(self.starts[check], self.starts[check + 1] if check + 1 < len(self.starts) else None)

    def seeds(self, rows: Array) -> list[int | None]:
        return self._seeds(rows).to_pylist()

    def _seeds(self, rows: Array) -> pa.Array:
        return self._words("seed", self.keys[rows] % (1 << SEED_BITS))

    def _words(self, name: str, numbers: Array) -> pa.Array:
        return self._reader.vocabulary[name].words.take(from_numpy(numbers))

    def detail(self, name: str, row: int, column: int) -> Any:
        return self.word(name, self.details[name][row, column])

    def word(self, name: str, number: int) -> Any:
        return self._reader.vocabulary[name][number]

    def verdicts_of(self, build: Build, wanted: Array) -> Array:
        """For each check, whether another run failed it (FAIL), or passed one of the `wanted` rows (PASS)."""
        part = self._reader.outcomes(build.run)
        passed = among(self.keys, part.keys[part.outcomes == PASS]) & wanted
        failed = among(self._checks, part.checks[part.outcomes >= FAIL])
        return np.select([failed, np.logical_or.reduceat(passed, self.starts)], [FAIL, PASS], NOT_RUN)

    def to_table(self, environments: Sequence[str]) -> pa.Table:
        height, width = self.outcome.shape
        rows = np.tile(np.arange(height), width)

        def coded(dictionary: pa.Array, numbers: Array) -> pa.Array:
            return pa.DictionaryArray.from_arrays(from_numpy(numbers), dictionary)

        columns = {
            "check": coded(strings(self.names), np.searchsorted(self._checks, self.keys >> SEED_BITS)[rows]),
            "seed": self._seeds(rows),
            "environment": coded(strings(environments), np.repeat(np.arange(width), height)),
            "outcome": coded(strings(OUTCOMES), self.outcome.ravel("F")),
        }
        for name, numbers in self.details.items():
            columns[name] = self._words(name, numbers.ravel("F"))
        return pa.table(columns)
