import re

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from kit.errors import KitError
from kit.trees.lightgbm.reader import parse
from kit.trees.scoring.score import predict
from kit.trees.spec import Feature
from tests.trees.model_files import bare_table, differences, lightgbm_text, numbers, replaced
from tests.trees.scoring.models import lightgbm_model, training_data

QUIET = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_per_group": 2, "cat_smooth": 1}
PLAIN = ["regression", "regression_l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"]


def squared_error(scores, data):
    return scores - data.get_label(), np.ones(len(scores))


@pytest.mark.parametrize(
    "params",
    [
        *({"objective": name} for name in (*PLAIN, "cross_entropy", "cross_entropy_lambda", squared_error)),
        *({"objective": name, "reg_sqrt": True} for name in PLAIN),
        {"objective": "binary", "sigmoid": 0.7},
        {"objective": "binary", "boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
        {"objective": "multiclass", "num_class": 3, "boosting": "dart", "skip_drop": 0, "drop_rate": 0.5},
        {"objective": "multiclassova", "num_class": 3, "sigmoid": 2},
        {"objective": "lambdarank"},
        {"objective": "rank_xendcg"},
        {"objective": "regression", "zero_as_missing": True},
        {"objective": "regression", "use_missing": False},
        {"objective": "regression", "min_gain_to_split": 1e9},
        {"objective": "regression", "monotone_constraints": [1, 0, 0, 0, 0]},
    ],
    ids=lambda params: "-".join(getattr(value, "__name__", str(value)) for value in params.values()),
)
def test_every_objective_predicts_as_the_engine(params):
    rows, target = training_data(rows=200)
    label = 1 / (1 + np.exp(-target))
    if re.search("binary|multi|rank", str(params["objective"])):
        label = np.floor(label * params.get("num_class", 2))
    data = lightgbm.Dataset(rows, label, group=[len(rows)], categorical_feature=[4])
    booster = lightgbm.train(QUIET | params, data, 4)
    expected = booster.predict(rows).reshape(len(rows), -1)
    ours = numbers(predict(parse(booster.model_to_string().encode()), bare_table(rows)))
    np.testing.assert_allclose(ours[:, -expected.shape[1] :], expected, rtol=1e-15)


def frame_model(**columns):
    frame = pd.DataFrame({"x y": np.arange(60.0) % 7} | columns)
    booster = lightgbm.train(QUIET, lightgbm.Dataset(frame, np.arange(60) % 3), 3)
    return frame, booster, parse(booster.model_to_string().encode())


def test_levels_have_their_names_even_beside_a_constant_column():
    frame, booster, forest = frame_model(
        constant=pd.Categorical(["k"] * 60),
        kind=pd.Categorical(["é", "b", "c c"] * 20, ["c c", "é", "b"]),
        code=pd.Categorical([70, 5] * 30),
    )
    assert forest.spec.features == (
        Feature("x_y"),
        Feature("constant", True, ("k",)),
        Feature("kind", True, ("c c", "é", "b")),
        Feature("code", True, ("5", "70")),
    )
    assert (predict(forest, pa.table(frame)).numbers["predict"] == booster.predict(frame)).all()


def test_levels_that_cannot_be_placed_are_compared_but_not_guessed():
    frame, _, forest = frame_model(rank=pd.Categorical([30, 10, 20] * 20, ordered=True))
    assert forest.spec.extras == {"pandas categories": [["10", "20", "30"]]}
    with pytest.raises(KitError, match="pandas categories"):
        predict(forest, pa.table(frame))


def with_decision(decision):
    text = re.sub(rb"decision_type=\d+", b"decision_type=%d" % decision, lightgbm_text(), count=1)
    return parse(re.sub(rb"\nthreshold=\S+", b"\nthreshold=0", text, count=1))


def test_the_direction_bit_counts_only_where_it_is_used():
    assert not differences(with_decision(0), with_decision(2))
    assert with_decision(0).nodes.missing_left[0]
    assert not differences(with_decision(1), with_decision(11))
    assert differences(with_decision(8), with_decision(10)) == {"missing_left"}
    assert differences(with_decision(6), with_decision(10)) == {"missing_type"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"[num_threads: 1]", b"[num_threads: 8]", set()),
        (b"objective=regression", b"objective=huber", set()),
        (b"objective=regression", b"objective=regression sqrt", {"link"}),
        (b"objective=regression", b"objective=regression\naverage_output", {"averaged"}),
    ],
)
def test_settings_count_exactly_where_they_decide_predictions(old, new, expected):
    assert differences(parse(lightgbm_text()), parse(replaced(lightgbm_text(), old, new))) == expected


def test_windows_line_ends():
    assert not differences(parse(lightgbm_text()), parse(lightgbm_text().replace(b"\n", b"\r\n")))


@pytest.mark.parametrize(
    ("pattern", "new", "message"),
    [
        (rb"version=v4", b"version=v5", "format 'v5'"),
        (rb"objective=regression", b"objective=novel", "objective 'novel'"),
        (rb"objective=regression", b"objective=regression cube", "objective 'regression cube'"),
        (rb"label_index=0", b"scale=2", "field 'scale'"),
        (rb"shrinkage=", b"slope=", "field 'slope'"),
        (rb"decision_type=\d+", b"decision_type=12", "kinds of split"),
        (rb"left_child=\S+", b"left_child=0", "back up"),
        (rb"left_child=\S+", b"left_child=-99", "outside"),
        (rb"num_leaves=\d+", b"num_leaves=99999999999", "wrong length"),
        (rb"(?s)Tree=2.*end of trees", b"end of trees", "trees are missing"),
        (rb"(?s)\[boosting.*", b"", "stops before"),
    ],
)
def test_refusals(pattern, new, message):
    with pytest.raises(KitError, match=message):
        parse(re.sub(pattern, new, lightgbm_text(), count=1))


def test_linear_trees_are_refused_by_name():
    with pytest.raises(KitError, match="linear trees"):
        lightgbm_model(*training_data(), linear_tree=True)


def test_a_tree_hundreds_of_levels_deep():
    depth = 800
    fields = {
        "num_leaves": [depth + 1],
        "split_feature": [0] * depth,
        "threshold": range(depth),
        "decision_type": [0] * depth,
        "left_child": [~leaf for leaf in range(depth)],
        "right_child": [*range(1, depth), ~depth],
        "leaf_value": range(depth + 1),
    }
    block = "".join(f"{name}={' '.join(map(str, values))}\n" for name, values in fields.items()).encode()
    forest = parse(re.sub(rb"(?s)Tree=0\n.*?Tree=1", b"Tree=0\n%b\nTree=1" % block, lightgbm_text()))
    assert forest.nodes.leaf[forest.find(0, "R" * depth), 0] == depth
