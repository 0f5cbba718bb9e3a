"""Small real models, and rows that lie where a scorer goes wrong."""

import numpy as np
import pyarrow as pa
import pytest

from kit.trees.forest import LEAF
from kit.trees.scoring import walk

ODD = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-36, -1e-36, float(np.float32(1e-35)), -float(np.float32(1e-35))]
ODD_CODES = [-0.5, -1.0, -3.0, 0.9, 2.7, 40.0, 2.0**24, 2.0**31, 1e30]


@pytest.fixture(params=["numpy", "numba"])
def either_walk(request, monkeypatch):
    monkeypatch.setattr(walk, "NUMPY_STEPS", {"numpy": 1 << 62, "numba": -1}[request.param])


def training_data(*, seed=0, rows=600):
    """Five features: the second has zeros, the third missing values, and the last holds codes."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5))
    x[:, 4] = random.integers(0, 36, rows)
    x[random.random(rows) < 0.3, 1] = 0
    y = x[:, 0] + np.sin(3 * x[:, 1]) + x[:, 2] * x[:, 3] + x[:, 4] % 3 + random.normal(size=rows) / 4
    x[random.random(rows) < 0.2, 2] = np.nan
    x[random.random(rows) < 0.05, 4] = np.nan
    return x, y


def as_table(x):
    return pa.table({str(index): column for index, column in enumerate(x.T)})


def xgboost_model(x, y, *, rounds=6, categorical=True, **params):
    import xgboost

    from kit.trees.xgboost.reader import parse

    types = ["q"] * 4 + ["c" if categorical else "q"]
    data = xgboost.DMatrix(x, y, feature_types=types, enable_categorical=True)
    booster = xgboost.train({"nthread": 1, "max_depth": 4} | params, data, rounds)
    return booster, parse(bytes(booster.save_raw()))


def lightgbm_model(x, y, *, rounds=6, categorical=True, **params):
    import lightgbm

    from kit.trees.lightgbm.reader import parse

    defaults = {
        "num_threads": 1,
        "verbose": -1,
        "min_data_in_leaf": 3,
        "min_data_per_group": 3,
        "cat_smooth": 1,
    }
    data = lightgbm.Dataset(x, y, categorical_feature=[4] if categorical else [])
    booster = lightgbm.train(defaults | params, data, rounds)
    return booster, parse(booster.model_to_string().encode())


def edge_rows(forest, x):
    """For each split, a row that reaches it, on and a step either side of its threshold; then odd values."""
    nodes, walker = forest.nodes, walk.Walker(forest)
    trees = np.arange(len(forest.trees))
    leaves = walker.leaves(np.ascontiguousarray(x.T, forest.spec.arithmetic.inputs), trees)
    visitor = np.zeros(len(nodes), int)
    visitor[leaves + forest.root[:, None]] = np.arange(len(x))
    for node in np.flatnonzero(nodes.feature != LEAF)[::-1]:
        visitor[node] = visitor[forest.left[node]]
    changes = []
    for node in np.flatnonzero((nodes.feature != LEAF) & ~nodes.categorical):
        for kind in (np.float32, np.float64):
            with np.errstate(over="ignore"):
                at = kind(nodes.threshold[node])
            for value in (np.nextafter(at, kind(-np.inf)), at, np.nextafter(at, kind(np.inf))):
                changes.append((visitor[node], nodes.feature[node], value))
    changes += [(row, column, value) for row in range(20) for column in range(5) for value in ODD + ODD_CODES]
    rows, columns, values = zip(*changes, strict=True)
    edges = x[list(rows)]
    edges[np.arange(len(edges)), list(columns)] = values
    return np.concatenate([x, edges])
