"""The parts of a model that belong to no tree."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

Precision = Literal["float32", "float64"]


class Feature(Struct, frozen=True):
    name: str | None = None  # None where the engine made one up, such as Column_0
    categorical: bool = False
    levels: tuple[str, ...] | None = None  # names in code order, where the model holds them


class Arithmetic(Struct, frozen=True):
    """How an engine walks and sums its trees."""

    inputs: Precision  # a value is cast to this before it meets a threshold
    stored: Precision  # of thresholds and leaves
    sums: Precision
    ties_go_left: bool  # False: right if x >= threshold. True: right if x > threshold.
    intercept_first: bool


class Spec(Struct, frozen=True, kw_only=True):
    engine: str
    arithmetic: Arithmetic
    # True where the engine can take inputs by position and levels by code, so that their order counts.
    positional: bool
    features: tuple[Feature, ...]
    intercept: tuple[float, ...]  # on the margin's scale, one per output
    stored_intercept: tuple[float, ...] = ()  # as the file has it, where converting could merge two values
    link: str
    averaged: bool = False  # the sum of the trees is divided by `rounds_used`
    rounds_used: int
    classes: tuple[str, ...] | None = None  # None: regression, or the model does not hold its labels
    missing_value: float | None = None  # the input taken as missing; None where the model does not say
    # Whatever else decides a prediction, under the name that users see: label threshold, priors, offset...
    extras: dict[str, Any] = {}
    hidden: tuple[str, ...] = ()  # in words, what the engine would not show of these trees
    about: dict[str, Any] = {}  # facts that decide nothing, such as the version that wrote the file

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    def feature_name(self, index: int) -> str:
        name = self.features[index].name
        return f"f{index}" if name is None else name

    def output_name(self, index: int) -> str:
        """The class that an output scores where that is known, else its index."""
        if self.classes and len(self.classes) == self.outputs:
            return self.classes[index]
        # One output serves two classes by scoring the second.
        return self.classes[1] if self.classes and len(self.classes) == 2 else str(index)
