"""Predictions as a run stores them: Parquet, with the label and key columns named in its metadata."""

from __future__ import annotations

import json

import pyarrow as pa
import pyarrow.parquet as pq

from kit.arrow import from_numpy, to_numpy
from kit.errors import KitError
from kit.tables.predictions import Predictions

METADATA = b"reprokit"


def write_stored(predictions: Predictions) -> bytes:
    keys = {} if predictions.keys is None else {predictions.key_name: predictions.keys}
    numbers = {name: from_numpy(values) for name, values in predictions.numbers.items()}
    columns = keys | predictions.texts | numbers
    if len(columns) < len(keys) + len(predictions.texts) + len(numbers):
        raise KitError(
            f"the id column {predictions.key_name!r} has the name of a prediction column: rename it"
        )
    roles = json.dumps({"label": predictions.label, "key": predictions.key_name})
    sink = pa.BufferOutputStream()
    # Predictions barely compress, and one plain chunk per column is read without a copy.
    pq.write_table(
        pa.table(columns, metadata={METADATA: roles}),
        sink,
        compression="none",
        use_dictionary=list(predictions.texts),
        row_group_size=max(predictions.rows, 1),
    )
    return sink.getvalue().to_pybytes()


def read_stored(content: bytes) -> Predictions:
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    roles = json.loads(table.schema.metadata[METADATA])
    columns = dict(zip(table.column_names, table.columns, strict=True))
    keys = None if roles["key"] is None else columns.pop(roles["key"]).combine_chunks()
    numbers = {
        name: to_numpy(column) for name, column in columns.items() if pa.types.is_primitive(column.type)
    }
    texts = {name: column.combine_chunks() for name, column in columns.items() if name not in numbers}
    return Predictions(len(table), numbers, texts, label=roles["label"], keys=keys, key_name=roles["key"])
