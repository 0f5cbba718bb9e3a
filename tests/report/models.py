"""Forests made by hand, for shapes that training would take too long to reach, and small real runs."""

from dataclasses import replace

import numpy as np
import pandas as pd

import kit
from kit.runs.sources import load_data
from kit.trees.forest import LEAF, Forest, Nodes, Trees
from kit.trees.spec import Arithmetic, Feature, Spec

DATA = "synthetic-covertype:1500"


def forest(splits, *, names=("x",), classes=None, rounds=1, parallel=1):
    """Every tree is alike. `splits` says, breadth first, which nodes split; node i splits at i / 2."""
    outputs = len(classes) if classes else 1
    count, size = rounds * outputs * parallel, len(splits)
    split = np.tile(np.array(splits, bool), count)
    place = np.tile(np.arange(size), count)
    nothing = np.zeros(len(split), bool)
    nodes = Nodes(
        feature=np.where(split, np.arange(len(split)) % len(names), LEAF).astype(np.int32),
        threshold=split * place / 2,
        missing_left=nothing,
        missing_type=nothing.astype(np.uint8),
        categorical=nothing,
        unseen_left=nothing,
        category_count=nothing.astype(np.int32),
        categories=np.zeros(0, np.int32),
        leaf=(~split * place / size)[:, None],
        gain=np.ones(len(split), np.float32),
        cover=np.ones(len(split), np.float32),
    )
    position = np.arange(count, dtype=np.int32)
    trees = Trees(
        np.full(count, size, np.int32),
        position // (outputs * parallel),
        position // parallel % outputs,
        np.ones(count),
    )
    spec = Spec(
        engine="lightgbm",
        arithmetic=Arithmetic("float64", "float64", "float64", ties_go_left=False, intercept_first=True),
        positional=True,
        features=tuple(map(Feature, names)),
        intercept=(0.0,) * outputs,
        link="softmax" if classes else "identity",
        rounds_used=rounds,
        classes=classes,
    )
    return Forest(spec, trees, nodes).validated()


def comb(depth, **options):
    """Each split has a leaf on its left, and a row with the value x ends near depth x."""
    return forest([True] + [False, True] * (depth - 1) + [False, False], **options)


def full(depth, **options):
    return forest([True] * (2**depth - 1) + [False] * 2**depth, **options)


def shifted(model, field, nodes, *, by=0.25):
    values = getattr(model.nodes, field).copy()
    values[nodes] += by
    return replace(model, nodes=replace(model.nodes, **{field: values}))


def other_leaves(model):
    leaves = model.nodes.feature == LEAF
    return shifted(model, "leaf", leaves, by=np.random.default_rng(0).random((leaves.sum(), 1)))


def recorded(store, *, experiment="e", rounds=4, **params):
    import xgboost

    frame = load_data(DATA).to_pandas()
    x, y = frame.iloc[:, :10], frame.Cover_Type % 3
    model = xgboost.XGBClassifier(n_estimators=rounds, max_depth=3, **{"n_jobs": 1} | params).fit(x, y)
    return kit.record(model, score=x, train=(x, y), store=store, experiment=experiment)


def named_runs(store, *, features, classes, levels, ids):
    """Two LightGBM runs that differ, with a category feature and a number feature, and their scored rows."""
    import lightgbm

    random = np.random.default_rng(0)
    codes, numbers = random.integers(len(levels), size=len(ids)), random.integers(40, size=len(ids))
    x = pd.DataFrame({"c": pd.Categorical.from_codes(codes, levels), "n": 7_654_300.0 + numbers})
    y = np.array(classes)[(codes + numbers // 15 + (random.random(len(ids)) < 0.3)) % len(classes)]
    settings = {"n_estimators": 3, "min_data_per_group": 2, "cat_smooth": 1, "n_jobs": 1, "verbose": -1}
    runs = []
    for seed in (0, 1):
        model = lightgbm.LGBMClassifier(subsample=0.5, subsample_freq=1, random_state=seed, **settings)
        model.fit(x.set_axis(features, axis=1), y)
        runs.append(kit.record(model, score=x.set_axis(features, axis=1), ids=ids, store=store))
    return runs, x.set_axis(features, axis=1)
