"""Which column of a table is which feature of a model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from kit.errors import KitError
from kit.text import quoted_list
from kit.trees.spec import Spec

_SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda name: name,
    lambda name: name.replace(" ", "_"),
    lambda name: name.strip().replace(" ", "_").casefold(),
)


def is_bare(names: list[str]) -> bool:
    """An array, not a frame."""
    return names == [str(index) for index in range(len(names))]


def feature_columns(spec: Spec, columns: list[str]) -> list[int]:
    names = [feature.name for feature in spec.features if feature.name is not None]
    named = len(names) == len(spec.features)
    if named and not (is_bare(columns) and spec.positional and not set(names) <= set(columns)):
        return columns_by_name(names, columns, "feature")
    if len(columns) != len(spec.features):
        raise KitError(
            f"The {'data' if named else 'model'} has no feature names, so columns are taken by position, "
            f"but the model has {len(spec.features)} features and the data {len(columns)} columns. "
            "Give exactly the model's features, in the order used for training, without target or id. "
            "In a comparison, --exclude COLUMN leaves one out."
        )
    return list(range(len(columns)))


def columns_by_name(names: list[str], columns: list[str], role: str) -> list[int]:
    """Exact names first. Another spelling counts only where one name and one column have it."""
    position = {name: at for at, name in enumerate(columns)}
    if len(position) == len(columns) and len(position.keys() & names) == len(names):
        return [position[name] for name in names]
    found: dict[int, int] = {}
    for spelling in _SPELLINGS:
        taken = set(found.values())
        offered = grouped((spelling(name), at) for at, name in enumerate(columns) if at not in taken)
        wanted = grouped((spelling(name), at) for at, name in enumerate(names) if at not in found)
        for key in (key for key in wanted if key in offered):
            if len(offered[key]) > 1 or len(wanted[key]) > 1:
                raise KitError(
                    f"It is unclear which of the columns {quoted_list(columns[at] for at in offered[key])} "
                    f"is the model's {role} {quoted_list([names[at] for at in wanted[key]])}. "
                    "Give each column once, under the model's name for it."
                )
            found[wanted[key][0]] = offered[key][0]
    if len(found) < len(names):
        absent = [name for at, name in enumerate(names) if at not in found]
        raise KitError(
            f"The data lacks the model's {role}{'s' * (len(absent) > 1)} {quoted_list(absent)}. "
            f"Its columns are {quoted_list(columns)}. Add or rename them."
        )
    return [found[at] for at in range(len(names))]


def grouped(pairs: Iterable[tuple[Hashable, int]]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for key, member in pairs:
        if key is not None:
            groups[key].append(member)
    return dict(groups)
