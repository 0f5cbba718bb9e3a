"""A booster's own outputs as a table of predictions, under the names that the kit's scorer gives them."""

from __future__ import annotations

import msgspec
import numpy as np
import pyarrow as pa

from kit.numeric import Array
from kit.tables.predictions import Predictions
from kit.trees.scoring.response import respond
from kit.trees.spec import Spec


def from_margins(spec: Spec, margins: Array) -> Predictions:
    """The engine has walked the trees, so nothing that keeps the kit from walking them matters."""
    slope = {key: value for key, value in spec.extras.items() if key == "sigmoid slope"}
    return respond(msgspec.structs.replace(spec, extras=slope), margins.reshape(-1, spec.outputs))


def from_outputs(spec: Spec, outputs: Array) -> Predictions:
    outputs = outputs.reshape(-1, spec.outputs)
    layout = from_margins(spec, outputs[:0])
    if layout.label and spec.outputs == 1:
        outputs = np.hstack([1 - outputs, outputs])
    numbers = dict(zip(layout.numbers, np.ascontiguousarray(outputs.T), strict=True))
    if layout.label is None:
        return Predictions(len(outputs), numbers)
    classes = layout.texts[layout.label].dictionary
    labels = pa.DictionaryArray.from_arrays(outputs.argmax(axis=1).astype(np.int32), classes)
    return Predictions(len(outputs), numbers, {layout.label: labels}, label=layout.label)
