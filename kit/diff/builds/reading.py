"""Stored results as arrays of small numbers, so that equal values get equal numbers in every run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrow import strings, to_numpy
from kit.errors import KitError
from kit.numeric import Array
from kit.runs.checks import SCHEMA
from kit.runs.outcomes import OUTCOMES
from kit.runs.run import Run

PASS, NOT_RUN, FAIL = range(3)  # positions in OUTCOMES; all from FAIL on are failures
DETAILS = ("message", "digest", "error", "code_path")
SEED_BITS = 32  # a key is a check's number, and then a seed's
_MOST_REMEMBERED = 20_000_000  # rows


class Rows(NamedTuple):
    """One run's results, in the order of their keys. Of several with one key, the worst."""

    keys: Array
    outcomes: Array
    details: dict[str, Array]

    @property
    def checks(self) -> Array:
        return self.keys >> SEED_BITS


class Vocabulary:
    """Numbers the values of a column in the order in which they are met. Null is 0."""

    def __init__(self, kind: pa.DataType) -> None:
        self.words = pa.nulls(1, kind)

    def numbers(self, column: pa.Array | pa.ChunkedArray) -> Array:
        if column.null_count == len(column):
            return np.zeros(len(column), np.int32)
        found = pc.index_in(column, value_set=self.words)
        if found.null_count:
            self.words = pa.concat_arrays([self.words, pc.unique(column.filter(pc.is_null(found)))])
            found = pc.index_in(column, value_set=self.words)
        return to_numpy(found)

    def __getitem__(self, number: int) -> Any:
        return self.words[int(number)].as_py()


class Reader:
    def __init__(self) -> None:
        self.vocabulary = {field.name: Vocabulary(field.type) for field in SCHEMA if field.name != "outcome"}
        self._remembered: dict[str, Rows] = {}
        self._room = _MOST_REMEMBERED

    def outcomes(self, run: Run) -> Rows:
        """Without details, as history is asked for again and again."""
        return self._remembered.get(run.path) or self.read(run, ())

    def read(self, run: Run, details: Sequence[str]) -> Rows:
        table = run.checks()
        if table is None or not len(table):
            raise KitError(f"{run.path} holds no results, so there is no verdict")
        known = pc.index_in(table["outcome"], value_set=strings(OUTCOMES))
        if known.null_count:
            raise KitError(f"{run.path} holds an outcome that this reprokit does not know: upgrade it")
        numbers = {name: self.vocabulary[name].numbers(table[name]) for name in ("check", "seed", *details)}
        keys = numbers["check"].astype(np.int64) << SEED_BITS | numbers["seed"]
        outcomes = to_numpy(known).astype(np.int8)
        order = np.argsort(keys * len(OUTCOMES) - outcomes)
        kept = order[np.diff(keys[order], prepend=-1) != 0]
        rows = Rows(keys[kept], outcomes[kept], {name: numbers[name][kept] for name in details})
        if len(kept) <= self._room:
            self._room -= len(kept)
            self._remembered[run.path] = rows._replace(details={})
        return rows


def among(values: Array, ordered: Array) -> Array:
    """`np.isin`, several times quicker as `ordered` is sorted already."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values, "left")


def merged(a: Array, b: Array) -> Array:
    """`np.union1d` of sorted keys, which as a rule are the same in every run."""
    return np.sort(np.concatenate([a, b[~among(b, a)]]), kind="stable")
