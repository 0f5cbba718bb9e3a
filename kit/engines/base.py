"""What an engine is given, and what it hands back.

An engine is a module with the functions of `Engine`, a notebook, and a line in `kit.engines.table`.
It leaves to `kit.engines.assemble` all that engines have in common: fingerprints, final metrics,
the scorer check, ids, the general environment and the record itself.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from kit.runs.record import Training

if TYPE_CHECKING:
    import pyarrow as pa

    from kit.engines.parameters import Parameters
    from kit.tables.predictions import Predictions
    from kit.trees.forest import Forest


@dataclass(frozen=True, repr=False)
class Rows:
    """The rows in one role."""

    table: pa.Table  # with every column of the source, in the source's order
    location: str  # an absolute path, a URL (perhaps with credentials) or a built-in name
    # True where `table` is all of the file at `location`, so that an engine may read the file itself.
    # False for a share split off, and for built-in data.
    whole_file: bool


@dataclass(frozen=True, repr=False)
class Job:
    """One training. Its columns have been checked, and `parameters` names their roles."""

    parameters: Parameters
    features: tuple[str, ...]  # in the order to give them to the engine; text columns are categorical
    classes: tuple[str, ...] | None  # the target's labels, in ascending order; None for regression
    train: Rows
    valid: Rows | None
    score: Rows  # may lack the target and the weight; the same object as `train` where the rows are
    unsplit: Rows | None = None  # `train` and `valid` as they came, where `valid` is a share


@dataclass(frozen=True, kw_only=True, repr=False)
class Trained:
    """A model as plain data, which outlives whatever trained it. None means unknown."""

    engine: str
    forest: Forest  # with the true class labels and the value taken as missing in its spec
    files: dict[str, bytes]  # the engine's own model files, by name
    predictions: dict[str, Predictions]  # the engine's own, without keys, by role: score and valid
    resolved: dict[str, Any] | None = None  # flat; without what `training` holds, ids, paths or times
    training: Training = field(default_factory=Training)
    environment: dict[str, Any] = field(default_factory=dict)  # build.*, java.*: added to the general keys
    history: dict[str, list[float | None]] = field(default_factory=dict)  # per round, as "valid.rmse"
    importances: dict[str, float | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The scored rows as the engine held them, where that can differ from the table (its own CSV parser).
    # The scorer check then uses these. They are never stored.
    scored_as: pa.Table | None = None
    # For the scorer check too, where the predictions hold an offset that is no part of the model.
    without_offset: Predictions | None = None


class Engine(Protocol):
    """The functions of an engine's module. Each raises KitError for what the user can mend."""

    def check(self, job: Job) -> None:
        """Refuse, quickly and without training, what would fail or be ignored: a misspelt parameter..."""

    def resolve(self, parameters: Parameters) -> Parameters:
        """The same request with one spelling for each setting, and the kit's own keys out of `params`."""

    def train(self, job: Job) -> Trained:
        """Check, train, predict `score` and `valid`, and export. Whatever it starts, it stops."""

    def owns(self, model: object) -> bool:
        """Whether this is one of the library's models, as against its frames or anything else."""

    def forest(self, model: Any) -> Forest:
        """The trees of a live model."""

    def describe(self, model: Any, score: Any) -> Trained:
        """A model that the user trained, and its predictions for their rows. Neither is altered."""

    def as_table(self, rows: Any) -> pa.Table:
        """Rows or labels as the user has them: `kit.tables.read.as_table`, plus the library's own frames."""


def with_spec(forest: Forest, **changes: Any) -> Forest:
    """For what the model's file does not hold, such as its class labels."""
    return replace(forest, spec=msgspec.structs.replace(forest.spec, **changes))
