"""Choose an experiment and some of its runs, and open the explorer on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import ipywidgets as widgets

from kit import locations
from kit.diff.builds.matrix import BuildMatrix
from kit.diff.study import Study
from kit.report.explorer.builds import BuildExplorer
from kit.report.explorer.controls import Guard, dress, replace_children, toolbar
from kit.report.explorer.explorer import Explorer, explore_study
from kit.report.explorer.markup import note, tag
from kit.report.listing import run_cells
from kit.runs.run import Run
from kit.runs.store import find_runs
from kit.text import columns, count, printable

_ALL = ""  # no experiment has this name
_HINT = note("Choose two or more runs with Ctrl, Cmd or Shift held down, and press Compare.")


class Picker(widgets.VBox):  # type: ignore[misc]
    def __init__(
        self, store: str, compare: Callable[[list[Run]], Study | BuildMatrix], *, redact: bool
    ) -> None:
        super().__init__()
        self._store, self._compare, self._redact = store, compare, redact
        self._shown = "the store" if redact else f"the store {locations.without_credentials(store)}"
        self._found: list[Run] = []
        self.explorer: Explorer | BuildExplorer | None = None
        self.guard = guard = Guard(redact=redact)
        self.experiment = guard.watch(widgets.Dropdown(description="Experiment"), self._list_runs)
        self.runs = widgets.SelectMultiple(_dom_classes=["rk-runs"])
        self.compare, self.refresh = guard.button("Compare", self._open), guard.button("Refresh", self._read)
        self.compare.button_style = "primary"
        self.status, self._result = widgets.HTML(), widgets.VBox()
        title = widgets.HTML(tag("h4", f"Runs in {self._shown}"))
        controls = toolbar(self.experiment, self.compare, self.refresh)
        self.children = [dress(self), title, controls, self.runs, self.status, guard.message, self._result]
        guard.run(self._read)

    def _read(self) -> None:
        self._found = find_runs(self._store) if locations.exists(self._store) else []
        names = [run.record.experiment for run in reversed(self._found)]
        options = []
        for position, (name, runs) in enumerate(Counter(names).items(), 1):
            title = f"experiment {position}" if self._redact else printable(name)
            options.append((f"{title} ({count(runs, 'run')})", name))
        self.experiment.options = [*options, ("all experiments", _ALL)]
        self.experiment.index = 0
        self._list_runs()

    def _list_runs(self) -> None:
        chosen = self.experiment.value
        listed = [at for at, run in enumerate(self._found) if chosen in (_ALL, run.record.experiment)]
        labels = columns([self._cells(at) for at in listed])
        self.runs.options = list(zip(map(printable, labels), listed, strict=True))
        # Failed runs are chosen too: leaving one out is the user's decision.
        self.runs.value = [] if chosen == _ALL else listed
        self.runs.rows = min(max(len(listed), 2), 8)
        self.runs.layout.display, self.compare.disabled = None if listed else "none", not listed
        self.status.value = _HINT
        if not listed:
            self.status.value = tag(
                "div.warning",
                f"There are no runs in {self._shown} yet. Make some with `reprokit demo`, `reprokit run "
                "PARAMS.yaml` or `kit.record`, and press Refresh; or set `store` to where yours are.",
            )

    def _cells(self, at: int) -> list[str]:
        run = self._found[at]
        if self._redact:
            return [f"run {at + 1}", run.record.status, run.record.engine or run.record.kind]
        return ([run.record.experiment] if self.experiment.value == _ALL else []) + run_cells(run)

    def _open(self) -> None:
        self.explorer = None
        replace_children(self._result, [])
        runs = [self._found[at] for at in self.runs.value]
        if len(runs) < 2:
            advice = "Choose two or more runs. Under “all experiments” they may come from several."
            self.status.value = tag("div.warning", advice)
            return
        self.status.value = note(f"Comparing {count(len(runs), 'run')}…")
        try:
            self.explorer = explore_study(self._compare(runs), redact=self._redact)
        finally:
            self.status.value = _HINT
        self._result.children = [self.explorer]

    def __repr__(self) -> str:
        return f"A picker over {self._shown}. Run this cell in JupyterLab to use it."
