"""Stored results as arrays of small numbers: a row for each check and seed, a column for each environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrow import from_numpy, strings, to_numpy
from kit.diff.builds.environments import Build, Environment
from kit.errors import KitError
from kit.numeric import Array
from kit.runs.checks import SCHEMA
from kit.runs.outcomes import OUTCOMES
from kit.text import OPAQUE

PASS, NOT_RUN, FAIL = range(3)  # positions in OUTCOMES; all from FAIL on are failures
DETAILS = ("message", "digest", "error", "code_path")


class Vocabulary:
    """Numbers the values of a column in the order in which they are met. Null is 0."""

    def __init__(self, kind: pa.DataType) -> None:
        self.words = pa.nulls(1, kind)

    def numbers(self, column: pa.Array | pa.ChunkedArray) -> Array:
        found = pc.index_in(column, value_set=self.words)
        if found.null_count:
            self.words = pa.concat_arrays([self.words, pc.unique(column.filter(pc.is_null(found)))])
            found = pc.index_in(column, value_set=self.words)
        return to_numpy(found)

    def __getitem__(self, number: int) -> Any:
        return self.words[int(number)].as_py()


class Reader:
    """Reads runs so that equal values get equal numbers."""

    def __init__(self) -> None:
        self.words = {field.name: Vocabulary(field.type) for field in SCHEMA if field.name != "outcome"}

    def read(self, build: Build, details: Sequence[str] = ()) -> dict[str, Array]:
        """One row for each `key`, which is a check and a seed: the worst, where there are several."""
        table = build.run.checks()
        if table is None or not len(table):
            raise KitError(f"{build.run.path} holds no results, so there is no verdict")
        outcome = pc.index_in(table["outcome"], value_set=strings(OUTCOMES))
        if outcome.null_count:
            raise KitError(f"{build.run.path} holds an outcome that this reprokit does not know: upgrade it")
        columns = {name: self.words[name].numbers(table[name]) for name in ("check", "seed", *details)}
        columns["key"] = columns["check"].astype(np.int64) << 32 | columns.pop("seed")
        columns["outcome"] = to_numpy(outcome).astype(np.int8)
        order = np.lexsort((-columns["outcome"], columns["key"]))
        kept = order[np.diff(columns["key"][order], prepend=-1) != 0]
        return {name: values[kept] for name, values in columns.items()}

    def checks_of(self, build: Build) -> set[int]:
        return set(np.unique(self.read(build)["check"]).tolist())


class Results:
    """Each check's rows lie together, from `starts[check]` on."""

    def __init__(self, environments: Sequence[Environment], reader: Reader) -> None:
        self._reader = reader
        parts = [[reader.read(build, DETAILS) for build in each.standing] for each in environments]
        self.keys = np.zeros(0, np.int64)
        for part in (part for own in parts for part in own):
            self._include(part["key"])
        # A check that has just vanished from every environment must not pass for mended.
        present = np.unique(self.keys >> 32)
        vanished = []
        for each in environments:
            before = np.concatenate([present, *(reader.read(build)["check"] for build in each.previous)])
            vanished.append(before[~np.isin(before, present)] << 32)
        self._include(np.concatenate(vanished))
        shape = len(self.keys), len(environments)
        self.outcome = np.full(shape, NOT_RUN, np.int8, order="F")
        self.listed = np.zeros(shape, bool, order="F")  # false where a run does not even name the row
        self.details = {name: np.zeros(shape, np.int32, order="F") for name in DETAILS}
        for column, own in enumerate(parts):
            self.listed[np.searchsorted(self.keys, vanished[column]), column] = True
            while own:
                part = own.pop()
                rows = np.searchsorted(self.keys, part["key"])
                self.outcome[rows, column], self.listed[rows, column] = part["outcome"], True
                for name in DETAILS:
                    self.details[name][rows, column] = part[name]
        self._checks, self.starts = np.unique(self.keys >> 32, return_index=True)
        self.names: list[str] = reader.words["check"].words.take(from_numpy(self._checks)).to_pylist()

    @property
    def opaque(self) -> bool:
        """Whether some check returned a value of which only a part could be compared."""
        words = self._reader.words["digest"].words
        marked = to_numpy(pc.starts_with(words.slice(1), OPAQUE))
        return bool(np.append(False, marked)[self.details["digest"]].any())

    def _include(self, keys: Array) -> None:
        if not np.array_equal(keys, self.keys):
            self.keys = np.union1d(self.keys, keys)

    def rows(self, check: int) -> slice:
        return slice(self.starts[check], self.starts[check + 1] if check + 1 < len(self.starts) else None)

    def seeds(self, rows: Array) -> list[int | None]:
        return self._seeds(rows).to_pylist()

    def _seeds(self, rows: Array) -> pa.Array:
        return self._reader.words["seed"].words.take(from_numpy(self.keys[rows] & 0xFFFFFFFF))

    def detail(self, name: str, row: int, column: int) -> Any:
        return self.word(name, self.details[name][row, column])

    def word(self, name: str, number: int) -> Any:
        return self._reader.words[name][number]

    def verdicts_of(self, build: Build, wanted: Array) -> Array:
        """For each check, whether another run failed it (FAIL), or passed one of the `wanted` rows (PASS)."""
        part = self._reader.read(build)
        passed = np.isin(self.keys, part["key"][part["outcome"] == PASS]) & wanted
        failed = np.isin(self._checks, part["check"][part["outcome"] >= FAIL])
        return np.select([failed, np.logical_or.reduceat(passed, self.starts)], [FAIL, PASS], NOT_RUN)

    def to_table(self, environments: Sequence[str]) -> pa.Table:
        height, width = self.outcome.shape
        rows = np.tile(np.arange(height), width)

        def words(dictionary: pa.Array, numbers: Array) -> pa.Array:
            return pa.DictionaryArray.from_arrays(from_numpy(numbers), dictionary)

        columns = {
            "check": words(strings(self.names), np.searchsorted(self._checks, self.keys >> 32)[rows]),
            "seed": self._seeds(rows),
            "environment": words(strings(environments), np.repeat(np.arange(width), height)),
            "outcome": words(strings(OUTCOMES), self.outcome.ravel("F")),
        }
        for name, numbers in self.details.items():
            columns[name] = self._reader.words[name].words.take(from_numpy(numbers.ravel("F")))
        return pa.table(columns)
