"""The map of all trees, a close-up of it whose cells open trees, and the gap round by round."""

from __future__ import annotations

from functools import partial

import ipywidgets as widgets
import numpy as np
from markupsafe import Markup

from kit.diff.trees.nodes import Kind
from kit.report import wording
from kit.report.by_round import histories, margin_gap
from kit.report.explorer import plots
from kit.report.explorer.controls import Clickable, Spot, toolbar
from kit.report.explorer.markup import joined, note, swatch, tag
from kit.report.explorer.view import View
from kit.report.palette import KIND_COLOURS, KIND_MEANINGS
from kit.report.tree_map import tree_map
from kit.text import printable

_ROUNDS, _LANES = 25, 10  # in the close-up
_MOST_BANDS = 80
_LINE = 22  # pixels


class MapPanel(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        assert view.pair.trees is not None
        self._view, self._map = view, tree_map(view.pair.trees, view.privacy)
        self._grid, start = self._map.grid(), self._map.first or 0
        lanes, rounds = self._grid.shape
        self.overview, self.close_up = Clickable(view.guard), Clickable(view.guard)
        self.round = widgets.IntSlider(
            int(self._map.round[start]) - 2, max=max(rounds - _ROUNDS, 0), description="Close-up from round"
        )
        self.lane = widgets.Dropdown(
            options=[(printable(self._map.lanes[lane]), lane) for lane in range(0, lanes, _LANES)],
            index=int(self._map.lane[start]) // _LANES,
            description="and from",
            layout={"display": None if lanes > _LANES else "none"},
        )
        self.round.continuous_update = False
        moving = toolbar(*(view.guard.watch(each, self._draw_close_up) for each in (self.round, self.lane)))
        if rounds > _ROUNDS or lanes > _LANES:
            self.overview.show(plots.overview(self._map), self._bands())
        else:
            moving.layout.display = "none"
        self._draw_close_up()
        growth = widgets.HTML()
        with view.guard.showing_errors():
            growth.value = self._growth()
        super().__init__([widgets.HTML(self._legend()), self.overview, moving, self.close_up, growth])

    def _legend(self) -> Markup:
        kinds, counts = np.unique(self._map.kind, return_counts=True)
        keys = (
            swatch(KIND_COLOURS[kind], f"{KIND_MEANINGS[kind]} ({trees:,})")
            for kind, trees in zip(map(Kind, kinds), counts, strict=True)
        )
        title = "Every tree by round, coloured by how it differs. Click a cell to open its tree"
        return joined([tag("h4", title), *keys])

    def _bands(self) -> list[Spot]:
        rounds = self._map.rounds
        step, scale = -(-rounds // _MOST_BANDS), plots.MAP_WIDTH / rounds
        spots = []
        for start in range(0, rounds, step):
            left, width = plots.MAP_LEFT + start * scale, min(step, rounds - start) * scale
            area = left, plots.MAP_TOP, width, plots.map_height(self._map)
            spots.append(Spot(area, f"Close-up at round {start:,}", partial(self._zoom, start)))
        return spots

    def _zoom(self, start: int) -> None:
        self.round.value = start
        self._draw_close_up()

    def _draw_close_up(self) -> None:
        left, top = self.round.value, self.lane.value
        window = self._grid[top : top + _LANES, left : left + _ROUNDS]
        width = min(plots.MAP_WIDTH // window.shape[1], 64)
        cells = [tag("span.lane", "round"), *(tag("span.tick", left + x) for x in range(window.shape[1]))]
        spots = []
        for y, trees in enumerate(window.tolist()):
            cells.append(tag("span.lane", self._map.lanes[top + y], title=self._map.lanes[top + y]))
            for x, tree in enumerate(trees):
                if tree < 0:
                    cells.append(tag("span"))
                    continue
                style = f"background:{KIND_COLOURS[Kind(self._map.kind[tree])]}"
                first = tag("b.first", "1st") if tree == self._map.first else ""
                cells.append(tag("span.cell.chosen" if first else "span.cell", first, style=style))
                area = plots.MAP_LEFT + x * width, (y + 1) * _LINE, width, _LINE
                spots.append(Spot(area, "Open this tree", partial(self._view.open_tree, tree)))
        columns = f"{plots.MAP_LEFT}px repeat({window.shape[1]},{width}px)"
        self.close_up.show(
            tag("div.grid", *cells, style=f"grid-template-columns:{columns};grid-auto-rows:{_LINE}px"), spots
        )

    def _growth(self) -> Markup:
        pair = self._view.pair
        gap, metrics = margin_gap(pair), histories(pair)
        remarks = [f"The gap is measured over {gap.over}."] if gap else []
        if self._map.first is not None and not pair.tracer:
            remarks.append(self._view.untraced("see how the gap grows"))
        drawn = [tag("h4", "Round by round"), plots.by_round(gap, metrics)] if gap or metrics else []
        return joined([*drawn, note(" ".join([*remarks, wording.metrics_part(pair)]))])
