"""A parameter file's matrix, as one set of parameters for each combination."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kit.engines.parameters import Parameters, to_parameters
from kit.engines.table import entry
from kit.errors import KitError
from kit.execute.packages.pins import pins_of
from kit.runs.store import check_experiment_name

MOST_CELLS = 10_000


@dataclass(frozen=True, repr=False)
class Cell:
    axes: dict[str, Any]  # this cell's value on each axis
    parameters: Parameters


def expand(
    values: Mapping[str, Any], axes: Mapping[str, list[Any]], overrides: Mapping[str, Any]
) -> list[Cell]:
    """In matrix order: the last axis changes fastest. An override pins an axis to one value."""
    pinned = _flat(overrides)
    axes = {key: [pinned[key]] if key in pinned else options for key, options in axes.items()}
    if (size := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise KitError(f"the matrix has {size:,} cells, and the limit is {MOST_CELLS:,}: split it")
    points = [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]
    return [Cell(point, _checked(_nested(_flat(values) | _flat(point) | pinned))) for point in points]


def _flat(values: Mapping[str, Any]) -> dict[str, Any]:
    """With `params` and `tags` as dotted keys, so that a later layer changes only the entries it names."""
    flat = {}
    for key, value in values.items():
        if key not in ("params", "tags"):
            flat[key] = value
        elif isinstance(value, dict) and all(isinstance(name, str) for name in value):
            flat |= {f"{key}.{name}": entry for name, entry in value.items()}
        elif value is not None:
            raise KitError(f"{key} must map names to values, as in {key}: {{name: 0.5}}")
    return flat


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in flat.items():
        head, dot, name = key.partition(".")
        if not dot:
            values[key] = value
        elif value is not None:
            values.setdefault(head, {})[name] = value
    return values


def _checked(values: Mapping[str, Any]) -> Parameters:
    parameters = to_parameters(values)
    pins_of(parameters.packages)
    check_experiment_name(parameters.experiment)
    if parameters.engine is not None:
        entry(parameters.engine)
    return parameters
