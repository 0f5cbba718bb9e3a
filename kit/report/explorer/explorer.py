"""The whole explorer: the set of runs, and one pair of them in tabs that are drawn when first opened."""

from __future__ import annotations

from typing import Any

import ipywidgets as widgets

from kit.diff.builds.matrix import BuildMatrix
from kit.diff.pair import Pair
from kit.diff.study import Study
from kit.report import wording
from kit.report.explorer import verdict
from kit.report.explorer.builds import BuildExplorer
from kit.report.explorer.controls import Guard, dress, replace_children
from kit.report.explorer.groups import GroupsPanel
from kit.report.explorer.map import MapPanel
from kit.report.explorer.markup import tag
from kit.report.explorer.rows import RowsPanel
from kit.report.explorer.settings import SettingsPanel
from kit.report.explorer.tree import TreePanel
from kit.report.explorer.view import View
from kit.report.privacy import Privacy

_PANELS = {"Map": MapPanel, "Trees": TreePanel, "Rows": RowsPanel, "Settings": SettingsPanel}


class PairTabs(widgets.Tab):  # type: ignore[misc]
    def __init__(self, pair: Pair, privacy: Privacy, guard: Guard) -> None:
        self._view = View(pair, privacy, guard, self._open_tree, self._open_row)
        self.panels: dict[str, Any] = {}
        has_trees = pair.trees and len(pair.trees.kind_by_tree)
        wanted = {"Map": has_trees, "Trees": has_trees, "Rows": pair.rows, "Settings": True}
        titles = [title for title in _PANELS if wanted[title]]
        super().__init__([widgets.VBox() for _ in titles], titles=titles)
        only_rows_differ = pair.trees and pair.trees.equal and pair.rows and pair.rows.verdict != "identical"
        with guard.showing_errors():
            self.panel("Rows" if only_rows_differ else titles[0])
        guard.watch(self, lambda: self.panel(titles[self.selected_index]), trait="selected_index")

    def panel(self, title: str) -> Any:
        """Bring a tab to the front."""
        index = self.titles.index(title)
        if title not in self.panels:
            self.panels[title] = _PANELS[title](self._view)
            self.children[index].children = [self.panels[title]]
        self.selected_index = index
        return self.panels[title]

    def _open_tree(self, tree: int) -> None:
        self.panel("Trees").show_tree(tree)

    def _open_row(self, index: int) -> None:
        self.panel("Trees").show_row(index)


class Explorer(widgets.VBox):  # type: ignore[misc]
    def __init__(self, study: Study, privacy: Privacy) -> None:
        super().__init__()
        self._study, self._privacy = study, privacy
        self.guard = Guard(redact=privacy.redact)
        self.summary, self._runs, self._details = widgets.HTML(), widgets.VBox(), widgets.VBox()
        self.groups: GroupsPanel | None = None
        self.children = [dress(self), self._runs, self.summary, self.guard.message, self._details]
        self.guard.run(self._start)

    def _start(self) -> None:
        self.open_pair(*self._study.lead)
        if len(self._study.sides) > 2:
            self._runs.children = [widgets.HTML(verdict.of_study(self._study, self._privacy))]
            self.groups = GroupsPanel(self._study, self._privacy, self.guard, self.open_pair)
            self._runs.children += (self.groups, widgets.HTML(tag("h3.divider", "The chosen pair")))

    def open_pair(self, first: int, second: int) -> None:
        # If the new pair fails, the old one's verdict must not stand in for it.
        self.summary.value = ""
        replace_children(self._details, [])
        pair = self._study.pair(first, second)
        self.summary.value = verdict.of_pair(self._study, pair, self._privacy)
        self.tabs = PairTabs(pair, self._privacy, self.guard)
        self._details.children = [self.tabs]

    def __repr__(self) -> str:
        """What a notebook shows once its kernel is gone."""
        return f"{wording.sentence(self._study, self._privacy)} Run this cell in JupyterLab to explore."


def explore_study(study: Study | BuildMatrix, *, redact: bool = False) -> Explorer | BuildExplorer:
    if isinstance(study, BuildMatrix):
        return BuildExplorer(study, redact=redact)
    return Explorer(study, Privacy(study, redact=redact))
