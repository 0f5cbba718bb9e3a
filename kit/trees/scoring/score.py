"""The kit's own scorer, which needs no engine."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from kit.cores import in_blocks
from kit.numeric import Array
from kit.tables.predictions import Predictions
from kit.trees.forest import Forest
from kit.trees.scoring.inputs import Encoder
from kit.trees.scoring.response import respond
from kit.trees.scoring.walk import Walker, batches


def predict(forest: Forest, table: pa.Table, *, compiled: bool = True) -> Predictions:
    return respond(forest.spec, margins(forest, table, compiled=compiled))


def margins(forest: Forest, table: pa.Table, *, compiled: bool = True) -> Array:
    """Rows x outputs, summed in the engine's order and precision, with intercept and offset."""
    encoder, walker = Encoder(forest.spec, table), Walker(forest, compiled=compiled)

    def score(rows: slice) -> Array:
        matrix = encoder.matrix(rows)
        sums = walker.start(matrix.shape[1])
        for trees in batches(np.flatnonzero(walker.used), matrix.shape[1]):
            walker.add(sums, trees, walker.leaves(matrix, trees))
        return walker.finish(sums, encoder.offset(rows))

    return np.concatenate(in_blocks(table.num_rows, score))
