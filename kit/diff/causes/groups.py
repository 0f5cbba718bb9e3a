"""Across a set of runs: which factors separate the groups, and which cannot be told apart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kit.diff.causes.factors import is_digest, recorded_factors, shown
from kit.runs.record import Record
from kit.text import listed

FactorTable = dict[str, list[str | None]]  # each side's value; None where it is unknown
# A factor with its values numbered, so that factors that always change together have one pattern.
_Pattern = tuple[int | None, ...]

_MOST_TRAITS = 4


@dataclass(frozen=True)
class Separation:
    separating: list[list[str]]  # factors in one inner list are confounded: they always change together
    harmless: list[str]  # they vary among identical runs, and nothing shows them to matter
    repeats_disagree: bool
    traits: list[str]  # for each group, its values of the separating factors
    finding: str


def factor_table(records: Sequence[Record | None]) -> FactorTable:
    """The factors that vary among runs. A digest becomes a number, as in #2."""
    found = [recorded_factors(record) if record else {} for record in records]
    table: FactorTable = {}
    for key in dict.fromkeys(key for each in found for key in each):
        values = [None if each.get(key) is None else str(each[key]) for each in found]
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        if is_digest(*key):
            values = [value and f"#{distinct.index(value) + 1}" for value in values]
        # Other training rows change the digests of order too.
        is_echo = key[0] in ("row-order", "column-order") and values == table.get("training rows")
        if len(distinct) > 1 and not is_echo:
            table[key[1]] = values
    return table


def separate(records: Sequence[Record | None], table: FactorTable, groups: list[list[int]]) -> Separation:
    names_by_pattern: dict[_Pattern, list[str]] = {}
    for name, values in table.items():
        pattern = tuple(None if value is None else values.index(value) for value in values)
        names_by_pattern.setdefault(pattern, []).append(name)
    # Only runs whose settings are known can be called alike.
    group_of = {
        index: position
        for position, group in enumerate(groups)
        for index in group
        if (record := records[index]) and record.resolved
    }
    data_is_known = all(record and "train" in record.data for record in records)
    repeats_disagree = data_is_known and any(
        len({group_of[index] for index in runs}) > 1 for runs in _alike_in(names_by_pattern, group_of)
    )

    def matters(pattern: _Pattern, held: Iterable[_Pattern]) -> bool:
        """Whether it is steady within each group, or changes the group while the held factors stay."""
        if all(len({pattern[index] for index in group} - {None}) <= 1 for group in groups):
            return True
        return not repeats_disagree and any(
            len({frozenset(group_of[index] for index in part) for part in _alike_in([pattern], runs)}) > 1
            for runs in _alike_in([other for other in held if other != pattern], group_of)
        )

    proven = [pattern for pattern in names_by_pattern if matters(pattern, names_by_pattern)]
    # A factor that never changes alone is not cleared of a difference that the proven ones leave open.
    separating = [
        names for pattern, names in names_by_pattern.items() if pattern in proven or matters(pattern, proven)
    ]
    harmless = [name for names in names_by_pattern.values() if names not in separating for name in names]
    named = {names[0]: table[names[0]] for names in separating[:_MOST_TRAITS]}
    traits = [_traits(named, group) for group in groups]
    finding = _finding(separating, harmless, repeats_disagree, len(groups))
    return Separation(separating, harmless, repeats_disagree, traits, finding)


def _alike_in(patterns: Iterable[_Pattern], runs: Iterable[int]) -> Iterable[list[int]]:
    """The runs, split into sets that agree in these factors."""
    alike: dict[_Pattern, list[int]] = {}
    for index in runs:
        alike.setdefault(tuple(pattern[index] for pattern in patterns), []).append(index)
    return alike.values()


def _traits(table: FactorTable, group: list[int]) -> str:
    known = {
        name: dict.fromkeys(shown(values[index]) for index in group if values[index] is not None)
        for name, values in table.items()
    }
    return ", ".join(f"{name} {' or '.join(values) or 'unknown'}" for name, values in known.items())


def _finding(separating: list[list[str]], harmless: list[str], repeats_disagree: bool, groups: int) -> str:
    parts = []
    if repeats_disagree:
        parts.append(
            "Runs with equal records lie in different groups: training does not repeat, "
            "or they differ in something that is not recorded."
        )
    elif separating:
        parts.append(f"The groups follow {listed(names[0] for names in separating)}.")
        parts += [
            f"Confounded, as they always change together: {listed(names, most=8)}."
            for names in separating
            if len(names) > 1
        ]
    elif groups > 1:
        parts.append("No recorded factor separates the groups.")
    if harmless:
        parts.append(f"No difference came of {listed(harmless, most=8)}.")
    return " ".join(parts)
