"""Plant one defect in a real model's file, and demand the exact verdict, tree and node."""

import json
import random
from functools import cache

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

import kit
from kit.trees.xgboost.reader import parse
from tests import samples


@cache
def _saved(dart):
    params = {"booster": "dart", "rate_drop": 0.5, "verbosity": 0} if dart else {}
    return bytes(samples.booster(max_cat_to_onehot=1, **params).save_raw("json"))


def original(*, dart=False):
    return json.loads(_saved(dart))


def body(model):
    booster = model["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def nodes(model, wanted):
    """Every (tree, path, node) of one sort, walked from the file alone."""
    found = []
    for index, tree in enumerate(body(model)["trees"]):
        waiting = [("", 0)]
        for path, node in waiting:
            is_leaf = tree["left_children"][node] < 0
            if wanted == ("leaf" if is_leaf else "category" if tree["split_type"][node] else "numeric"):
                found.append((index, path, node))
            if not is_leaf:
                waiting += [
                    (path + "L", tree["left_children"][node]),
                    (path + "R", tree["right_children"][node]),
                ]
    return found


def compared(a, b, **options):
    return kit.compare(parse(json.dumps(a).encode()), parse(json.dumps(b).encode()), **options).to_dict()


def one_step(tree, node):
    tree["split_conditions"][node] = float(
        np.nextafter(np.float32(tree["split_conditions"][node]), np.float32(9))
    )


def flip_missing(tree, node):
    tree["default_left"][node] ^= 1


def other_feature(tree, node):
    tree["split_indices"][node] = (tree["split_indices"][node] + 1) % 3


def cut_off(tree, node):
    tree["left_children"][node] = tree["right_children"][node] = -1


def move_category(tree, node):
    at = tree["categories_nodes"].index(node)
    start, size = tree["categories_segments"][at], tree["categories_sizes"][at]
    tree["categories"][start] = min(set(range(6)) - set(tree["categories"][start : start + size]))


@pytest.mark.parametrize(
    ("sort", "plant", "kind", "verdict"),
    [
        ("numeric", one_step, "threshold", "different"),
        ("numeric", flip_missing, "missing", "different"),
        ("numeric", other_feature, "feature", "different"),
        ("numeric", cut_off, "shape", "different"),
        ("category", move_category, "categories", "different"),
        ("category", flip_missing, "missing", "different"),
        ("leaf", one_step, "leaf", "close"),
    ],
)
@given(choice=st.data())
def test_a_defect_in_a_node_is_found_at_that_node(sort, plant, kind, verdict, choice):
    changed = original()
    tree, path, node = choice.draw(st.sampled_from(nodes(changed, sort)))
    plant(body(changed)["trees"][tree], node)
    expected = {"tree": tree, "round": tree // 3, "class": str(tree % 3), "path": path, "kind": kind}
    for found in (compared(original(), changed), compared(changed, original())):
        assert found["verdict"] == verdict
        assert found["trees"]["first"] == expected
        assert found["trees"]["first_split"] == (None if kind == "leaf" else expected)
        assert (found["trees"]["differing"], found["trees"]["differing_nodes"]) == (1, 1)


@given(choice=st.data())
def test_rows_are_traced_to_the_changed_leaf(choice):
    changed = original()
    tree, _, node = choice.draw(st.sampled_from(nodes(changed, "leaf")))
    body(changed)["trees"][tree]["split_conditions"][node] += 0.5
    x, _ = samples.rows()
    leaves = xgboost.Booster(model_file=bytearray(_saved(False))).predict(
        xgboost.DMatrix(x, enable_categorical=True), pred_leaf=True
    )
    result = kit.compare(parse(_saved(False)), parse(json.dumps(changed).encode()), data=x)
    frame = result.rows.to_frame()
    assert frame.row.tolist() == np.flatnonzero(leaves[:, tree] == node).tolist()
    assert set(frame.first_tree) == {tree}
    assert result.trees.bound == pytest.approx(0.5)


def test_a_dropped_round_is_absent():
    whole = samples.booster()
    trees = kit.compare(whole, whole[:3]).to_dict()["trees"]
    assert (trees["verdict"], trees["compared"], trees["only_a"], trees["differing"]) == (
        "different",
        9,
        3,
        0,
    )
    assert (
        trees["first"]
        == trees["first_split"]
        == {"tree": 9, "round": 3, "class": "0", "path": "", "kind": "absent"}
    )
    assert kit.compare(whole[:3], whole).trees.to_frame().kind.tolist() == ["absent"] * 3


@given(tree=st.integers(0, 11))
def test_a_dart_weight(tree):
    changed = original(dart=True)
    holder = body(changed) if "weight_drop" in body(changed) else changed["learner"]["gradient_booster"]
    holder["weight_drop"][tree] *= 1.5
    trees = compared(original(dart=True), changed)["trees"]
    assert (trees["verdict"], trees["first"]["tree"], trees["first"]["kind"]) == ("different", tree, "weight")
    assert trees["first_split"] is None


def test_the_intercept():
    changed = original()
    changed["learner"]["learner_model_param"]["base_score"] = "2.5E-1"
    trees = compared(original(), changed)["trees"]
    assert (trees["verdict"], trees["model"], trees["first"]) == ("different", ["intercept"], None)


@pytest.mark.parametrize(("best", "fields"), [(1, ["best_iteration"]), (3, [])])
def test_best_iteration_counts_where_it_leaves_rounds_out(best, fields):
    changed = original()
    changed["learner"]["attributes"]["best_iteration"] = str(best)
    trees = compared(original(), changed)["trees"]
    assert (trees["verdict"], trees["model"]) == ("different" if fields else "identical", fields)


def test_the_input_order_counts_although_every_split_agrees_by_name():
    changed = original()
    names = changed["learner"]["feature_names"]
    names[0], names[1] = names[1], names[0]
    for tree in body(changed)["trees"]:
        tree["split_indices"] = [{0: 1, 1: 0}.get(index, index) for index in tree["split_indices"]]
    trees = compared(original(), changed)["trees"]
    assert (trees["verdict"], trees["differing"], trees["model"]) == ("different", 0, ["input order"])


@samples.needs_level_names
def test_levels_match_by_name_and_their_codes_still_count():
    x, y = samples.rows()
    recoded = x.assign(wood=x.wood.cat.reorder_categories(samples.LEVELS[::-1]))
    a, b = (samples.booster(frame, y, rounds=2, max_depth=3, max_cat_to_onehot=9) for frame in (x, recoded))
    trees = kit.compare(a, b).trees
    assert trees.a.nodes.categorical.any()
    assert (trees.verdict, trees.differing, trees.model) == ("different", 0, ["category codes"])


@given(seed=st.integers(0, 2**16))
def test_renumbered_nodes_are_identical(seed):
    changed = original()
    for tree in body(changed)["trees"]:
        size = len(tree["left_children"])
        old = [0, *random.Random(seed).sample(range(1, size), size - 1)]
        new = {node: position for position, node in enumerate(old)}
        for field in ("split_conditions", "split_indices", "split_type", "default_left", "sum_hessian"):
            tree[field] = [tree[field][node] for node in old]
        for field in ("left_children", "right_children", "parents"):
            tree[field] = [new.get(tree[field][node], tree[field][node]) for node in old]
        sets = sorted(
            (new[node], tree["categories"][start : start + count])
            for node, start, count in zip(
                tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
            )
        )
        tree["categories_nodes"] = [node for node, _ in sets]
        tree["categories_sizes"] = [len(codes) for _, codes in sets]
        tree["categories_segments"] = np.cumsum([0, *tree["categories_sizes"]])[:-1].tolist()
        tree["categories"] = [code for _, codes in sets for code in codes]
    assert compared(original(), changed)["verdict"] == "identical"


def test_the_other_encoding_is_identical(tmp_path):
    model = samples.booster()
    for name in ("model.json", "model.ubj"):
        model.save_model(tmp_path / name)
    assert kit.compare(tmp_path / "model.json", tmp_path / "model.ubj", model).verdict == "identical"


def test_small_gaps_in_many_trees_add_up_to_different():
    changed = original()
    scale = kit.compare(parse(_saved(False)), parse(_saved(False))).trees.scale
    for tree, _, node in nodes(changed, "leaf"):
        body(changed)["trees"][tree]["split_conditions"][node] += 1e-3 * scale
    assert compared(original(), changed, tol=11e-3)["verdict"] == "different"
    assert compared(original(), changed, tol=13e-3)["verdict"] == "close"


def test_the_frame_has_both_values_and_tells_the_cascade():
    frame = kit.compare(
        samples.booster(subsample=0.5), samples.booster(subsample=0.5, seed=1)
    ).trees.to_frame()
    for _, tree in frame.groupby("tree"):
        paths = set(tree.path)
        assert tree.cascade.tolist() == [
            any(path[:n] in paths for n in range(len(path))) for path in tree.path
        ]
    moved = frame[frame.kind == "threshold"]
    assert (
        len(moved)
        and (moved.feature_a == moved.feature_b).all()
        and (moved.threshold_a != moved.threshold_b).all()
    )


def test_a_saved_file_that_lost_its_missing_value_is_another_model(tmp_path):
    rows = np.random.default_rng(0).integers(0, 4, (200, 3))
    for missing, verdict, fields in ((0, "different", ["missing value"]), (np.nan, "identical", [])):
        model = xgboost.XGBRegressor(n_estimators=2, missing=missing, n_jobs=1).fit(rows, rows.sum(axis=1))
        model.get_booster().save_model(tmp_path / "model.ubj")
        loaded = xgboost.XGBRegressor()
        loaded.load_model(tmp_path / "model.ubj")
        assert np.array_equal(model.predict(rows), loaded.predict(rows)) == (verdict == "identical")
        result = kit.compare(model, tmp_path / "model.ubj")
        assert (result.verdict, result.trees.model) == (verdict, fields)
