"""The result of `kit.compare`: a comparison, tied to its views."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kit.api.targets import check_target
from kit.diff.study import Study
from kit.diff.verdict import Verdict
from kit.locations import Location, write_bytes
from kit.report import export
from kit.report.privacy import Privacy

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    import pyarrow as pa

    from kit.diff.causes import Cause
    from kit.diff.gate import Gate
    from kit.diff.pair import Pair
    from kit.diff.rows.row_diff import RowDiff
    from kit.diff.trees.tree_diff import TreeDiff


class Comparison:
    """Of three or more things, `trees` and `rows` are those of the pair that best shows the verdict."""

    def __init__(self, study: Study, *, trace: bool = False) -> None:
        self.study, self._trace = study, trace

    @property
    def verdict(self) -> Verdict:
        return self.study.verdict

    @property
    def trees(self) -> TreeDiff | None:
        return self.study.lead_pair.trees

    @property
    def rows(self) -> RowDiff | None:
        return self.study.lead_pair.rows

    @property
    def groups(self) -> list[list[str]]:
        """The paths that are identical to each other."""
        return [[self.study.sides[index].name for index in group] for group in self.study.groups]

    @property
    def causes(self) -> list[Cause]:
        return self.study.causes

    @property
    def unchecked(self) -> list[str]:
        return self.study.unchecked

    @property
    def notes(self) -> list[str]:
        return self.study.lead_pair.notes

    def objection(self, gate: Gate) -> str | None:
        return gate.objection(self.study)

    def check_exports(self, names: Collection[str]) -> None:
        """Refuse before any file is written. Rows are written first, so their own refusal comes in time."""
        if "export_nodes" in names:
            export.compared_trees(self.study.lead_pair)

    def to_dict(self, *, redact: bool = False) -> dict[str, Any]:
        from kit.report.document import document

        return document(self.study, Privacy(self.study, redact=redact), trace=self._trace)

    def to_text(self, *, redact: bool = False) -> str:
        from kit.report.terminal import summary

        return summary(self.study, Privacy(self.study, redact=redact), trace=self._trace)

    def to_markdown(self, *, redact: bool = False) -> str:
        """A short summary, for a pull request."""
        from kit.report.markdown import markdown

        return markdown(self.study, Privacy(self.study, redact=redact))

    def to_html(self, path: Location, *, redact: bool = False, show_features: bool = False) -> None:
        """Write the report: one file that needs no network. `show_features` adds the listed rows' values."""
        from kit.report.html.page import page

        check_target(path, self.study)
        content = page(self.study, Privacy(self.study, redact=redact), show_features=show_features)
        write_bytes(path, content.encode())

    def export_rows(self, path: Location, *, redact: bool = False) -> None:
        """Write every differing row to a .csv or .parquet file."""
        self._export(path, export.differing_rows, redact)

    def export_nodes(self, path: Location, *, redact: bool = False) -> None:
        """Write every differing node to a .csv or .parquet file."""
        self._export(path, export.differing_nodes, redact)

    def _export(self, path: Location, tabulate: Callable[[Pair, Privacy], pa.Table], redact: bool) -> None:
        format_ = export.table_format(path)
        check_target(path, self.study)
        table = tabulate(self.study.lead_pair, Privacy(self.study, redact=redact))
        write_bytes(path, export.encode_table(table, format_))

    def explore(self, *, redact: bool = False) -> Any:
        """The explorer, as a widget for JupyterLab."""
        from kit.report.explorer import explore_study

        return explore_study(self.study, redact=redact)

    def _repr_html_(self) -> str:
        from kit.report.html.page import summary

        return summary(self.study, Privacy(self.study, redact=False))

    def __repr__(self) -> str:
        return self.to_text()

    def __bool__(self) -> bool:
        raise TypeError("a comparison is neither true nor false: test its .verdict")
