"""One way of matching features, levels and model fields for a whole set of models."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kit.trees.assemble import sorted_sets
from kit.trees.forest import LEAF, Forest
from kit.trees.spec import Feature, Spec
from kit.trees.visible import as_visible, visible_spec

_UNKNOWN = object()


class Matching:
    def __init__(self, specs: Sequence[Spec]) -> None:
        self.specs = specs
        self.hidden = list(dict.fromkeys(what for spec in specs for what in spec.hidden))
        self._alike = all(spec.features == specs[0].features for spec in specs)
        self._by_name = all(_names(spec) for spec in specs)
        self._positional = any(spec.positional for spec in specs) or not self._by_name
        same_feature: dict[str | int | None, list[Feature]] = {}
        for spec in specs:
            for key, feature in zip(self._keys(spec), spec.features, strict=True):
                same_feature.setdefault(key, []).append(feature)
        self._index = {key: index for index, key in enumerate(same_feature)}
        self._levels = {} if self._alike else {key: _vocabulary(found) for key, found in same_feature.items()}
        self._with_levels = [key for key, found in same_feature.items() if any(each.levels for each in found)]
        known = [self._fields(spec) for spec in specs]
        names = list(dict.fromkeys(name for fields in known for name in fields))
        values = {name: [fields.get(name) for fields in known] for name in names}
        # A field that only some sides know counts as soon as two that know it disagree.
        self._contested = [name for name in names if len(set(values[name]) - {_UNKNOWN}) > 1]
        self.one_sided = _distinct(
            name for name in names if name not in self._contested and len(set(values[name])) > 1
        )

    def differing_fields(self, a: Spec, b: Spec) -> list[str]:
        """The fields outside any tree that decide a prediction and differ."""
        fields_a, fields_b = self._fields(a), self._fields(b)
        found = _distinct(name for name in self._contested if fields_a.get(name) != fields_b.get(name))
        return [name for name in found if not (name == "input order" and "features" in found)]

    def canonical(self, forest: Forest) -> Forest:
        """The forest with the set's own feature numbers and level codes. For comparing, not scoring."""
        if self.hidden:
            forest = as_visible(forest)
        if self._alike:
            return forest
        nodes, keys = forest.nodes, self._keys(forest.spec)
        codes = nodes.categories.copy()
        owner = np.repeat(nodes.feature, nodes.category_count)
        for index in np.unique(owner):
            vocabulary, own = self._levels[keys[index]], forest.spec.features[index].levels
            if vocabulary is not None and own is not None:
                mine = codes[owner == index]
                shared = np.array([*(vocabulary[level] for level in own), 0])[np.minimum(mine, len(own))]
                codes[owner == index] = np.where(mine < len(own), shared, len(vocabulary) + mine)
        counts, codes = sorted_sets(nodes.category_count, codes)
        feature = np.array([*(self._index[key] for key in keys), LEAF], np.int32)[nodes.feature]
        return replace(forest, nodes=replace(nodes, feature=feature, category_count=counts, categories=codes))

    def _keys(self, spec: Spec) -> Sequence[str | int | None]:
        return [feature.name for feature in spec.features] if self._by_name else range(len(spec.features))

    def _fields(self, spec: Spec) -> dict[tuple[str, object], Any]:
        """Hashable values by (the name that users see, a part of it)."""
        spec = visible_spec(spec) if self.hidden else spec
        fields: dict[tuple[str, object], Any] = {
            ("arithmetic", None): spec.arithmetic,
            ("outputs", None): spec.outputs,
            ("intercept", None): spec.intercept,
            ("link", None): spec.link,
            ("averaging", None): spec.averaged,
            ("classes", None): _UNKNOWN if spec.classes is None else spec.classes,
            ("missing value", None): _UNKNOWN if spec.missing_value is None else spec.missing_value,
            # A model that does not say takes only NaN as missing once it is loaded.
            ("missing value", "besides NaN"): math.nan if spec.missing_value is None else spec.missing_value,
            ("intercept", "as stored"): spec.stored_intercept or _UNKNOWN,
        } | {(name, "extra"): value for name, value in spec.extras.items()}
        fields = {name: _hashable(value) for name, value in fields.items()}
        if self._positional:
            names = _names(spec)
            fields["features", "count"] = len(spec.features)
            fields["features", "names"] = frozenset(names) if names else _UNKNOWN
            fields["input order", None] = names or _UNKNOWN
            levels = dict(zip(self._keys(spec), (feature.levels for feature in spec.features), strict=True))
            for key in self._with_levels:
                fields["category codes", key] = levels.get(key) or _UNKNOWN
        return fields


def _names(spec: Spec) -> tuple[str | None, ...] | None:
    """The features' names, if they can tell the features apart."""
    names = tuple(feature.name for feature in spec.features)
    return names if None not in names and len(set(names)) == len(names) else None


def _vocabulary(features: list[Feature]) -> dict[str, int] | None:
    """A code for each level of a feature on any side, or None where its levels must match by code."""
    lists = [feature.levels for feature in features if feature.categorical]
    if any(levels is None or len(set(levels)) < len(levels) for levels in lists):
        return None
    levels = dict.fromkeys(level for feature in features for level in feature.levels or ())
    return {level: code for code, level in enumerate(levels)}


def _distinct(names: Iterable[tuple[str, object]]) -> list[str]:
    return list(dict.fromkeys(name for name, _ in names))


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    # Containers compare by identity first, so one NaN object equals itself.
    return (math.nan,) if isinstance(value, float) and math.isnan(value) else value
