"""The results in a run of kind `check`: one Parquet file, with a row for each check and seed.

A run whose checks failed still has the status `ok`, which only says that the run finished.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kit.arrow import from_numpy, strings
from kit.runs.outcomes import OUTCOMES, Outcome

MESSAGE_LIMIT = 4_000
_BATCH_ROWS = 8192


class CheckResult(NamedTuple):
    check: str  # the same on every machine, so never an absolute path
    seed: int | None
    outcome: Outcome
    message: str | None = None
    digest: str | None = None  # of the returned value; None where nothing was returned
    error: float | None = None  # as the check measured it
    code_path: str | None = None  # the one that really ran


SCHEMA = pa.schema(
    (name, {"seed": pa.int64(), "error": pa.float64()}.get(name, pa.string())) for name in CheckResult._fields
)


def write_checks(results: Iterable[CheckResult], *, file: Path | None = None) -> bytes:
    """The content of `checks.parquet`. Only one batch of `results` is held at a time.

    With `file`, the compressed batches gather there and not in memory, until they are returned.
    """
    sink = pa.BufferOutputStream() if file is None else str(file)
    with pq.ParquetWriter(
        sink,
        SCHEMA,
        compression="zstd",
        use_dictionary=["check", "outcome", "message", "code_path"],
        column_encoding={"seed": "DELTA_BINARY_PACKED"},
        write_statistics=False,
    ) as writer:
        remaining = iter(results)
        while batch := list(islice(remaining, _BATCH_ROWS)):
            writer.write_batch(_batch(batch))
    return file.read_bytes() if file else pa.BufferOutputStream.getvalue(sink).to_pybytes()


def read_checks(content: bytes) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    return file.read() if file.num_row_groups else SCHEMA.empty_table()


def each_result(content: bytes) -> Iterator[CheckResult]:
    """The rows in their order, decoded a batch at a time."""
    for batch in pq.ParquetFile(pa.BufferReader(content)).iter_batches(_BATCH_ROWS):
        yield from map(CheckResult, *(batch[name].to_pylist() for name in CheckResult._fields))


def read_date(text: str | None) -> datetime | None:
    """The `date` tag or a timestamp, if it is in ISO 8601. With no zone, it is taken as UTC."""
    try:
        date = datetime.fromisoformat((text or "").strip())
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _batch(results: Sequence[CheckResult]) -> pa.RecordBatch:
    columns: dict[str, Sequence[Any]] = dict(zip(SCHEMA.names, zip(*results, strict=True), strict=True))
    if unknown := set(columns["outcome"]) - set(OUTCOMES):
        raise ValueError(f"{unknown.pop()!r} is no outcome")
    columns["message"] = [message and _storable(message) for message in columns["message"]]
    return pa.RecordBatch.from_arrays(
        [_column(columns[field.name], field.type) for field in SCHEMA], schema=SCHEMA
    )


def _storable(message: str) -> str:
    """A stack names the cause at its end, an assertion at its start, so the middle goes."""
    if len(message) > MESSAGE_LIMIT:
        message = f"{message[: MESSAGE_LIMIT // 2]}\n…\n{message[3 - MESSAGE_LIMIT // 2 :]}"
    return message.encode(errors="backslashreplace").decode()


def _column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        filled = strings([value or "" for value in values])
    else:
        numbers = [0 if value is None else value for value in values]
        filled = from_numpy(np.array(numbers, np.int64 if kind == pa.int64() else np.float64))
    present = np.packbits([value is not None for value in values], bitorder="little")
    return pa.Array.from_buffers(kind, len(values), [pa.py_buffer(present), *filled.buffers()[1:]])
