"""The result of `kit.compare`: a comparison, tied to its views."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kit.diff.study import Study
from kit.diff.verdict import Verdict
from kit.report.privacy import Privacy

if TYPE_CHECKING:
    from kit.diff.causes import Cause
    from kit.diff.rows import RowDiff
    from kit.diff.trees import TreeDiff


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

    def to_dict(self, *, redact: bool = False) -> dict[str, Any]:
        from kit.report.document import document

        return document(self.study, Privacy(self.study, redact=redact), trace=self._trace)

    def to_text(self, *, redact: bool = False) -> str:
        from kit.report.terminal import summary

        return summary(self.study, Privacy(self.study, redact=redact), trace=self._trace)

    def __repr__(self) -> str:
        return self.to_text()

    def __bool__(self) -> bool:
        raise TypeError("a comparison is neither true nor false: test its .verdict")
