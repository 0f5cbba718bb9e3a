"""One of the things being compared: a run, a model or a table of predictions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kit.runs.record import Fingerprint, Record
    from kit.runs.run import Run
    from kit.tables.predictions import Predictions
    from kit.trees.forest import Forest


@dataclass(eq=False)
class Side:
    name: str  # its path, free of credentials
    load_forest: Callable[[], Forest | None] = lambda: None
    load_predictions: Callable[[], Predictions | None] = lambda: None
    run: Run | None = None
    live: bool = False  # an object in memory, whose name is no path
    lacking: Sequence[str] = ()  # from the selection that it came by

    @classmethod
    def of_run(cls, run: Run, *, lacking: Sequence[str] = ()) -> Side:
        return cls(run.path, run.forest, run.predictions, run, lacking=lacking)

    @property
    def record(self) -> Record | None:
        return self.run.record if self.run else None

    @property
    def scored(self) -> Fingerprint | None:
        """The rows that a run's stored predictions are for."""
        data = self.record.data.get("score") if self.record else None
        return data.fingerprint if data else None

    @property
    def importances(self) -> dict[str, float | None]:
        if self.record:
            return self.record.importances
        return self.forest.spec.about.get("importances", {}) if self.forest else {}

    @cached_property
    def forest(self) -> Forest | None:
        return self.load_forest()

    @cached_property
    def predictions(self) -> Predictions | None:
        return self.load_predictions()

    def release(self) -> None:
        """Free what was loaded, so that a hundred runs need the memory of a few."""
        vars(self).pop("forest", None)
        vars(self).pop("predictions", None)
