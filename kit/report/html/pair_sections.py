"""What the page shows of one pair. Every list in it is cut to a length that follows from `detail`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kit.diff.pair import Pair
from kit.diff.rows import RowDiff
from kit.diff.study import Study
from kit.report import histograms, wording
from kit.report.export import export_command
from kit.report.html.charts import LineChart, line_chart, map_chart
from kit.report.html.diagrams import Diagrams, inert
from kit.report.html.row_list import feature_values, row_list, sample
from kit.report.overview import overview
from kit.report.privacy import Privacy
from kit.text import count, listed

if TYPE_CHECKING:
    from kit.diff.trace import Tracer

FULL_DETAIL = 256
_GAP_WALKS = 200_000  # rows x trees: enough for a curve, and quick
_MOST_FLIPS, _MOST_IMPORTANCES, _MOST_CURVES = 8, 15, 2


@dataclass(frozen=True, kw_only=True)
class Scope:
    detail: int
    trace: bool
    show_features: bool


class PairSections:
    def __init__(self, study: Study, pair: Pair, privacy: Privacy, scope: Scope) -> None:
        self._pair, self._privacy, self._scope = pair, privacy, scope
        detail, trees, rows = scope.detail, pair.trees, pair.rows
        self.trees = trees if trees and trees.kind_by_tree.any() else None
        self.rows = rows if rows and rows.verdict != "identical" else None
        self._tracer: Tracer | None = pair.tracer if self.trees and scope.trace else None
        self.overview = overview(study, pair, privacy)
        self.command = export_command(pair, privacy)
        self.outside = listed(trees.model, most=20) if trees else ""
        self.map = self.trees and map_chart(
            self.trees, privacy, most_lanes=min(30, detail), most_columns=4 * detail
        )
        self.gap_rows, self.gap = self._gap()
        self.curves = list(self._curves()) if pair.verdict != "identical" else []
        self.moving = wording.moving_split(pair.first_that_matters) if self._splits_traced else ""
        self.listed = (
            row_list(rows, self._tracer, privacy, most=min(200, detail))
            if self._rows_differ and rows
            else None
        )
        self.row_figures = _row_figures(self.rows, privacy) if self.rows else {}
        facts = sorted(pair.facts, key=lambda fact: not fact.differs)[: max(8, 2 * detail)]
        self.facts = [(fact, *map(wording.fact_text, privacy.values(fact))) for fact in facts]
        known = [entry for entry in pair.importances if entry[1] or entry[2]]
        self.importances = known[: min(detail, _MOST_IMPORTANCES)] if pair.verdict != "identical" else []
        self._all_importances = len(known)
        self.diagrams: Diagrams | None = None

    @property
    def _rows_differ(self) -> bool:
        return bool(self.rows and self.rows.differing)

    @property
    def _splits_traced(self) -> bool:
        return bool(self._tracer and self.trees and len(self.trees.split_trees))

    def draw(self, room: int) -> None:
        if self.trees:
            self.diagrams = Diagrams(self._pair, self.trees, self._tracer, self._privacy, room)
            self.diagrams.fill(
                self.listed.rows if self.listed else [], most_trees=max(16, 2 * self._scope.detail)
            )

    def data(self) -> dict[str, Any]:
        """For the script."""
        found: dict[str, Any] = {}
        if self.trees and self.map:
            cells = self.map.trees
            found["map"] = {"trees": cells.tolist(), "kinds": self.trees.kind_by_tree[cells].tolist()}
        if self.diagrams:
            found |= {name: getattr(self.diagrams, name) for name in ("drawn", "trees", "rows")}
        if self.rows and self.listed and self.rows.numbers:
            steps = sorted({self.rows.tol, *map(self._privacy.ratio, histograms.tolerance_steps(self.rows))})
            found["tolerance"] = {
                "steps": steps,
                "beyond": histograms.beyond(self.rows, steps),
                "start": steps.index(self.rows.tol),
            }
        if self.listed and self._scope.show_features:
            rows = feature_values(self._pair, self.listed.rows, most=max(1, self._scope.detail // 4))
            found["features"] = [[(inert(name, 60), inert(text, 60)) for name, text in row] for row in rows]
        return found

    def left_out(self) -> Iterator[str]:
        pair, listed_rows = self._pair, self.listed.rows if self.listed else []
        if self.trees:
            differing, drawn = (
                np.count_nonzero(self.trees.kind_by_tree),
                self.diagrams.trees if self.diagrams else (),
            )
            if differing > len(drawn):
                yield f"The diagrams of {differing - len(drawn):,} of the {differing:,} differing trees."
            yield "In the diagrams, the nodes below each fold."
        if self.rows and self.rows.differing > len(listed_rows):
            yield f"{self.rows.differing - len(listed_rows):,} of the {self.rows.differing:,} differing rows."
        traced = sum(row.trace is not None and row.trace.first_tree is not None for row in listed_rows)
        if undrawn := traced - len(self.diagrams.rows if self.diagrams else ()):
            yield f"The paths of {count(undrawn, 'listed row')}."
        if self.trees and self._rows_differ and not self._tracer:
            reason = "the scored data is gone or has changed. Give it with --data"
            yield f"The rows' paths: {reason if self._scope.trace else 'compare this pair alone for them'}."
        if len(pair.facts) > len(self.facts):
            yield f"{count(len(pair.facts) - len(self.facts), 'setting')}; --json lists all that differ."
        if self.importances and self._all_importances > len(self.importances):
            yield f"The importances of {count(self._all_importances - len(self.importances), 'lesser feature')}."
        if self._rows_differ and self._scope.show_features:
            yield f"Of each row, any feature values beyond the first {max(1, self._scope.detail // 4)}."
        elif self._rows_differ and self._tracer and not self._privacy.redact:
            yield "The rows' feature values, which --show-features adds."

    def _gap(self) -> tuple[str, LineChart | None]:
        if not (self._tracer and self.trees and self.rows and self.rows.differing):
            return "", None
        most = min(1000, max(20, _GAP_WALKS // len(self.trees.kind_by_tree)))
        chosen = self.rows.at[sample(self.rows.differing, most)]
        which = "all" if len(chosen) == self.rows.differing else "a random sample of"
        chart = line_chart(self._tracer.gap_by_round(chosen), gaps=True)
        return f"{which} {count(len(chosen), 'differing row')}", chart

    def _curves(self) -> Iterator[tuple[str, LineChart]]:
        a, b = (side.record.history if side.record else {} for side in (self._pair.a, self._pair.b))
        parting, parted = self._pair.metrics_part or (None, None)
        names = sorted(
            a.keys() & b.keys(), key=lambda name: (name != parted, name.startswith("train."), name)
        )
        for name in names[:_MOST_CURVES]:
            if chart := line_chart([a[name], b[name]], mark=parting if name == parted else None):
                yield name + (f", first apart in round {parting}" if name == parted else ""), chart


def _row_figures(rows: RowDiff, privacy: Privacy) -> dict[str, Any]:
    lined, flips = rows.alignment, rows.flips
    return {
        "one_sided": [
            f"Only in {letter}: {what}."
            for letter, extra, names in (
                ("A", rows.only_a, lined.columns_only_a),
                ("B", rows.only_b, lined.columns_only_b),
            )
            for what, present in (
                (count(extra, "row"), extra),
                (f"{count(len(names), 'column')}, {listed(map(privacy.column, names))}", names),
            )
            if present
        ],
        "histograms": {
            "Absolute gap": histograms.absolute_histogram(rows),
            "Gap in ULP (steps between floats)": histograms.ulp_histogram(rows),
        }
        if rows.numbers and rows.differing
        else {},
        "flips": [(privacy.label(a), privacy.label(b), total) for a, b, total in flips[:_MOST_FLIPS]],
        "other_flips": sum(total for *_, total in flips[_MOST_FLIPS:]),
        "passing": privacy.ratio(rows.passing_tolerance),
    }
