"""The steps of notebooks/compare.ipynb. Each does nothing where it does not apply."""

from __future__ import annotations

from typing import Any

import msgspec
from IPython.display import display

from kit.api.compare import compare
from kit.diff.study import Study
from kit.errors import KitError
from kit.locations import Location, without_credentials
from kit.report.builds import html as builds_html
from kit.report.builds.view import View
from kit.report.html.page import summary
from kit.report.privacy import Privacy, discreetly

_SHARE_THE_REPORT = "Wrote the report. Share it, and not this notebook, whose parameters name your paths."


class CompareSteps:
    """`comparison` is None where nothing is named, and the picker takes over."""

    def __init__(self, runs: Any, a: Any, b: Any, *, tol: Any, redact: Any, **sources: Any) -> None:
        self._redact = _converted("redact", redact, bool)
        self._options = sources | {"tol": _converted("tol", tol, float)}
        named = [*(runs if isinstance(runs, list | tuple) else [runs]), a, b]
        # papermill's -p makes a number of an experiment called 2024.
        things = [str(thing) if isinstance(thing, int) else thing for thing in named if thing is not None]
        with discreetly(self._redact):
            self.comparison = compare(*things, **self._options) if things else None

    def show_verdict(self) -> None:
        if self.comparison is None:
            from kit.api.explore import explore

            display(explore(redact=self._redact, **self._options))
            return
        study, redact = self.comparison.study, self._redact
        with discreetly(self._redact):
            page = (
                summary(study, Privacy(study, redact=redact))
                if isinstance(study, Study)
                else builds_html.summary(View(study, redact=redact))
            )
            display({"text/html": str(page), "text/plain": self.comparison.to_text(redact=redact)}, raw=True)

    def write_report(self, html: Location | None) -> None:
        if self.comparison is not None and html:
            with discreetly(self._redact):
                self.comparison.to_html(html, redact=self._redact)
            print(_SHARE_THE_REPORT if self._redact else f"Wrote {without_credentials(html)}")

    def show_explorer(self) -> None:
        if self.comparison is not None:
            display(self.comparison.explore(redact=self._redact))


def _converted(name: str, value: Any, kind: type) -> Any:
    """papermill hands over `true` and `1e-3` as text."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise KitError(
            f"{name} must be {'True or False' if kind is bool else 'a number'}, not {value!r}"
        ) from None
