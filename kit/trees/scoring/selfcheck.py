"""Hold the kit's reader and scorer against an engine's own predictions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from msgspec import structs

from kit.arrow import from_numpy
from kit.errors import KitError
from kit.numeric import Array, absolute_gap, magnitude
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.scoring.score import predict

MOST_ROWS = 300
FEWEST_ROWS = 16
MOST_STEPS = 6_000_000  # from one node to the next, over all rows and trees
ULPS = 8  # libraries round exp differently, and softmax adds several of them up


@dataclass(frozen=True)
class Checked:
    rows: int
    mismatches: int  # rows
    max_abs: float | None  # None where the gap is not a finite number


def check_scorer(forest: Forest, table: pa.Table, predictions: Predictions) -> Checked:
    """Score rows spread evenly over the table: as many as NumPy takes a moment for.

    Numba is kept out, as it may not work beside the packages that a run pins.
    """
    if predictions.rows != table.num_rows:
        raise KitError(f"There are {predictions.rows:,} predictions for {table.num_rows:,} rows of data.")
    affordable = MOST_STEPS // max(1, int(forest.depth.sum()))
    count = min(table.num_rows, MOST_ROWS, max(FEWEST_ROWS, affordable))
    rows = np.linspace(0, table.num_rows - 1, count).round().astype(np.int64)
    sample = table.take(from_numpy(rows))
    checked = _compare(forest, sample, predictions, rows)
    for variant in _other_roundings(forest) if checked.mismatches else ():
        if not (other := _compare(variant, sample, predictions, rows)).mismatches:
            return other
    return checked


def _other_roundings(forest: Forest) -> Iterator[Forest]:
    """The same sum in the other ways in which XGBoost rounds it. One way must fit all the rows."""
    spec, trees, nodes = forest.spec, forest.trees, forest.nodes
    if spec.arithmetic.intercept_first and spec.outputs == 1:  # a GPU adds the intercept last
        arithmetic = structs.replace(spec.arithmetic, intercept_first=False)
        yield replace(forest, spec=structs.replace(spec, arithmetic=arithmetic))
    if (trees.weight != 1).any():  # before 3.3, DART's inplace_predict adds it to each leaf and takes it off
        intercept = np.array(spec.intercept, spec.arithmetic.sums)[trees.output[forest.tree_of], None]
        leaf = nodes.leaf.astype(intercept.dtype) + intercept - intercept
        yield replace(forest, nodes=replace(nodes, leaf=leaf.astype(np.float64)))


def _compare(forest: Forest, sample: pa.Table, predictions: Predictions, rows: Array) -> Checked:
    own, count = predict(forest, sample, compiled=False), len(rows)
    by_name = own.numbers.keys() <= predictions.numbers.keys()
    names = list(own.numbers if by_name else predictions.numbers)  # a model may not hold its labels
    if len(names) != len(own.numbers) or (forest.spec.classes and not by_name):
        return Checked(count, count, None)
    ours = np.column_stack(list(own.numbers.values()))
    theirs = np.column_stack([predictions.numbers[name][rows] for name in names])
    gap = absolute_gap(ours, theirs)
    scale = magnitude(ours, theirs)
    if own.label and forest.spec.outputs == 1:
        scale[:, ::2] = 1  # the first of two classes has 1 - p, which is only as exact as p
    wrong = (np.isinf(gap) | (gap > ULPS * np.finfo(ours.dtype).eps * scale)).any(axis=1)
    if by_name:
        wrong |= _other_label(own, predictions, rows) & ~gap.any(axis=1)  # a last bit may break a tie
    largest = float(gap.max(initial=0))
    return Checked(count, int(wrong.sum()), largest if np.isfinite(largest) else None)


def _other_label(own: Predictions, theirs: Predictions, rows: Array) -> Array:
    if own.label not in own.texts or theirs.label not in theirs.texts:
        return np.zeros(len(rows), bool)
    labels = theirs.texts[theirs.label].take(from_numpy(rows)).to_pylist()
    return np.array(own.texts[own.label].to_pylist(), object) != np.array(labels, object)
