"""What the XGBoost and LightGBM engines have in common: their errors, settings and models."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from kit.engines.base import Job
from kit.engines.parameters import suggestion
from kit.errors import KitError
from kit.trees.scoring.columns import feature_columns
from kit.trees.spec import Spec

_TIME_AND_SOURCE = re.compile(r"^\[[0-9:]{8}\] \S+ | at \S+, line \d+ \.$")


@contextmanager
def complaints(library: str, kind: type[Exception]) -> Iterator[None]:
    """Turn the library's errors into one line, without its clock time, source path and C++ stack."""
    try:
        yield
    except (kind, ValueError, TypeError) as error:
        lines = str(error).partition("Stack trace:")[0].strip().splitlines() or [type(error).__name__]
        raise KitError(f"{library}: {_TIME_AND_SOURCE.sub('', lines[0])}") from None


def unknown_parameter(library: str, name: str, known: list[str]) -> KitError:
    return KitError(f"{library} would ignore params.{name}{suggestion(name, known)}")


def suited(job: Job, params: dict[str, Any], *, binary: bool, multiclass: bool) -> dict[str, Any]:
    """`params` with the number of classes. The flags tell what kind of objective they name."""
    classes = len(job.classes or ())
    if not ((multiclass or (binary and classes == 2)) if classes else not (binary or multiclass)):
        task = f"classification with {classes} labels" if classes else "regression"
        raise KitError(
            f"params.objective {params['objective']} does not suit {task}: leave it out, or change task"
        )
    if multiclass and params.get("num_class", classes) != classes:
        raise KitError(f"params.num_class is {params['num_class']}, but there are {classes} labels")
    return params | {"num_class": classes} if multiclass else params


def fitted(wrapper: Any) -> Any:
    if not wrapper.__sklearn_is_fitted__():
        raise KitError(f"this {type(wrapper).__name__} has not been trained: call fit first")
    return wrapper


def model_columns(rows: Any, spec: Spec) -> Any:
    """A frame without its other columns, such as an id. Rows of the model's width go as they are."""
    if isinstance(rows, pa.Table):
        rows = rows.to_pandas()
    if not isinstance(rows, pd.DataFrame) or rows.shape[1] == len(spec.features):
        return rows
    return rows.iloc[:, feature_columns(spec, [str(name) for name in rows.columns])]


def flat_history(by_role: Mapping[str, Mapping[str, list[Any]]]) -> dict[str, list[float | None]]:
    return {
        f"{role}.{metric}": [float(value) for value in values]
        for role, metrics in by_role.items()
        for metric, values in metrics.items()
    }


def typed(text: str) -> Any:
    """A setting that the library reports as text. JSON has no infinity or NaN, so those stay text."""
    for kind in (int, float) if text.strip("-").lower() not in ("inf", "nan") else ():
        with suppress(ValueError):
            return kind(text)
    return text
