"""The explorer of a build matrix: search the checks, and open any one with its history."""

from __future__ import annotations

import ipywidgets as widgets
from markupsafe import Markup

from kit.diff.builds.matrix import BuildMatrix
from kit.report.builds.html import Fragments
from kit.report.builds.view import View
from kit.report.explorer.controls import Guard, dress, toolbar
from kit.report.explorer.markup import note
from kit.text import count, printable, shortened

_PAGE = 12
_SHOWN = {"all": None, "failing": "fails", "differing": "differs", "not run": "not_run"}


class BuildExplorer(widgets.VBox):  # type: ignore[misc]
    def __init__(self, matrix: BuildMatrix, *, redact: bool) -> None:
        super().__init__()
        view = View(matrix, redact=redact)
        self._view, self._fragments = view, Fragments(view)
        self._names = [view.name(check) for check in range(len(view.matrix.order))]
        self._found: list[int] = []
        self._start = 0
        self.guard = guard = Guard(redact=redact)
        self.search = guard.watch(widgets.Text(placeholder="Find a check"), self._filter)
        self.state = guard.watch(widgets.Dropdown(description="Show", options=list(_SHOWN)), self._filter)
        self.previous = guard.button("Previous", lambda: self._turn_to(self._start - _PAGE))
        self.next = guard.button("Next", lambda: self._turn_to(self._start + _PAGE))
        self.check = guard.watch(widgets.Dropdown(description="Check"), self._open)
        self.status, self.grid, self.detail = widgets.HTML(), widgets.HTML(), widgets.HTML()
        parts = self._fragments.parts
        controls = toolbar(self.search, self.state, self.previous, self.next, self.status)
        tabs = widgets.Tab(
            [
                widgets.VBox([controls, self.grid, self.check, self.detail]),
                widgets.HTML(_styled(parts.environments() + parts.notes())),
            ],
            titles=["Checks", "Environments"],
        )
        self.children = [dress(self), widgets.HTML(_styled(parts.top())), guard.message, tabs]
        guard.run(self._filter)

    def _filter(self) -> None:
        matrix, text, mark = self._view.matrix, self.search.value.casefold(), _SHOWN[self.state.value]
        self._found = [
            check
            for check in matrix.order
            if text in self._names[check].casefold() and (mark is None or matrix.has[mark][check])
        ]
        self._turn_to(0)

    def _turn_to(self, start: int) -> None:
        self._start, total = start, len(self._found)
        page = self._found[start : start + _PAGE]
        self.previous.disabled, self.next.disabled = start == 0, start + _PAGE >= total
        shown = f"{start + 1:,} to {start + len(page):,} of {count(total, 'check')}"
        self.status.value = note(shown if page else "No check matches.")
        self.grid.value = _styled(self._fragments.grid(page)) if page else ""
        self.check.options = [(shortened(printable(self._names[check]), 100), check) for check in page]
        self.check.index = 0 if page else None
        self._open()

    def _open(self) -> None:
        self.detail.value = ""  # if the new check fails to open, the old one must not stand in for it
        if self.check.value is not None:
            self.detail.value = _styled(self._fragments.detail(self.check.value, history=True))

    def __repr__(self) -> str:
        return f"{self._view.sentence} Run this cell in JupyterLab to explore."


def _styled(content: Markup) -> Markup:
    return Markup('<div class="reprokit" style="font-size: 13px">{}</div>').format(content)
