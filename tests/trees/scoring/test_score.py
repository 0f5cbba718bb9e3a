import csv

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
import xgboost
from msgspec.structs import replace

from kit.errors import KitError
from kit.numeric import ulp_gap
from kit.trees.assemble import assemble
from kit.trees.forest import Forest
from kit.trees.lightgbm import reader as lightgbm_reader
from kit.trees.mojo import reader as mojo
from kit.trees.scoring.score import margins, predict
from kit.trees.spec import Arithmetic, Feature, Spec
from kit.trees.xgboost import reader as xgboost_reader
from tests.trees.scoring.models import (
    as_table,
    edge_rows,
    either_walk,  # noqa: F401
    lightgbm_model,
    training_data,
    xgboost_model,
)

pytestmark = pytest.mark.usefixtures("either_walk")

X, Y = training_data()
TARGETS = {"one": Y, "two": Y > 1, "three": np.digitize(Y, [0, 2]), "pair": np.column_stack([Y, Y**2])}
THREE = {"objective": "multi:softprob", "num_class": 3}


def assert_same_bits(ours, theirs):
    assert ours.dtype == theirs.dtype
    np.testing.assert_array_equal(ours, theirs.reshape(ours.shape))


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("one", {"categorical": False}),
        ("one", {}),
        ("one", {"max_cat_to_onehot": 64}),
        ("one", {"categorical": False, "max_depth": 14, "rounds": 2}),
        ("one", {"categorical": False, "tree_method": "exact", "gamma": 3}),
        ("two", {"objective": "binary:logistic"}),
        ("three", THREE | {"num_parallel_tree": 2, "subsample": 0.7, "rounds": 3}),
        ("pair", {}),
        ("pair", {"multi_strategy": "multi_output_tree", "categorical": False}),
    ],
)
def test_xgboost_margins_match_to_the_last_bit_at_every_edge(target, params):
    booster, forest = xgboost_model(X, TARGETS[target], **params)
    rows = edge_rows(forest, X)
    assert_same_bits(margins(forest, as_table(rows)), booster.inplace_predict(rows, predict_type="margin"))


@pytest.mark.filterwarnings("ignore:.*booster=dart")
def test_xgboost_dart_margins_match_to_the_last_bit():
    booster, forest = xgboost_model(X, Y, booster="dart", rate_drop=0.4, rounds=12)
    assert len(set(forest.trees.weight)) > 2
    data = xgboost.DMatrix(X, feature_types=booster.feature_types, enable_categorical=True)
    assert_same_bits(margins(forest, as_table(X)), booster.predict(data))


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("one", {"categorical": False}),
        ("one", {}),
        ("one", {"zero_as_missing": True}),
        ("one", {"use_missing": False}),
        ("one", {"num_leaves": 150, "rounds": 2}),
        ("one", {"boosting": "dart", "drop_rate": 0.5}),
        ("one", {"min_data_in_leaf": 10_000}),
        ("three", {"objective": "multiclass", "num_class": 3, "rounds": 3}),
    ],
)
def test_lightgbm_margins_match_to_the_last_bit_at_every_edge(target, params):
    booster, forest = lightgbm_model(X, TARGETS[target], **params)
    rows = edge_rows(forest, X)
    assert_same_bits(margins(forest, as_table(rows)), booster.predict(rows, raw_score=True, num_threads=1))


def test_a_random_forest_is_averaged():
    booster, forest = lightgbm_model(X, Y, boosting="rf", bagging_freq=1, bagging_fraction=0.6)
    assert_same_bits(predict(forest, as_table(X)).numbers["predict"], booster.predict(X, num_threads=1))


def test_only_the_rounds_used_count_and_the_missing_value_is_honoured():
    booster, forest = xgboost_model(X, Y)
    forest = Forest(replace(forest.spec, rounds_used=4, missing_value=0.0), forest.trees, forest.nodes)
    theirs = booster.inplace_predict(X, iteration_range=(0, 4), missing=0.0)
    assert_same_bits(margins(forest, as_table(X)), theirs)


def frame_of(colours, order):
    return pd.DataFrame({"body mass": X[:, 0], "colour": pd.Categorical(colours, categories=order)})


@pytest.mark.skipif(xgboost.__version__ < "3.1", reason="XGBoost stores the names of levels from 3.1")
def test_levels_go_by_name_whatever_their_codes():
    names = np.array(["red", "green", "blue", "teal", "pink", None])
    colours = names[np.nan_to_num(X[:, 4]).astype(int) % 6]
    train = frame_of(colours, names[:5])
    boosted = xgboost.train({"nthread": 1}, xgboost.DMatrix(train, Y, enable_categorical=True), 4)
    light = lightgbm.train({"num_threads": 1, "verbose": -1}, lightgbm.Dataset(train, Y), 4)
    recoded = frame_of(colours, names[4::-1])
    table = pa.table({"target": Y, "colour": colours, "body mass": X[:, 0]})
    forest = xgboost_reader.parse(bytes(boosted.save_raw()))
    assert forest.nodes.categorical.any()
    assert_same_bits(margins(forest, table), boosted.inplace_predict(recoded))
    assert_same_bits(margins(forest, pa.Table.from_pandas(recoded)), boosted.inplace_predict(recoded))
    unseen = frame_of(np.where(colours == "red", "gold", colours), ["gold", *names[1:5]])
    forest = lightgbm_reader.parse(light.model_to_string().encode())
    assert forest.nodes.categorical.any()
    assert_same_bits(margins(forest, pa.Table.from_pandas(unseen)), light.predict(unseen, num_threads=1))


@pytest.mark.parametrize("name", ["h2o.one-node-a", "h2o.one-node-nbins"])
def test_h2o_predictions_match(shared, name):
    forest = mojo.parse((shared / "pairs" / f"{name}.zip").read_bytes())
    with (shared / "pairs" / f"{name}.csv").open() as file:
        _, *rows = csv.reader(file)
    table = pyarrow.csv.open_csv(shared / "data" / "covtype_100k.csv.gz").read_next_batch()
    ours = predict(forest, pa.Table.from_batches([table]).slice(0, len(rows)))
    assert ours.texts["predict"].to_pylist() == [row[0] for row in rows]
    theirs = np.array([row[1:] for row in rows], float)
    assert ulp_gap(np.column_stack(list(ours.numbers.values())), theirs).max() <= 8


def chain(depth, *, extras=None, **splits):
    """One tree in H2O's arithmetic. Split d has the leaf d on its left, and the threshold d."""
    node = np.arange(2 * depth + 1)
    left = np.where((node % 2 == 0) & (node < 2 * depth), node + 1, -1)
    spec = Spec(
        engine="h2o",
        arithmetic=Arithmetic("float64", "float32", "float64", False, False),
        positional=False,
        features=(Feature("x", "categorical" in splits),),
        intercept=(0.5,),
        link="identity",
        rounds_used=1,
        extras=extras or {},
    )
    zero = np.zeros(1, int)
    fields = {
        "feature": node * 0,
        "threshold": node // 2,
        "leaf": node // 2,
        "missing_left": node < 0,
    } | splits
    return assemble(spec, roots=zero, rounds=zero, outputs=zero, left=left, right=left + 1, **fields)


def test_a_tree_hundreds_of_levels_deep():
    x = np.arange(-1, 700.0)
    found = margins(chain(600), pa.table({"x": [*x, None]}))[:, 0] - 0.5
    assert found.tolist() == [*np.minimum(x + 1, 600), 600]


def test_a_split_of_missing_against_the_rest():
    forest = chain(1, threshold=np.full(3, np.nan))
    assert margins(forest, pa.table({"x": [np.inf, 0, None]}))[:, 0].tolist() == [0.5, 0.5, 1.5]


def test_the_offset_is_added_and_must_be_there():
    forest = chain(1, extras={"offset": "exposure"})
    assert margins(forest, pa.table({"exposure": [10, 20], "x": [-1, 1]}))[:, 0].tolist() == [10.5, 21.5]
    with pytest.raises(KitError, match="lacks the model's offset column 'exposure'"):
        margins(forest, pa.table({"x": [1]}))


def with_sets(*sets):
    counts = np.zeros(2 * len(sets) + 1, int)
    counts[:-1:2] = [len(codes) for codes in sets]
    return chain(
        len(sets),
        categorical=counts > 0,
        unseen_left=counts > 0,
        category_count=counts,
        categories=np.concatenate(sets),
    )


def test_large_category_sets():
    codes = np.arange(100_000)
    forest = with_sets(codes[5::3], codes[7::2])
    in_first, in_second = np.isin(codes, codes[5::3]), np.isin(codes, codes[7::2])
    found = margins(forest, pa.table({"x": codes}))[:, 0]
    np.testing.assert_array_equal(found, 0.5 + in_first + (in_first & in_second))


def test_codes_too_far_apart_are_refused():
    with pytest.raises(KitError, match="so far apart"):
        margins(with_sets(*[np.array([0, 2**31 - 1])] * 5), pa.table({"x": [1]}))


def test_no_rows():
    assert margins(chain(1), pa.table({"x": pa.array([], pa.float64())})).shape == (0, 1)
