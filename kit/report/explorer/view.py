"""What every panel of one pair is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from kit.diff.pair import Pair
from kit.report import wording
from kit.report.explorer.controls import Guard
from kit.report.privacy import Privacy

WIDTH = 920  # pixels, of the pictures that span a panel


@dataclass(frozen=True)
class View:
    pair: Pair
    privacy: Privacy
    guard: Guard
    open_tree: Callable[[int], None]
    open_row: Callable[[int], None]  # takes an index into the differing rows

    def untraced(self, lacking: str) -> str:
        if self.pair.evidence.tables is None:
            return f"Give `data=` with the scored rows to {lacking}."
        return f"There is no way to {lacking}: {wording.why_untraced(self.pair)}."
