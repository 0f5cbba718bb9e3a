"""Names for the levels of a model that holds only their codes, as XGBoost's did before 3.1."""

from __future__ import annotations

import msgspec
import pyarrow as pa

from kit.engines.base import with_spec
from kit.trees.forest import Forest
from kit.trees.scoring.habits import habits_of


def with_level_names(forest: Forest, rows: pa.Table) -> Forest:
    """`rows` has the model's features in its order, with the categories that gave the codes."""
    if not habits_of(forest.spec).drops_level_names:
        return forest
    features = list(forest.spec.features)
    for place, feature in enumerate(features):
        if feature.categorical and feature.levels is None and pa.types.is_dictionary(rows[place].type):
            names = rows[place].combine_chunks().dictionary.to_pylist()
            features[place] = msgspec.structs.replace(feature, levels=tuple(map(str, names)))
    return with_spec(forest, features=tuple(features))
