"""Many runs: the groups, and a matrix whose cells open pairs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets
from markupsafe import Markup

from kit.diff.study import Study
from kit.errors import KitError
from kit.report.explorer.controls import Clickable, Guard, Spot, toolbar
from kit.report.explorer.markup import joined, note, swatch, tag
from kit.report.palette import VERDICT_COLOURS, VERDICT_SIGNS
from kit.report.privacy import Privacy
from kit.text import count, listed, printable, shortened

_SHOWN = 16  # lines and columns at a time; with more runs than this, a line stands for a group
_CELL, _MARGIN = 26, 60


class GroupsPanel(widgets.VBox):  # type: ignore[misc]
    def __init__(
        self, study: Study, privacy: Privacy, guard: Guard, open_pair: Callable[[int, int], None]
    ) -> None:
        self._study, self._open_pair = study, open_pair
        self._group_traits = privacy.separation(study.separation).traits
        self._by_run = len(study.sides) <= _SHOWN
        # Each line of the matrix: its group, and the runs that it stands for.
        self._lines = [
            (position, members)
            for position, group in enumerate(study.groups)
            for members in ([[index] for index in group] if self._by_run else [group])
        ]
        names = [
            (printable(f"{index + 1}. {shortened(privacy.name(side), 56)}"), index)
            for index, side in enumerate(study.sides)
        ]
        self.a, self.b = (
            guard.watch(widgets.Dropdown(options=names, value=index, description=side), self._chosen)
            for side, index in zip("AB", study.lead, strict=True)
        )
        pages = [(f"from group {start + 1}", start) for start in range(0, len(self._lines), _SHOWN)]
        self.top, self.left = (
            guard.watch(widgets.Dropdown(options=pages, description=title), self._draw)
            for title in ("Lines", "Columns")
        )
        self.matrix = Clickable(guard)
        keys = [swatch(VERDICT_COLOURS[name], f"{sign} {name}") for name, sign in VERDICT_SIGNS.items()]
        title = f"Which {'run' if self._by_run else 'group'} agrees with which"
        matrix = [
            widgets.HTML(tag("h4", title)),
            self.matrix,
            widgets.HTML(joined([*keys, note("Click a cell to open that pair.")])),
        ]
        paging = toolbar(self.top, self.left)
        paging.layout.display = None if len(pages) > 1 else "none"
        beside = widgets.VBox(
            [widgets.HTML(self._listing()), self.a, self.b, paging], _dom_classes=["rk-groups"]
        )
        super().__init__([widgets.HBox([widgets.VBox(matrix), beside], _dom_classes=["rk-columns"])])
        self._draw()

    def _listing(self) -> Markup:
        entries = []
        for position, group in enumerate(self._study.groups):
            members = listed((index + 1 for index in group), most=len(group))
            title = tag("b", f"Group {position + 1}"), f" {self._group_traits[position]}"
            entries.append(tag("div.group", *title, note(f"{count(len(group), 'member')}: {members}")))
        return joined([tag("h4", "Groups of identical results"), tag("div.scroll", *entries)])

    def _draw(self) -> None:
        lines, columns = (self._lines[start.value :][:_SHOWN] for start in (self.top, self.left))
        numbers = [members[0] + 1 if self._by_run else group + 1 for group, members in columns]
        cells, spots = [tag("span"), *(tag("span.tick", number) for number in numbers)], []
        for y, (group, members) in enumerate(lines, 1):
            cells.append(tag("span.lane", f"run {members[0] + 1}" if self._by_run else f"group {group + 1}"))
            for x, (other_group, others) in enumerate(columns):
                try:
                    verdict = self._study.between(group, other_group)
                except KitError:  # such as a model against bare predictions
                    cells.append(tag("span.tick", "?", title="These two cannot be compared"))
                    continue
                a, b = members[0], others[-1 if others is members else 0]
                marks = ".chosen" * (self.a.value in members and self.b.value in others) + ".faint" * (a == b)
                colour = f"background:{VERDICT_COLOURS[verdict]}"
                cells.append(tag(f"span.cell{marks}", VERDICT_SIGNS[verdict], style=colour))
                if a != b:
                    area = _MARGIN + x * _CELL, y * _CELL, _CELL, _CELL
                    spots.append(Spot(area, f"Open {a + 1} against {b + 1}", partial(self._choose, a, b)))
        grid = f"grid-template-columns:{_MARGIN}px repeat({len(columns)},{_CELL}px);grid-auto-rows:{_CELL}px"
        self.matrix.show(tag("div.grid", *cells, style=grid), spots)

    def _choose(self, first: int, second: int) -> None:
        self.a.value, self.b.value = first, second
        self._chosen()

    def _chosen(self) -> None:
        self._open_pair(self.a.value, self.b.value)
        self._draw()
