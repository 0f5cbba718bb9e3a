"""The tracer against brute force from the engines' own leaf indices."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pytest
import xgboost
from msgspec import structs

from kit.diff.tracing.partings import Moved
from kit.diff.tracing.tracer import RowTrace, Tracer
from kit.diff.trees.tree_diff import TreeDiff
from kit.errors import KitError
from kit.trees.forest import LEAF, Forest
from kit.trees.scoring import walk
from kit.trees.scoring.score import margins, predict
from kit.trees.xgboost.reader import parse
from tests.trees.scoring.models import as_table, either_walk, lightgbm_model, training_data, xgboost_model  # noqa: F401

pytestmark = pytest.mark.usefixtures("either_walk")

X, Y = training_data()
ROWS = training_data(seed=1, rows=2500)[0]
TABLE, EVERY = as_table(ROWS), np.arange(len(ROWS))
CLASSES = np.digitize(Y, [0, 2])
THREE = {"objective": "multi:softprob", "num_class": 3}


@dataclass
class Truth:
    forest: Forest
    paths: np.ndarray  # trees x rows
    added: np.ndarray  # trees x rows x outputs


def from_xgboost(booster):
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    data = xgboost.DMatrix(ROWS, feature_types=booster.feature_types, enable_categorical=True, nthread=1)
    leaves = booster.predict(data, pred_leaf=True).astype(int).reshape(len(ROWS), -1).T
    added, paths = np.zeros((*leaves.shape, max(model["tree_info"]) + 1)), []
    for index, tree in enumerate(model["trees"]):
        names = {0: ""}
        for node, (left, right) in enumerate(zip(tree["left_children"], tree["right_children"], strict=True)):
            if left > 0:
                names |= {left: names[node] + "L", right: names[node] + "R"}
        paths.append([names[leaf] for leaf in leaves[index]])
        added[index, :, model["tree_info"][index]] = np.float32(tree["split_conditions"])[leaves[index]]
    return Truth(parse(bytes(booster.save_raw())), np.array(paths), added)


def from_lightgbm(booster, forest):
    def below(node, path):
        if "leaf_value" in node:
            return {node["leaf_index"]: (path, node["leaf_value"])}
        return below(node["left_child"], path + "L") | below(node["right_child"], path + "R")

    trees = [below(tree["tree_structure"], "") for tree in booster.dump_model()["tree_info"]]
    leaves = booster.predict(ROWS, pred_leaf=True, num_threads=1).T
    found = [[tree[leaf] for leaf in row] for tree, row in zip(trees, leaves, strict=True)]
    paths, values = ([[pair[part] for pair in tree] for tree in found] for part in (0, 1))
    return Truth(forest, np.array(paths), np.array(values)[..., None])


def continued(booster, rounds, **params):
    data = xgboost.DMatrix(X, CLASSES, feature_types=booster.feature_types, enable_categorical=True)
    return xgboost.train({"nthread": 1, "max_depth": 4} | THREE | params, data, rounds, xgb_model=booster)


def nudged(booster, seed):
    """A few thresholds and leaves changed, so that rows differ in different trees, and some in none."""
    random, document = np.random.default_rng(seed), json.loads(booster.save_raw("json"))
    for tree in document["learner"]["gradient_booster"]["model"]["trees"][2::2]:
        node = random.integers(len(tree["split_conditions"]))
        tree["split_conditions"][node] += 0.125
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))


@pytest.fixture(scope="module", params=["diverged", "shared start", "nudged", "lightgbm"])
def pair(request):
    if request.param == "lightgbm":
        return [from_lightgbm(*lightgbm_model(X, Y, max_bin=bins, num_leaves=12)) for bins in (255, 200)]
    start = xgboost_model(X, CLASSES, rounds=3, categorical=request.param != "nudged", **THREE)[0]
    a = continued(start, 3)
    if request.param == "diverged":
        b = xgboost_model(X, CLASSES, rounds=4, max_bin=64, max_depth=5, **THREE)[0]
    else:
        b = nudged(a, 0) if request.param == "nudged" else continued(start, 5, subsample=0.9)
    return from_xgboost(a), from_xgboost(b)


def tracer_of(a, b, *, table_a=TABLE, table_b=TABLE):
    return Tracer(a, b, table_a, table_b, TreeDiff(a, b, tol=0).kind_by_tree > 0)


def gaps_of(a, b):
    gaps = np.zeros((max(len(a.added), len(b.added)), *a.added.shape[1:]))
    gaps[: len(b.added)] += b.added
    gaps[: len(a.added)] -= a.added
    return gaps


def first_of(gaps):
    differs = gaps.any(axis=2)
    return np.where(differs.any(axis=0), differs.argmax(axis=0), -1)


def moved_of(a, b, tree, rows):
    def paths(forest):
        return {forest.path(node) for node in np.flatnonzero(forest.tree_of == tree)}

    changed = (a.added[tree] != b.added[tree]).any(axis=1)[rows]
    ways, found = (a.paths[tree, rows], b.paths[tree, rows]), {}
    for path in sorted(paths(a.forest) & paths(b.forest), key=lambda path: (len(path), path)):
        reached = np.char.startswith(ways[0], path) & np.char.startswith(ways[1], path)
        moved = reached & (ways[0].astype(f"U{len(path) + 1}") != ways[1].astype(f"U{len(path) + 1}"))
        found[path] = Moved(reached.sum(), moved.sum(), (moved & changed).sum())
    return found


def test_predictions_are_those_of_each_model_alone(pair):
    for truth, found in zip(pair, tracer_of(pair[0].forest, pair[1].forest).predictions(), strict=True):
        np.testing.assert_equal(found.numbers, predict(truth.forest, TABLE).numbers)


def test_first_trees(pair):
    a, b = pair
    expected, sample = first_of(gaps_of(a, b)), np.array([7, 3, 3, 2499])
    for tracer in tracer_of(a.forest, b.forest), tracer_of(b.forest, a.forest):
        assert tracer.first_trees(EVERY).dtype == np.int32
        np.testing.assert_array_equal(tracer.first_trees(EVERY), expected)
        np.testing.assert_array_equal(tracer.first_trees(sample), expected[sample])
        assert len(tracer.first_trees(EVERY[:0])) == 0
        assert tracer.trace(EVERY[:0]) == []


def test_traces(pair, monkeypatch):
    monkeypatch.setattr(walk, "BLOCK_CELLS", 400)
    a, b = pair
    gaps, rows = gaps_of(a, b), EVERY[::25]
    first = first_of(gaps)
    for row, trace in zip(rows, tracer_of(a.forest, b.forest).trace(rows), strict=True):
        tree = first[row]
        if tree < 0:
            assert trace == RowTrace(row)
            continue
        assert (trace.row, trace.first_tree) == (row, tree)
        assert (trace.path_a, trace.path_b) == (a.paths[tree, row], b.paths[tree, row])
        assert (trace.value_a, trace.value_b) == (a.added[tree, row].sum(), b.added[tree, row].sum())
        assert trace.path_a.startswith(trace.parted_at) and trace.path_b.startswith(trace.parted_at)
        if trace.path_a != trace.path_b:
            assert trace.path_a[len(trace.parted_at) :][:1] != trace.path_b[len(trace.parted_at) :][:1]
        by_size = sorted(enumerate(gaps[:, row].sum(axis=1)), key=lambda entry: -abs(entry[1]))
        assert trace.top == [entry for entry in by_size[:5] if entry[1]]


def test_moved_and_the_first_split_that_matters(pair):
    a, b = pair
    tracer, trees = tracer_of(a.forest, b.forest), np.arange(min(len(a.added), len(b.added)))
    for rows, chosen in (EVERY, None), (EVERY[::100], EVERY[::100]):
        expected = [moved_of(a, b, tree, rows) for tree in trees]
        assert [list(tracer.moved(tree, rows=chosen).items()) for tree in trees] == [
            list(found.items()) for found in expected
        ]
        matter = [(tree, path, n.moved) for tree in trees for path, n in expected[tree].items() if n.changed]
        assert tracer.first_split_that_matters(trees, rows=chosen) == next(iter(matter), None)
    assert tracer.moved(len(trees)) == {}


def test_gap_by_round(pair, monkeypatch):
    monkeypatch.setattr(walk, "BLOCK_CELLS", 5000)
    a, b = pair
    outputs = a.forest.spec.outputs
    start = np.subtract(b.forest.spec.intercept, a.forest.spec.intercept)
    running = np.abs(start + gaps_of(a, b).cumsum(axis=0)[outputs - 1 :: outputs]).max(axis=2)
    mean, largest = tracer_of(a.forest, b.forest).gap_by_round(EVERY)
    np.testing.assert_allclose([mean, largest], [running.mean(axis=1), running.max(axis=1)], atol=1e-6)
    assert largest[-1] == np.abs(margins(a.forest, TABLE).astype(float) - margins(b.forest, TABLE)).max()


@pytest.fixture(scope="module")
def base():
    return from_xgboost(xgboost_model(X, Y, categorical=False)[0])


def with_nodes(forest, **changes):
    columns = {name: getattr(forest.nodes, name).copy() for name in changes}
    for name, (node, value) in changes.items():
        columns[name][node] = value
    return replace(forest, nodes=replace(forest.nodes, **columns))


def test_a_row_that_keeps_its_path_parts_at_a_differing_split_or_else_at_its_leaf(base):
    a, path = base.forest, str(base.paths[2, 0])
    b = with_nodes(a, leaf=(a.find(2, path), 9))
    value = base.added[2, 0, 0]
    assert tracer_of(a, b).trace([0]) == [RowTrace(0, 2, path, path, path, value, 9, [(2, 9 - value)])]
    split = a.find(2, path[:1])
    tracer = tracer_of(a, with_nodes(b, threshold=(split, a.nodes.threshold[split] + 1e-9)))
    assert tracer.trace([0])[0].parted_at == path[:1]
    assert tracer.first_split_that_matters(np.array([2])) is None


def test_a_split_between_equal_leaves_moves_rows_but_does_not_matter(base):
    a = base.forest
    split = np.flatnonzero((a.nodes.feature != LEAF) & (a.tree_of == 1))[-1]
    a = with_nodes(a, leaf=([a.left[split], a.left[split] + 1], 1))
    tracer = tracer_of(a, with_nodes(a, threshold=(split, np.inf), missing_left=(split, True)))
    found = tracer.moved(1)[a.path(split)]
    assert found.moved == np.count_nonzero(base.paths[1] == a.path(split) + "R") > 0
    assert found.changed == 0
    assert tracer.first_split_that_matters(np.array([1])) is None
    assert (tracer.first_trees(EVERY) == -1).all()


def test_unused_absent_and_reweighted_trees(base):
    a = base.forest
    stopped = replace(a, spec=structs.replace(a.spec, rounds_used=4))
    assert set(tracer_of(a, stopped).first_trees(EVERY)) == {4}
    np.testing.assert_equal(tracer_of(stopped, a).predictions()[0].numbers, predict(stopped, TABLE).numbers)
    reweighted = replace(a, trees=replace(a.trees, weight=np.array([1, 1, 1, 0.5, 1, 1])))
    assert set(tracer_of(a, reweighted).first_trees(EVERY)) == {3}
    (trace,) = tracer_of(xgboost_model(X, Y, categorical=False, rounds=5)[1], a).trace([0])
    assert (trace.first_tree, trace.path_a, trace.path_b, trace.parted_at) == (
        5,
        None,
        base.paths[5, 0],
        None,
    )
    assert (trace.value_a, trace.value_b) == (0, base.added[5, 0, 0])


def test_another_output_is_another_value():
    a = xgboost_model(X, CLASSES, rounds=1, **THREE)[1]
    tracer = tracer_of(a, replace(a, trees=replace(a.trees, output=np.int32([0, 2, 1]))))
    assert set(tracer.first_trees(EVERY)) == {1}
    assert [tree for tree, _ in sorted(tracer.trace([0])[0].top)] == [1, 2]


def test_a_vector_leaf_is_traced_by_the_entry_that_differs():
    a = xgboost_model(X, np.column_stack([Y, -Y]), multi_strategy="multi_output_tree", categorical=False)[1]
    b = with_nodes(a, leaf=(((a.tree_of == 3) & (a.nodes.feature == LEAF), 1), 9))
    (trace,) = tracer_of(a, b).trace([0])
    assert (trace.first_tree, trace.value_a, trace.value_b) == (
        3,
        a.nodes.leaf[a.find(3, trace.path_a), 1],
        9,
    )


def test_equal_trees_are_walked_where_the_rows_encode_differently(base):
    a = base.forest
    other = replace(a, spec=structs.replace(a.spec, missing_value=0.0))
    blanked = as_table(np.where(ROWS == 0, np.nan, ROWS))
    changed = (margins(a, blanked) != margins(a, TABLE))[:, 0]
    assert changed.any()
    for tracer in tracer_of(a, other), tracer_of(a, a, table_b=blanked):
        np.testing.assert_array_equal(tracer.first_trees(EVERY) >= 0, changed)
        np.testing.assert_equal(tracer.predictions()[1].numbers, predict(a, blanked).numbers)
    with pytest.raises(KitError, match="same rows"):
        tracer_of(a, a, table_b=TABLE.slice(1)).predictions()


def test_only_the_work_that_is_needed_is_done(base, monkeypatch):
    walked, leaves = [], walk.Walker.leaves

    def counting(self, matrix, trees):
        walked.append(len(trees) * matrix.shape[1])
        return leaves(self, matrix, trees)

    monkeypatch.setattr(walk.Walker, "leaves", counting)
    a = base.forest
    copy = pa.table(TABLE.to_pydict())
    tracer = tracer_of(a, with_nodes(a, leaf=(len(a.nodes) - 1, 9)), table_b=copy)
    tracer.predictions()
    assert sum(walked) == (6 + 1) * len(ROWS)
    walked.clear()
    tracer.first_trees(EVERY)
    assert sum(walked) == 2 * len(ROWS)
