"""What the page shows of one pair. Every list in it is cut to a length that follows from `detail`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kit.diff.pair import Pair
from kit.diff.study import Study
from kit.report import wording
from kit.report.by_round import histories, margin_gap
from kit.report.export import export_command
from kit.report.html.charts import LineChart, line_chart, map_chart
from kit.report.html.diagrams import Diagrams
from kit.report.html.row_list import RowList, feature_values, row_list
from kit.report.html.templates import inert
from kit.report.overview import overview
from kit.report.privacy import Privacy
from kit.report.row_figures import RowFigures
from kit.report.settings import importances, settings
from kit.report.tree_map import tree_map
from kit.text import count

FULL_DETAIL = 256
_MOST_ROWS, _MOST_LANES, _MOST_FLIPS, _MOST_IMPORTANCES, _MOST_CURVES = 200, 30, 8, 12, 2


@dataclass(frozen=True, kw_only=True)
class Scope:
    detail: int
    trace: bool
    show_features: bool


class PairSections:
    """`trees` and `rows` are None where they have no difference to show."""

    def __init__(self, study: Study, pair: Pair, privacy: Privacy, scope: Scope) -> None:
        self._pair, self._privacy, self._scope = pair, privacy, scope
        detail = scope.detail
        self.trees = trees = pair.trees if pair.trees and pair.trees.kind_by_tree.any() else None
        self.rows = rows = pair.rows if pair.rows and pair.rows.verdict != "identical" else None
        self._tracer = tracer = pair.tracer if trees and scope.trace else None
        self._most_features = max(1, detail // 4)
        self.overview = overview(study, pair, privacy)
        self.command = export_command(pair, privacy)
        self.map = trees and map_chart(
            tree_map(trees, privacy), most_lanes=min(_MOST_LANES, detail), most_columns=4 * detail
        )
        gap = margin_gap(pair) if tracer else None
        self.gap = gap and line_chart([gap.mean, gap.largest], gaps=True)
        self.gap_rows = gap and gap.over
        self.curves = list(self._curves()) if pair.verdict != "identical" else []
        splits_traced = tracer and trees and len(trees.split_trees)
        self.moving = wording.moving_split(pair.first_that_matters) if splits_traced else ""
        self.row_figures = RowFigures(rows, privacy, most_flips=_MOST_FLIPS) if rows else None
        self.listed: RowList | None = None
        if rows and rows.differing:
            self.listed = row_list(rows, tracer, privacy, most=min(_MOST_ROWS, detail))
        everything = settings(pair, privacy, only_differing=False)
        self.settings = sorted(everything, key=lambda each: each.state != "differs")[: max(8, 2 * detail)]
        known = importances(pair, privacy)
        self._importances = known if any(a != b for _, a, b in known) else []
        self.importances = self._importances[: min(_MOST_IMPORTANCES, detail)]
        self.diagrams: Diagrams | None = None

    def draw(self, room: int) -> None:
        if self.trees:
            self.diagrams = Diagrams(self._pair, self.trees, self._tracer, self._privacy, room)
            rows = self.listed.rows if self.listed else []
            self.diagrams.fill(rows, most_trees=max(16, 2 * self._scope.detail))

    def data(self) -> dict[str, Any]:
        """For the script."""
        found: dict[str, Any] = {"tolerance": self.row_figures and self.row_figures.tolerance}
        if self.trees and self.map:
            cells = self.map.trees
            found["map"] = {"trees": cells.tolist(), "kinds": self.trees.kind_by_tree[cells].tolist()}
        if self.diagrams:
            found |= {"drawn": self.diagrams.drawn, "trees": self.diagrams.trees, "rows": self.diagrams.rows}
        if self.listed and self._scope.show_features:
            rows = feature_values(self._pair, self.listed.rows, most=self._most_features)
            found["features"] = [[(inert(name, 60), inert(text, 60)) for name, text in row] for row in rows]
        return found

    def left_out(self) -> Iterator[str]:
        if self.trees:
            differing = np.count_nonzero(self.trees.kind_by_tree)
            if undrawn := differing - len(self.diagrams.trees if self.diagrams else ()):
                yield f"The diagrams of {undrawn:,} of the {differing:,} differing trees."
            yield "In the diagrams, the nodes below each fold."
        yield from self._left_out_of_rows()
        if unlisted := len(self._pair.facts) - len(self.settings):
            yield f"{count(unlisted, 'setting')}; --json lists all that differ."
        if lesser := len(self._importances) - len(self.importances):
            yield f"The importances of {count(lesser, 'lesser feature')}."

    def _left_out_of_rows(self) -> Iterator[str]:
        if not (self.rows and self.listed):
            return
        if unlisted := self.rows.differing - len(self.listed.rows):
            yield f"{unlisted:,} of the {self.rows.differing:,} differing rows."
        traced = sum(row.trace is not None and row.trace.first_tree is not None for row in self.listed.rows)
        if undrawn := traced - len(self.diagrams.rows if self.diagrams else ()):
            yield f"The paths of {count(undrawn, 'listed row')}."
        if self.trees and not self._tracer:
            reason = wording.why_untraced(self._pair) if self._scope.trace else "compare this pair alone"
            yield f"The rows' paths: {reason}."
        if self._scope.show_features:
            yield f"Of each row, any feature values beyond {self._most_features}."
        elif self._tracer and not self._privacy.redact:
            yield "The rows' feature values, which --show-features adds."

    def _curves(self) -> Iterator[tuple[str, LineChart]]:
        parting, parted = self._pair.metrics_part or (None, None)
        for name, sides in list(histories(self._pair).items())[:_MOST_CURVES]:
            if chart := line_chart(sides, mark=parting if name == parted else None):
                yield name + (f", first apart in round {parting}" if name == parted else ""), chart
