"""The result of `kit.compare` over runs of checks."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from kit.api.targets import check_target
from kit.diff.builds.matrix import BuildMatrix
from kit.diff.gate import Gate
from kit.diff.verdict import Verdict
from kit.errors import KitError
from kit.locations import Location, write_bytes
from kit.report.builds.view import View

if TYPE_CHECKING:
    import pandas as pd


class CheckComparison:
    """Environments that all fail alike are `identical`, so see `passed` too."""

    def __init__(self, matrix: BuildMatrix) -> None:
        self.study = matrix

    @property
    def verdict(self) -> Verdict:
        return self.study.verdict

    @property
    def passed(self) -> bool:
        """Whether every check ran and passed everywhere, with one result."""
        return self.study.objection() is None

    @property
    def groups(self) -> list[list[str]]:
        return View(self.study, redact=False).groups

    def objection(self, gate: Gate) -> str | None:
        if gate.max_flips is not None or gate.max_metric_change is not None:
            raise KitError("--max-flips and --max-metric-change are for models, and these are runs of checks")
        return self.study.objection(accept_partial="partial" in gate.accept)

    def check_exports(self, names: Collection[str]) -> None:
        if {"export_rows", "export_nodes"} & set(names):
            raise KitError("checks have no rows or nodes to export: use --json, or .to_frame() in Python")

    def to_dict(self, *, redact: bool = False) -> dict[str, Any]:
        return View(self.study, redact=redact).document()

    def to_frame(self) -> pd.DataFrame:
        """A row for each check, seed and environment."""
        import pandas as pd
        import pyarrow as pa

        view = View(self.study, redact=False)
        labels = {
            at: f"{each['number']}. {each['label']}"
            for at, each in zip(view.columns, view.environments, strict=True)
        }
        table = self.study.results.to_table([labels[at] for at in sorted(labels)])
        return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def to_text(self, *, redact: bool = False) -> str:
        from kit.report.builds.text import summary

        return summary(View(self.study, redact=redact))

    def to_markdown(self, *, redact: bool = False) -> str:
        from kit.report.builds.text import markdown

        return markdown(View(self.study, redact=redact))

    def to_html(self, path: Location, *, redact: bool = False, show_features: bool = False) -> None:
        """Write the report: one file that needs no network."""
        from kit.report.builds.html import page

        if show_features:
            raise KitError("--show-features is for models, and these are runs of checks")
        check_target(path, self.study)
        write_bytes(path, page(View(self.study, redact=redact)).encode())

    def explore(self, *, redact: bool = False) -> Any:
        """The explorer, as a widget for JupyterLab."""
        from kit.report.explorer import explore_study

        return explore_study(self.study, redact=redact)

    def _repr_html_(self) -> str:
        from kit.report.builds.html import summary

        return str(summary(View(self.study, redact=False)))

    def __repr__(self) -> str:
        return self.to_text()

    def __bool__(self) -> bool:
        raise TypeError("a comparison is neither true nor false: test its .passed or its .verdict")
