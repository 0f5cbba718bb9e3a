"""What may pass although it is not identical. This relaxes the exit status, never the verdict."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from kit.diff.metrics import Metric
from kit.diff.pair import Pair
from kit.diff.rows.row_diff import RowDiff
from kit.diff.study import Study
from kit.errors import KitError


@dataclass(frozen=True, kw_only=True)
class Gate:
    accept: Collection[str] = ()
    max_flips: float | None = None
    max_metric_change: float | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.accept) - {"close", "partial"}:
            raise KitError(f"only `close` and `partial` can be accepted, not {unknown.pop()!r}")
        if self.max_flips is not None and not 0 <= self.max_flips <= 1:
            raise KitError(f"--max-flips is a share of the rows, from 0 to 1, not {self.max_flips}")
        if self.max_metric_change is not None and not self.max_metric_change >= 0:
            raise KitError(f"--max-metric-change cannot be {self.max_metric_change}")

    def objection(self, study: Study) -> str | None:
        """Why the study does not pass, or None if it does."""
        if study.verdict != "identical" and not (study.verdict == "close" and "close" in self.accept):
            if self.max_flips is None and self.max_metric_change is None:
                return f"the verdict is {study.verdict}"
            if found := next(filter(None, map(self._beyond_limits, study.across_groups())), None):
                return found
        if study.partial and "partial" not in self.accept:
            return "the runs' rows could not be compared (--accept partial lets that pass)"
        return None

    def _beyond_limits(self, pair: Pair) -> str | None:
        if pair.verdict == "close" and "close" in self.accept:
            return None
        diffs = [rows for rows in (pair.evidence.stored, pair.evidence.scored) if rows]
        if any(rows.one_sided or np.isinf(rows.needed).any() for rows in diffs):
            return "some rows or columns are on one side only, or differ in text, an id, a NaN or an infinity"
        return self._too_many_flips(diffs) or self._moved_metric(pair.metrics)

    def _too_many_flips(self, diffs: list[RowDiff]) -> str | None:
        if self.max_flips is None:
            return None
        if not diffs or any(rows.differing and not rows.labels_known for rows in diffs):
            return (
                "--max-flips needs predicted labels or probabilities on both sides: call the labels `predict`"
            )
        if (share := max(rows.label_flips / rows.compared for rows in diffs)) > self.max_flips:
            return f"a share of {share:.3g} of the labels flips, more than {self.max_flips:g}"
        return None

    def _moved_metric(self, metrics: list[Metric]) -> str | None:
        if self.max_metric_change is None:
            return None
        if not metrics or not all(metric.same_rows for metric in metrics):
            return "--max-metric-change needs runs with metrics on the same `valid` or `score` rows"
        for metric in metrics:
            if metric.change is None or not math.isfinite(metric.change):
                return f"{metric.name} is not a finite number on both sides"
            if abs(metric.change) > self.max_metric_change:
                return f"{metric.name} changes by {metric.change:+.3g}, more than {self.max_metric_change:g}"
        return None
