"""`kit.record`: a run from a model that the user trained in their own code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kit.engines.table import ENGINES, engine_of
from kit.errors import KitError

if TYPE_CHECKING:
    from kit.locations import Location
    from kit.runs.run import Run
    from kit.trees.forest import Forest


def record(
    model: Any,
    score: Any,
    *,
    train: Any = None,
    ids: Any = None,
    store: Location | None = None,
    experiment: str = "recorded",
    tags: Mapping[str, Any] | None = None,
) -> Run:
    """Store a trained model and its predictions for the rows of `score`. Rows themselves are never stored.

    `train` is what you trained it on here: `(X, y)`, `(X, y, weights)`, or one frame with the target in it.
    Only its fingerprint is kept. `ids` is a column of `score`, or one value for each row, by which rows are
    matched. Under `reprokit run` the model becomes that run, whose store and experiment apply.
    """
    from kit.engines.live import assemble_live
    from kit.engines.parameters import Parameters
    from kit.execute.publish import publish
    from kit.runs.store import check_experiment_name

    engine = engine_of(model)
    if engine is None:
        raise KitError(
            f"kit.record takes a trained model of {', '.join(ENGINES)}, not a {type(model).__name__}. "
            "From a pipeline or a search, pass the fitted estimator, with the rows as it gets them"
        )
    texts = {str(name): str(value) for name, value in (tags or {}).items()}
    asked = Parameters(experiment=check_experiment_name(experiment), tags=texts)
    return publish(store, *assemble_live(engine, model, asked, score=score, train=train, ids=ids))


def live_forest(model: object) -> Forest | None:
    """The trees of a live model, or None if the object is no model of any engine."""
    engine = engine_of(model)
    return None if engine is None else engine.forest(model)
