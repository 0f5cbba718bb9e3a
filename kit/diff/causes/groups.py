"""Across a set of runs: which factors separate the groups, and which cannot be told apart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kit.diff.causes import CauseName
from kit.diff.causes.factors import shown, traits
from kit.diff.side import Side
from kit.text import listed

_DIGESTS = ("data", "row-order", "column-order")


@dataclass(frozen=True)
class Separation:
    separating: list[list[str]]  # factors in one inner list are confounded: they always change together
    harmless: list[str]  # they vary among identical runs, and nothing shows them to matter
    repeats_disagree: bool
    traits: list[str]  # for each group, its values of the separating factors
    finding: str


def factor_table(sides: Sequence[Side]) -> dict[tuple[CauseName, str], list[str | None]]:
    """The factors that vary among runs, with each run's value. A digest becomes a letter."""
    found = [traits(side) if side.record else {} for side in sides]
    table = {}
    for key in dict.fromkeys(key for each in found for key in each):
        values = [None if each.get(key) is None else str(each[key]) for each in found]
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        if len(distinct) > 1:
            lettered = key[0] in _DIGESTS or key[1] == "code"
            table[key] = [
                f"#{distinct.index(value) + 1}" if lettered and value else value for value in values
            ]
    data = table.get(("data", "training rows"))
    # Other values change the digests of order too.
    return {key: values for key, values in table.items() if not (key[0] in _DIGESTS[1:] and values == data)}


def separate(sides: Sequence[Side], groups: list[list[int]]) -> Separation:
    table = {name: values for (_, name), values in factor_table(sides).items()}
    together: dict[tuple[int, ...], list[str]] = {}
    for name, values in table.items():
        together.setdefault(tuple(map(values.index, values)), []).append(name)
    group_of = {index: position for position, group in enumerate(groups) for index in group}

    def groups_meet_in(partitions: list[tuple[int, ...]], *, across: tuple[int, ...] | None = None) -> bool:
        """Whether runs alike in these factors, and unlike in `across`, lie in different groups."""
        alike: dict[tuple[int, ...], dict[int, set[int]]] = {}
        for index in (index for index, side in enumerate(sides) if side.record and side.record.resolved):
            cell = alike.setdefault(tuple(partition[index] for partition in partitions), {})
            cell.setdefault(across[index] if across else 0, set()).add(group_of[index])
        if across is None:
            return any(len(cell[0]) > 1 for cell in alike.values())
        return any(len({frozenset(found) for found in cell.values()}) > 1 for cell in alike.values())

    known_data = all(side.record and "train" in side.record.data for side in sides)
    repeats_disagree = known_data and groups_meet_in(list(together))

    def matters(partition: tuple[int, ...], held: Iterable[tuple[int, ...]]) -> bool:
        steady = all(len({partition[index] for index in group}) == 1 for group in groups)
        others = [other for other in held if other != partition]
        return steady or (not repeats_disagree and groups_meet_in(others, across=partition))

    proven = [partition for partition in together if matters(partition, together)]
    # Factors that never change alone are not cleared of a difference that the proven ones leave open.
    suspect = [partition for partition in together if partition in proven or matters(partition, proven)]
    separating = [together[partition] for partition in suspect]
    harmless = [name for partition, names in together.items() if partition not in suspect for name in names]
    named = [names[0] for names in separating]
    group_traits = [
        ", ".join(
            f"{name} {' or '.join(dict.fromkeys(shown(table[name][i]) for i in group))}" for name in named[:4]
        )
        for group in groups
    ]
    finding = _finding(separating, harmless, repeats_disagree, len(groups))
    return Separation(separating, harmless, repeats_disagree, group_traits, finding)


def _finding(separating: list[list[str]], harmless: list[str], repeats_disagree: bool, groups: int) -> str:
    parts = []
    if repeats_disagree:
        parts.append("Runs with equal records lie in different groups, so training does not repeat.")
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
