"""A job's rows as the pandas frames and arrays that XGBoost and LightGBM take."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from kit.engines.base import Job, Rows
from kit.engines.labels import is_number, label_codes, label_texts
from kit.numeric import Array
from kit.text import listed

_TRIAL_ROWS = 2000


@dataclass(frozen=True, repr=False)
class Inputs:
    features: pd.DataFrame
    label: Array | None
    weight: Array | None
    offset: Array | None


def inputs_of(job: Job) -> dict[str, Inputs]:
    """By role. A level that the training file lacks is missing, as it is in pandas."""
    split = isinstance(job.parameters.valid, float)
    source = [job.train, job.valid] if job.valid and split else [job.train]
    levels = {}
    for name in job.features:
        column = pa.chunked_array([chunk for rows in source for chunk in rows.table[name].chunks])
        if not (is_number(column) or pa.types.is_boolean(column.type) or column.null_count == len(column)):
            levels[name] = column.to_pandas().astype("category").dtype
    inputs = {"train": _inputs(job, job.train, levels, labelled=True)}
    if job.valid:
        inputs["valid"] = _inputs(job, job.valid, levels, labelled=True)
    inputs["score"] = inputs["train"] if job.score is job.train else _inputs(job, job.score, levels)
    return inputs


def trial_inputs(job: Job) -> Inputs:
    """A few rows to try parameters on. Their targets are made up, as a few real ones may all be alike."""
    few = Rows(job.train.table.slice(0, _TRIAL_ROWS), job.train.location, whole_file=False)
    frame = inputs_of(Job(job.parameters, job.features, job.classes, few, None, few))["train"].features
    label = np.arange(len(frame)) % len(job.classes) if job.classes else np.linspace(0.25, 0.75, len(frame))
    return Inputs(frame, label, None, None)


def unseen_levels(job: Job, scored: Inputs) -> list[str]:
    """A note, if some level of the scored rows became missing."""
    table, frame = job.score.table, scored.features
    names = [
        name for name in frame.select_dtypes("category") if frame[name].isna().sum() > table[name].null_count
    ]
    if not names:
        return []
    note = (
        f"The scored rows have levels of {listed(names)} that training never saw. They were taken as missing."
    )
    return [note]


def _inputs(
    job: Job, rows: Rows, levels: dict[str, pd.CategoricalDtype], *, labelled: bool = False
) -> Inputs:
    def numbers(name: str | None) -> Array | None:
        if name is None:
            return None
        column = rows.table[name]
        return (column if is_number(column) else column.cast(pa.float64())).to_numpy()

    def categories(name: str) -> pd.Categorical:
        known = label_texts(pa.array(levels[name].categories)).to_pylist()
        return pd.Categorical.from_codes(label_codes(rows.table[name], tuple(known)), dtype=levels[name])

    frame = pd.DataFrame({name: (categories if name in levels else numbers)(name) for name in job.features})
    asked = job.parameters
    if not labelled:
        return Inputs(frame, None, None, numbers(asked.offset))
    label = label_codes(rows.table[asked.target], job.classes) if job.classes else numbers(asked.target)
    return Inputs(frame, label, numbers(asked.weight), numbers(asked.offset))
