"""What two sides recorded beside their results, as far as it may be shown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from kit.diff.pair import Pair
from kit.report.privacy import Privacy


@dataclass(frozen=True)
class Setting:
    section: str
    name: str
    a: str
    b: str
    state: str  # same, differs or unknown


def settings(pair: Pair, privacy: Privacy, *, only_differing: bool) -> list[Setting]:
    found = []
    for fact in pair.facts:
        if fact.differs or not only_differing:
            a, b = map(_text, privacy.values(fact))
            found.append(Setting(fact.section, fact.name, a, b, fact.state))
    return found


def importances(pair: Pair, privacy: Privacy) -> list[tuple[str, float | None, float | None]]:
    """Of the features that either side uses, largest first."""
    return [
        (privacy.feature(name, (pair.b if a is None else pair.a).forest), a, b)
        for name, a, b in pair.importances
        if a or b
    ]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "unknown" if value is None else str(value)
